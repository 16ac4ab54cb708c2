import { parseStackId } from "../../model/names.js";
import { connect, isStackId } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { exitCodes } from "../exit-codes.js";
import { resultLines } from "../view/checks.js";
import { printList, type ListFlags } from "../view/csv.js";
import { listTable, note, printResult, shorten, toTheSecond } from "../view/text.js";

/** Succeeds only if the stack has checks, and each has passed. */
export async function check(stack: string, flags: ApiFlags): Promise<number> {
  parseStackId(stack);
  const results = await connect(flags).check(stack);
  printResult(flags, results, resultLines(results));
  if (results.length === 0) note(`${stack} has no checks.`);
  if (results.some(({ outcome }) => outcome === "failed")) return exitCodes.failed;
  const allPassed = results.length > 0 && results.every(({ outcome }) => outcome === "passed");
  return allPassed ? exitCodes.succeeded : exitCodes.inconclusive;
}

export async function measurements(
  reference: string,
  flags: ApiFlags & ListFlags & { check?: string; limit?: number },
): Promise<void> {
  const client = connect(flags);
  const filter = { check: flags.check, limit: flags.limit };
  const ofId = reference.startsWith("rol_") ? "rolloutMeasurements" : "measurements";
  const { items } = await client[isStackId(reference) ? "stackMeasurements" : ofId](reference, filter);
  const rows = items.map(({ startedAt, project, stack, check, outcome, value, sent }) => {
    const rounded = value === null ? "" : String(Number(value.toPrecision(6)));
    return [toTheSecond(startedAt), `${project}/${stack}`, check, outcome, rounded, shorten(sent ?? "", 200)];
  });
  const lines = (): string[] =>
    listTable(["TIME", "STACK", "CHECK", "OUTCOME", "VALUE", "SENT"], rows, "Nothing has been measured.");
  const columns = ["startedAt", "project", "stack", "check", "trigger", "outcome", "value", "sent", "message"] as const;
  printList(items, flags, { lines, columns });
}
