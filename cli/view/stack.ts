import { DEFAULT_POOL, stackIdOf } from "../../model/names.js";
import { conditionNames } from "../../model/stacks/condition.js";
import type { Stack, StackSummary } from "../../model/stacks/stack.js";
import { orphanLines, outputLines } from "./deployment.js";
import { describeStale } from "./graph.js";
import { indent, listTable, shorten, table, toTheSecond } from "./text.js";

const DEPENDENTS_SHOWN = 5;
const LONGEST_CAUSE = 100;

export function stackTable(stacks: StackSummary[]): string[] {
  const rows = stacks.map((stack) => [
    stackIdOf(stack),
    stack.program ?? "",
    stack.version ?? "",
    String(stack.resources),
    describeCondition(stack),
    describeNotes(stack),
  ]);
  return listTable(["STACK", "PROGRAM", "VERSION", "RESOURCES", "CONDITION", "NOTES"], rows, "No stack was found.");
}

/** For stacks that need a person: when each went wrong, in which deployment, and why. */
export function failedStackTable(stacks: StackSummary[]): string[] {
  const rows = stacks.map((stack) => {
    const { failure, partialUpdate } = stack;
    return [
      stackIdOf(stack),
      describeCondition(stack),
      failure ? toTheSecond(failure.at) : "",
      failure?.deploymentId ?? partialUpdate?.id ?? "",
      failure?.cause ?? "",
      describeCause(stack),
    ];
  });
  return listTable(["STACK", "CONDITION", "FAILED", "DEPLOYMENT", "CAUSE", "ERROR"], rows, "No stack was found.");
}

function describeCondition({ condition, activeDeployment: active }: StackSummary): string {
  const name = conditionNames[condition].toLowerCase();
  return active ? `${name}; ${describeBrief(active)}` : name;
}

function describeBrief({ title, status }: NonNullable<StackSummary["lastUpdate"]>): string {
  return `${title.toLowerCase()} ${status.replace("_", " ")}`;
}

function describeCause({ partialUpdate, failure }: StackSummary): string {
  if (failure) return shorten(failure.message, LONGEST_CAUSE);
  return partialUpdate ? `${describeBrief(partialUpdate)} part way` : "";
}

function describeNotes(stack: StackSummary): string {
  const notes: string[] = [];
  if (stack.behind) notes.push("behind");
  if (stack.stale.length > 0) notes.push("stale");
  if (stack.settings.pinned) notes.push("pinned");
  if (stack.paused) notes.push("paused");
  if (stack.drifted && stack.condition !== "drifted") notes.push("drifted");
  if (stack.settings.protected) notes.push("protected");
  notes.push(describeLabels(stack));
  return notes.join(" ");
}

/** All that is shown of one stack. A fact with no value is left out. */
export function stackLines(stack: Stack): string[] {
  const readers = Object.values(stack.settings.readableBy ?? {}).flat();
  const facts = [
    ["Program", stack.program ?? ""],
    ["Version", describeVersion(stack)],
    ["Resources", String(stack.resources)],
    ["Condition", describeCondition(stack)],
    ["Cause", describeCause(stack)],
    ["State", stack.backend ?? ""],
    ["Pool", stack.settings.pool === DEFAULT_POOL ? "" : stack.settings.pool],
    ["Profiles", stack.profiles.join(", ")],
    ["Labels", describeLabels(stack)],
    ["Depends on", stack.dependsOn.join(", ")],
    ["Reads", stack.references.join(", ")],
    ["Stale", describeStale(stack.stale)],
    ["Dependents", describeDependents(stack)],
    ["Readable by", readers.join(", ")],
    ["Settings", describeSettings(stack)],
    ["Shared values", stack.shared.join(", ")],
    ["Window", describeWindow(stack)],
    ["Drift", describeDrift(stack)],
    ["Expires", stack.expiresAt ?? ""],
    ["Queue", describeQueue(stack)],
  ];
  const knownFacts = facts.filter(([, value]) => value !== "");
  return [stackIdOf(stack), ...indent(table(knownFacts)), ...outputLines(stack.outputs), ...orphanLines(stack.orphans)];
}

function describeVersion({ version, behind }: Stack): string {
  return version && behind ? `${version}, which is not the current one` : (version ?? "");
}

function describeDependents({ dependents, totalDependents }: Stack): string {
  const shown = dependents.slice(0, DEPENDENTS_SHOWN).join(", ");
  return totalDependents > DEPENDENTS_SHOWN ? `${shown} and ${totalDependents - DEPENDENTS_SHOWN} more` : shown;
}

function describeLabels({ labels }: StackSummary): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(",");
}

/** The settings that differ from their defaults. Drift, readers and the window have lines of their own. */
function describeSettings(stack: Stack): string {
  const { drift, window, pool, approvers, readableBy, holdOnOrphans, onStale, ...settings } = stack.settings;
  return Object.entries({
    ...settings,
    holdOnOrphans: !holdOnOrphans && "false",
    onStale: onStale === "up" && onStale,
    approvers: approvers > 1 && approvers,
  })
    .filter(([, value]) => value)
    .map(([name, value]) => (value === true ? name : `${name}: ${value}`))
    .join(", ");
}

function describeWindow({ settings: { window } }: Stack): string {
  return window ? `${window.minutes} minutes from "${window.cron}", in ${window.timezone}` : "";
}

function describeDrift({ settings, drifted, lastDriftCheck }: Stack): string {
  const parts: string[] = [];
  if (settings.drift) parts.push(`checked at "${settings.drift.cron}"`);
  if (settings.drift?.repair) parts.push("repaired");
  if (settings.drift?.checks) parts.push("with its checks");
  if (drifted) parts.push("DRIFTED");
  if (lastDriftCheck?.status === "failed") parts.push(`its last check FAILED (${lastDriftCheck.id})`);
  return parts.join(", ");
}

function describeQueue({ queued, held }: Stack): string {
  if (held) return `${queued} queued, held: ${held}`;
  return queued > 0 ? `${queued} queued` : "";
}
