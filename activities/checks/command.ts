import type { Semaphore } from "es-toolkit";
import { once } from "node:events";
import { timeoutSecondsOf, type Check } from "../../model/checks/check.js";
import type { Reading } from "../../model/checks/measurement.js";
import { outcomeOfCommand } from "../../model/checks/rules.js";
import { StackyardError } from "../../model/errors.js";
import { describeCommand, describeEnd } from "../../model/runs/command.js";
import { runCommand } from "../commands/run-command.js";
import type { Subject } from "./subject.js";

/** A command that could not be prepared, or that was cut off, has said nothing of the stack. */
export async function measureCommand(subject: Subject, check: Check, run: string[]): Promise<Reading> {
  const { context, stack, row, signal, isStep } = subject;
  const timeoutSeconds = timeoutSecondsOf(check);
  const sent = describeCommand(run);
  await waitForTurn(context.checkCommands, signal);
  try {
    const end = await runCommand(context, { stack, row: isStep ? row : undefined }, { run, timeoutSeconds }, signal);
    const outcome = outcomeOfCommand(end);
    const output = outcome === "passed" ? "" : end.lastLines;
    return {
      outcome,
      value: end.exitCode,
      sent,
      message: `It ${describeEnd(end, timeoutSeconds)}.\n${output}`.trimEnd(),
    };
  } catch (error) {
    if (!(error instanceof StackyardError) || signal.aborted) throw error;
    return { outcome: "inconclusive", sent, message: error.message };
  } finally {
    context.checkCommands.release();
  }
}

/** Acquires the semaphore, or throws as soon as `signal` aborts. */
async function waitForTurn(turns: Semaphore, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const turn = turns.acquire();
  const waiting = new AbortController();
  await Promise.race([turn, once(signal, "abort", { signal: waiting.signal })]);
  waiting.abort();
  // A semaphore cannot forget a waiter, so the turn is passed on when it comes.
  if (signal.aborted) void turn.then(() => turns.release());
  signal.throwIfAborted();
}
