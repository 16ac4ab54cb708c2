import { timeoutSecondsOf, type Check } from "../../model/checks/check.js";
import type { Reading } from "../../model/checks/measurement.js";
import { StackyardError } from "../../model/errors.js";
import { describeCommand, describeEnd } from "../../model/runs/command.js";
import { runCommand } from "../commands/run-command.js";
import type { Subject } from "./subject.js";

/** A command that could not be started, or that was cut off, has said nothing of the stack. */
export async function measureCommand(subject: Subject, check: Check, run: string[]): Promise<Reading> {
  const { context, stack, row, signal, isStep } = subject;
  const timeoutSeconds = timeoutSecondsOf(check);
  const sent = describeCommand(run);
  try {
    const end = await runCommand(context, { stack, row: isStep ? row : undefined }, { run, timeoutSeconds }, signal);
    const value = end.exitCode;
    if (value === 0 && !end.timedOut) return { outcome: "passed", value, sent, message: "It exited with code 0." };
    const message = `It ${describeEnd(end, timeoutSeconds)}.\n${end.lastLines}`.trimEnd();
    return { outcome: "failed", value, sent, message };
  } catch (error) {
    if (!(error instanceof StackyardError) || signal.aborted) throw error;
    return { outcome: "inconclusive", sent, message: error.message };
  }
}
