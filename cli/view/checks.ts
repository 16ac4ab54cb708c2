import type { CheckState, CheckStatus, Measurement, RolloutCheck } from "../../model/checks/measurement.js";
import { stackIdOf } from "../../model/names.js";
import { indent, plain, section, shorten, table } from "./text.js";

const longestMessage = 200;

function wordFor(status: CheckStatus): string {
  return status === "pending" ? "not run" : status;
}

/** A command's output follows the first line. */
function firstLine(message: string | null): string {
  return shorten(message?.split("\n")[0] ?? "", longestMessage);
}

/** The Kubernetes check alone gets no lines here, since those about its objects say more. */
export function checkLines(checks: CheckState[]): string[] {
  if (checks.every(({ kind }) => kind === "kubernetes")) return [];
  return section(
    "Checks:",
    table(checks.map(({ name, status, message }) => [name, wordFor(status), firstLine(message)])),
  );
}

/** For each check, how many stacks have passed it, and those that have not. */
export function rolloutCheckLines(checks: RolloutCheck[]): string[] {
  const lines = checks.flatMap(({ name, counts, troubles }) => {
    const found = Object.entries(counts).filter(([, count]) => count > 0);
    const summary = found.map(([status, count]) => `${count} ${wordFor(status as CheckStatus)}`).join(", ");
    const rows = troubles.map((trouble) => [stackIdOf(trouble), trouble.status, firstLine(trouble.message)]);
    return [`${name}: ${summary}`, ...indent(table(rows))];
  });
  return section("Checks:", lines);
}

/** One row for each check. Under one that has not passed, what was sent and what a command printed. */
export function resultLines(results: Measurement[]): string[] {
  const rows = table(results.map(({ check, outcome, message }) => [check, outcome, message.split("\n")[0] ?? ""]));
  return results.flatMap(({ outcome, sent, message }, index) => {
    const details = outcome === "passed" ? [] : [...(sent ? [sent] : []), ...message.split("\n").slice(1)];
    return [rows[index] ?? "", ...indent(details.map(plain))];
  });
}
