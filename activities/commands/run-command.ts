import { randomUUID } from "node:crypto";
import { stackFolderOf } from "../../engine/workspace/stack-folder.js";
import { StackyardError, type ErrorCode } from "../../model/errors.js";
import type { CommandEnd } from "../../model/runs/command.js";
import { runKey } from "../../model/runs/run.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import type { Context } from "../session/context.js";
import { openSession } from "../session/session.js";
import { commandJob, type Command } from "./command-job.js";

/**
 * Runs a command that only looks, such as a check's, with the version and the values of `row`, or else those that the
 * stack remembers. Nothing of it is recorded, and it has a folder of its own, so it neither waits for the stack's
 * queue nor holds it up. Its cloud tokens may only read.
 *
 * It throws if the command cannot be prepared, or is cut off. `signal` and the worker's death both end its processes.
 */
export async function runCommand(
  context: Context,
  { stack, row }: { stack: StackRow; row?: DeploymentRow },
  command: Command,
  signal?: AbortSignal,
): Promise<CommandEnd> {
  const session = await openSession(context, stack, row, "check");
  const deploymentId = row?.id ?? "";
  const run = { key: runKey(deploymentId, "check", randomUUID()), deploymentId, step: "check" } as const;
  const job = await commandJob(session, run, command, stackFolderOf(context.runsRoot, run.key));
  const record = await context.launcher.runUnrecorded(job, signal);
  if (record?.command) return record.command;
  if (record?.error) throw new StackyardError(record.error.code as ErrorCode, record.error.message);
  throw new StackyardError("engine_lost", "The command was cut off.");
}
