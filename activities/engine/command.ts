import { randomUUID } from "node:crypto";
import { isErrorCode, StackyardError } from "../../model/errors.js";
import { runKey, type RunRecord } from "../../model/run.js";
import type { RunIdentity } from "../../store/runs.js";
import { follow } from "./follow.js";
import type { Job } from "./job.js";
import type { Session } from "./session.js";
import { stackFile } from "./stack-file.js";
import type { State } from "./state.js";

const SHORT_COMMAND_MS: number = 10 * 60_000;

/** A job for the session's stack. It is refused if the stack has had another run since the session read its row. */
export function jobFor(session: Session, run: RunIdentity, args: string[], files: Record<string, string> = {}): Job {
  const { settings, site, slots, pulumi } = session.context;
  const { graceSeconds, interruptSeconds, killSeconds, takeoverSeconds } = settings.engine;
  return {
    ...{ ...run, site, slots, after: session.stack.last_run },
    pulumi: pulumi.path,
    args: [...args, "--stack", session.stackName, "--non-interactive", "--color", "never"],
    layout: { ...session.layout, files: { ...session.layout.files, ...files } },
    sensitive: session.sensitive,
    timeoutMs: SHORT_COMMAND_MS,
    graceMs: graceSeconds * 1000,
    interruptMs: interruptSeconds * 1000,
    killMs: killSeconds * 1000,
    takeoverMs: takeoverSeconds * 1000,
  };
}

/** `stack init` and `stack import` read the secrets provider from the stack's file, at its usual name. */
export async function headerFile(session: Session): Promise<Record<string, string>> {
  return { [`Pulumi.${session.stack.stack}.yaml`]: await stackFile(session, false) };
}

export function initArgs({ context }: Session): string[] {
  const { secretsProvider } = context.settings;
  return ["stack", "init", "--no-select", ...(secretsProvider ? [`--secrets-provider=${secretsProvider}`] : [])];
}

/**
 * Runs a command of a repair to its end. Its key is new each time, since a repair acts on what it has just read.
 * When that is out of date, or the runner is lost, this throws, and Temporal has the activity start over.
 */
export async function runRepair(
  session: Session,
  id: string,
  args: string[],
  files?: Record<string, string>,
): Promise<RunRecord> {
  const key = runKey(id, "repair", randomUUID());
  const job = jobFor(session, { key, deploymentId: id, step: "repair" }, args, files);
  if ((await session.context.launcher.launch(job)) !== "claimed")
    throw new Error("Something else has run on the stack meanwhile.");
  session.stack.last_run += 1;
  const record = await follow(session.context, key);
  if (record.outcome === "lost") throw new Error(`The runner of \`pulumi ${args.slice(0, 2).join(" ")}\` was lost.`);
  return record;
}

export function requireSuccess({ error, passing }: RunRecord): void {
  if (error)
    throw new StackyardError(
      passing ? "transient" : isErrorCode(error.code) ? error.code : "engine_failed",
      error.message,
    );
}

/** An import drops every pending operation, so pending creates must be on record first. */
export async function importState(session: Session, id: string, state: State): Promise<void> {
  const files = { ...(await headerFile(session)), "../../state.json": JSON.stringify(state) };
  requireSuccess(await runRepair(session, id, ["stack", "import", "--file", "../../state.json"], files));
}
