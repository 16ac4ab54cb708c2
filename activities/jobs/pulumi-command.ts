// The parts that all Pulumi commands under a runner share, and the commands that work on the state alone.
import { randomUUID } from "node:crypto";
import type { Job } from "../../engine/job.js";
import { isErrorCode, StackyardError } from "../../model/errors.js";
import { runKey, STATE_COMMAND, type RunIdentity, type RunRecord } from "../../model/runs/run.js";
import { StateChangedError } from "../../service/state/readings.js";
import type { State } from "../../state/snapshot.js";
import { headerFor, inlineStackFile } from "../config/stack-file.js";
import { literal } from "../config/values.js";
import type { Session } from "../session/session.js";
import { requireRoomForState } from "../state/faults.js";
import { accessToWrite } from "../state/stored.js";
import { follow } from "./follow.js";

const SHORT_COMMAND_MS = 10 * 60_000;

/** Makes a job for the session's stack. Its claim fails if the stack has had a run since the session read its row. */
export function jobFor(session: Session, run: RunIdentity, args: string[], files: Record<string, string> = {}): Job {
  const { settings, site, slots, pulumi } = session.context;
  const { graceSeconds, interruptSeconds, killSeconds, takeoverSeconds } = settings.engine;
  return {
    ...run,
    site,
    slots,
    after: session.stack.last_run,
    policies: [],
    pulumi: pulumi.path,
    args: [...args, "--stack", session.stackName, "--non-interactive", "--color", "never"],
    layout: { ...session.layout, files: { ...session.layout.files, ...files } },
    sensitive: session.sensitive,
    state: session.stored?.access,
    timeoutMs: SHORT_COMMAND_MS,
    graceMs: graceSeconds * 1000,
    interruptMs: interruptSeconds * 1000,
    killMs: killSeconds * 1000,
    takeoverMs: takeoverSeconds * 1000,
  };
}

/** `stack init` and `stack import` read the secrets provider from the stack's file, at its usual name. */
export async function headerFile(session: Session): Promise<Record<string, string>> {
  return { [inlineStackFile(session.stack.stack)]: literal(await headerFor(session)) };
}

export function initArgs({ context }: Session): string[] {
  const { secretsProvider } = context.settings;
  const args = ["stack", "init", "--no-select"];
  return secretsProvider ? [...args, `--secrets-provider=${secretsProvider}`] : args;
}

/**
 * Runs a command that needs no program, and waits for its end. The run gets a new key each time, since the step acts on
 * a state that it has just read. If that reading is out of date, or the runner is lost, this throws, and Temporal
 * retries the whole step.
 */
export async function runStateCommand(
  session: Session,
  id: string,
  args: string[],
  files?: Record<string, string>,
  imports?: Job["imports"],
): Promise<RunRecord> {
  await requireRoomForState(session);
  const key = runKey(id, STATE_COMMAND, randomUUID());
  const job = jobFor(session, { key, deploymentId: id, step: STATE_COMMAND }, args, files);
  job.state = accessToWrite(session, job, "import");
  job.imports = imports;
  const answer = await session.context.launcher.launch(job);
  if (answer !== "claimed") throw new StateChangedError();
  session.stack.last_run += 1;
  const record = await follow(session.context, key);
  if (record.outcome === "lost") throw new Error(`The runner of \`pulumi ${args.slice(0, 2).join(" ")}\` was lost.`);
  return record;
}

export function requireSuccess({ error, passing }: RunRecord): void {
  if (!error) return;
  if (passing) throw new StackyardError("transient", error.message);
  throw new StackyardError(isErrorCode(error.code) ? error.code : "engine_failed", error.message);
}

/** An import drops every pending operation, so pending creates must be on record first. */
export async function importState(session: Session, id: string, state: State): Promise<void> {
  const file = "../../state.json";
  const args = ["stack", "import", "--file", file];
  requireSuccess(await runStateCommand(session, id, args, await headerFile(session), { file, state }));
}
