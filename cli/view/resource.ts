// The lines that describe resources and their history.
import { stackIdOf } from "../../model/names.js";
import type { HistoryEntry, Resource } from "../../model/resources/resources.js";
import type { Difference } from "../../model/stacks/comparison.js";
import { describeValue, diffLines, findingOf } from "./deployment.js";
import { listTable, plain, toTheSecond } from "./text.js";

export function resourceTable(resources: Resource[]): string[] {
  const rows = resources.map((resource) => {
    const { protect, retain, external } = resource;
    const notes = [protect && "protected", retain && "retained on delete", external && "read only"]
      .filter(Boolean)
      .join(", ");
    return [stackIdOf(resource), resource.name, resource.id ?? "", notes, resource.urn];
  });
  return listTable(["STACK", "NAME", "ID", "NOTES", "URN"], rows, "There are no such resources.");
}

export function historyLines(entries: HistoryEntry[]): string[] {
  if (entries.length === 0) return ["No changes are on record."];
  return entries.flatMap((entry, index) => {
    const { time, deploymentId, operation, requestedBy, message, step } = entry;
    const title = plain(
      `${toTheSecond(time)}  ${operation} ${deploymentId} by ${requestedBy}${message ? `: ${message}` : ""}`,
    );
    const lines = step === "refresh" ? diffLines([entry], ({ op }) => `found ${findingOf(op)}:`) : diffLines([entry]);
    return entries[index - 1]?.deploymentId === deploymentId ? lines : [title, ...lines];
  });
}

export function differenceLines(differences: Difference[]): string[] {
  return differences.map(
    ({ path, before, after }) => `${plain(path)}: ${describeValue(before)} → ${describeValue(after)}`,
  );
}
