import type { Semaphore } from "es-toolkit";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { stackFolderOf } from "../../engine/workspace/stack-folder.js";
import { timeoutSecondsOf, type Check } from "../../model/checks/check.js";
import type { Reading } from "../../model/checks/measurement.js";
import { outcomeOfCommand } from "../../model/checks/rules.js";
import { errorFrom, StackyardError } from "../../model/errors.js";
import { describeCommand, describeEnd, type CommandEnd } from "../../model/runs/command.js";
import { runKey } from "../../model/runs/run.js";
import { commandJob, type Command } from "../jobs/user-command.js";
import { openSession } from "../session/session.js";
import type { Subject } from "./subject.js";

/** A command that could not be prepared, or that was cut off, has said nothing of the stack. */
export async function measureCommand(subject: Subject, check: Check, run: string[]): Promise<Reading> {
  const { context, signal } = subject;
  const timeoutSeconds = timeoutSecondsOf(check);
  const sent = describeCommand(run);
  await waitForTurn(context.checkCommands, signal);
  try {
    const end = await runUnrecorded(subject, { run, timeoutSeconds });
    const outcome = outcomeOfCommand(end);
    const output = outcome === "passed" ? "" : end.lastLines;
    const message = `It ${describeEnd(end, timeoutSeconds)}.\n${output}`.trimEnd();
    return { outcome, value: end.exitCode, sent, message };
  } catch (error) {
    if (!(error instanceof StackyardError) || signal.aborted) throw error;
    return { outcome: "inconclusive", sent, message: error.message };
  } finally {
    context.checkCommands.release();
  }
}

/**
 * Runs the command with the version and the values of the running `up`, or else those that the stack remembers. Nothing
 * of it is recorded, and it has a folder of its own, so it neither waits for the stack's queue nor holds it up. Its
 * cloud tokens may only read. The subject's signal and the worker's death both end its processes.
 */
async function runUnrecorded({ context, stack, row, signal, isStep }: Subject, command: Command): Promise<CommandEnd> {
  const session = await openSession(context, stack, isStep ? row : undefined, "check");
  const deploymentId = session.deploymentId ?? "";
  const run = { key: runKey(deploymentId, "check", randomUUID()), deploymentId, step: "check" } as const;
  const job = await commandJob(session, run, command, stackFolderOf(context.runsRoot, run.key));
  const record = await context.launcher.runUnrecorded(job, signal);
  if (record?.command) return record.command;
  if (record?.error) throw errorFrom(record.error);
  throw new StackyardError("engine_lost", "The command was cut off.");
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
