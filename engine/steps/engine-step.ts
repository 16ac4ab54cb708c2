import { setTimeout as sleep } from "node:timers/promises";
import { StackyardError } from "../../model/errors.js";
import { traitsOf, writesState } from "../../model/operations.js";
import type { EngineStep, StepCall, StepResult } from "../../model/plan.js";
import { runKey } from "../../model/run.js";
import { recordStep } from "../../service/deployments/steps.js";
import { checkStep } from "../../service/guards.js";
import { policyScopesOf } from "../../service/policies/scopes.js";
import { isBlocked, isStopped } from "../../service/runs.js";
import { markDirty, noteProfileConfig, recordRemoval } from "../../service/stack-state.js";
import { noteUsedSecrets } from "../../service/stacks/masking.js";
import { createStoredState, removeStoredState } from "../../service/state/lifetime.js";
import { openProgram, versionIdOf } from "../../service/versions/open.js";
import { pendingCreates, resourcesOf } from "../../state/snapshot.js";
import { updateDeployment } from "../../store/deployments.js";
import { countLiveRuns, findLastSuccess, findLiveRun, findRun } from "../../store/runs.js";
import type { DeploymentRow } from "../../store/tables.js";
import type { Context } from "../context.js";
import { follow } from "../follow.js";
import { openSession, openStandIn, type Session } from "../session.js";
import { findStateFault, requireRoomForState } from "../state-faults.js";
import { exportState } from "../state.js";
import { stepJob, timeLeftMs } from "../step-job.js";
import { currentRows, type Rows } from "./current.js";
import { readInventoryIfDue } from "./read-inventory.js";
import { toStepResult } from "./step-result.js";

const SLOT_POLL_MS: number = 100;

/**
 * Runs refresh, preview, up, destroy or another engine step. It starts a runner if the step's key has none, and else
 * follows the one that exists or returns the result on record. That one rule makes retries, upgrades, Reset and
 * Terminate safe.
 */
export async function runStep(context: Context, step: EngineStep, call: StepCall): Promise<StepResult> {
  const { db } = context.store;
  const key = runKey(call.id, step, call.attempt);
  while (!(await findRun(db, key))) {
    const rows = await currentRows(context, call.id);
    const earlierRun = await findLiveRun(db, rows.stack.id);
    if (earlierRun) {
      await follow(context, earlierRun);
      continue;
    }
    const result = (await reasonNotToStart(context, step, call, rows)) ?? (await tryToStart(context, step, call, rows));
    if (result) return result;
  }
  const record = await follow(context, key);
  // After a failure, `cleanup` reads it.
  if (record.outcome === "succeeded" && step !== "removeStack") {
    const { row, stack } = await currentRows(context, call.id);
    if (step === traitsOf(row.operation).mainStep) await readInventoryIfDue(context, stack, row);
  }
  return toStepResult(context, step, call, record);
}

/** The claim makes the same checks. Making them here first gives the reason, and spares a runner. */
async function reasonNotToStart(
  context: Context,
  step: EngineStep,
  call: StepCall,
  { row, stack }: Rows,
): Promise<StepResult | undefined> {
  if (isStopped(row, step)) return { status: "stopped" };
  if (call.followOnly) return { status: "requeue" };
  if (isBlocked(row, stack, step)) return { status: "blocked" };
  const policies = policyScopesOf(context.settings, row.operation);
  if ((await checkStep(context.store.db, row, stack, step, policies)) === "unapproved") return { status: "unapproved" };
  // A workflow that was reset repeats its early steps while its deployment waits for approval. They are skipped.
  if (row.status !== "running") return { status: "succeeded" };
  return undefined;
}

/** Returns a result only if the step needs no run. Otherwise the caller looks again for the run, which may be refused. */
async function tryToStart(
  context: Context,
  step: EngineStep,
  call: StepCall,
  { row, stack }: Rows,
): Promise<StepResult | undefined> {
  const { db } = context.store;
  context.task.handOverIfUnwanted();
  // Runners that an earlier worker left on this host hold slots that Temporal does not know of.
  if ((await countLiveRuns(db, context.site)) >= context.slots) return sleep(SLOT_POLL_MS, undefined);

  const session = await (call.standIn ? openStandIn : openSession)(context, stack, row, step);
  if (step === "removeStack") {
    const result = await removeWithoutRun(session, row.id);
    if (result) return result;
  } else {
    await requireProject(session);
  }
  if (step === "createStack" && session.stored) {
    await createStoredState(context, session.stored.states, row.id);
    return { status: "succeeded" };
  }
  if (writesState(row.operation, step, call)) await requireRoomForState(session);
  const run = { key: runKey(row.id, step, call.attempt), deploymentId: row.id, step, inMemory: call.inMemory };
  const job = await stepJob(session, row, run, call.runProgram ?? false).catch(async (error: unknown) => {
    // Encrypting the stack's secret config takes a Pulumi command, which reads the state.
    const fault = error instanceof StackyardError ? await findStateFault(session, error) : undefined;
    throw fault ?? error;
  });
  if (job.events && timeLeftMs(session, row) <= 0) {
    throw new StackyardError("timeout", "The deployment reached its time limit.");
  }
  if (writesState(row.operation, step, call)) await noteUsedSecrets(context.store, stack, session.lastingSecrets);
  if (step === "up") {
    await noteProfileConfig(context, stack, session.profileConfig);
    if (row.version === null && (await pinVersion(session, row))) return { status: "stale" };
  }

  context.task.handOverIfUnwanted();
  const answer = await context.launcher.launch(job);
  if (answer === "claimed") context.log.info({ stack: stack.id, deployment: row.id, step }, "engine started");
  return undefined;
}

/**
 * A deployment that began in store format 1 has no version, so its code may have changed since it was previewed. It gets
 * one now. Returns whether it must be previewed again.
 */
async function pinVersion({ context, spec, stack }: Session, row: DeploymentRow): Promise<boolean> {
  const { db, keys } = context.store;
  const version = await versionIdOf(context, spec);
  await updateDeployment(db, row, { version, spec: keys.seal({ ...spec, version }, stack.id) });
  return (await findLastSuccess(db, row.id, "preview")) !== undefined;
}

/**
 * A refresh or a destroy works without a program module that is gone. A project's folder holds the stack's config and
 * names its backend, so they do not run without that.
 */
async function requireProject({ context, spec, userProject }: Session): Promise<void> {
  if (!spec.isProject || userProject) return;
  // This throws the reason why the project cannot be used.
  await openProgram(context, spec);
}

/** `pulumi stack rm` runs only on a stack that exists, is empty, and has no pending creates. */
async function removeWithoutRun(session: Session, id: string): Promise<StepResult | undefined> {
  const { context, stack } = session;
  const state = await exportState(session);
  if (!state) {
    await recordRemoval(context, id);
    return { status: "succeeded" };
  }
  if (pendingCreates(state).length > 0) {
    await markDirty(context, stack);
    return { status: "blocked" };
  }
  if (resourcesOf(state).length > 0) {
    const notice = "the stack still has resources, so it stays";
    await recordStep(context, id, { name: "removeStack", status: "skipped", notice });
    return { status: "succeeded" };
  }
  if (!session.stored) return undefined;
  await removeStoredState(context, id, stack);
  return { status: "succeeded" };
}
