import { traitsOf, writesState } from "../model/deployments/operations.js";
import type { EngineStep, StepCall, StepResult } from "../model/deployments/plan.js";
import { StackyardError } from "../model/errors.js";
import { runKey, type RunIdentity } from "../model/runs/run.js";
import { recordStep } from "../service/deployments/steps.js";
import { clearUnchangedSecrets } from "../service/graph/unchanged-secrets.js";
import { objectionToStep } from "../service/runs/runs.js";
import { noteUsedSecrets } from "../service/stacks/masking.js";
import { createStoredState, removeStoredState } from "../service/state/lifetime.js";
import { markDirty, recordRemoval } from "../service/state/readings.js";
import { openProgram } from "../service/versions/open.js";
import { pendingCreates, resourcesOf } from "../state/snapshot.js";
import { follow } from "./jobs/follow.js";
import { ensureRun, launch, resultAfter } from "./jobs/start.js";
import { stepJob, timeLeftMs } from "./jobs/step-job.js";
import { toStepResult } from "./jobs/step-result.js";
import { readInventoryIfDue } from "./read-inventory.js";
import type { Context } from "./session/context.js";
import { currentRows, type Rows } from "./session/rows.js";
import { openSession, openStandIn, type Session } from "./session/session.js";
import { findStateFault, requireRoomForState } from "./state/faults.js";
import { findState } from "./state/read.js";

/**
 * Runs refresh, preview, up, destroy or another engine step. It starts a runner if the step's key has none, and else
 * follows the one that exists or returns the result on record. That one rule makes retries, upgrades, Reset and
 * Terminate safe.
 */
export async function runStep(context: Context, step: EngineStep, call: StepCall): Promise<StepResult> {
  const run = { key: runKey(call.id, step, call.attempt), deploymentId: call.id, step, inMemory: call.inMemory };
  const withoutRun = await ensureRun(context, run, call.followOnly, (rows) => tryToStart(context, run, call, rows));
  if (withoutRun) return withoutRun;
  const record = await follow(context, run.key);
  // After a failure, `cleanup` reads the inventory instead.
  if (record.outcome === "succeeded" && step !== "removeStack") {
    const { row, stack } = await currentRows(context, call.id);
    if (step === traitsOf(row.operation).mainStep) await readInventoryIfDue(context, stack, row);
    if (step === "preview") await clearUnchangedSecrets(context, row);
  }
  return toStepResult(context, step, call, record);
}

/**
 * Returns a result if the step needs no run, or is not allowed one. On undefined, the caller looks for the run again.
 */
async function tryToStart(
  context: Context,
  run: RunIdentity & { step: EngineStep },
  call: StepCall,
  { row, stack }: Rows,
): Promise<StepResult | undefined> {
  const { step } = run;
  const { db } = context.store;
  const session = await (call.standIn ? openStandIn : openSession)(context, stack, row, step);
  // A refresh or a destroy can do without a module that is gone. It cannot do without a project, whose folder holds the
  // stack's config and names its backend. Opening that throws the reason why it cannot be used.
  if (step !== "removeStack" && session.spec.isProject && !session.userProject)
    await openProgram(context, session.spec);
  if (step === "removeStack" || (step === "createStack" && session.stored)) {
    const objection = await objectionToStep(db, row, stack, step, []);
    const result = objection ? resultAfter(objection) : await doWithoutRun(session, row.id, step);
    if (result) return result;
  }
  if (writesState(row.operation, step, call)) await requireRoomForState(session);
  const job = await stepJob(session, row, run, call.runProgram ?? false).catch(async (error: unknown) => {
    // Encrypting the stack's secret config takes a Pulumi command, which reads the state.
    const fault = error instanceof StackyardError ? await findStateFault(session, error) : undefined;
    throw fault ?? error;
  });
  if (job.events && timeLeftMs(session, row) <= 0) {
    throw new StackyardError("timeout", "The deployment reached its time limit.");
  }
  if (writesState(row.operation, step, call)) await noteUsedSecrets(context.store, stack, session.lastingSecrets);
  return launch(context, stack.id, job);
}

/**
 * Handles the cases that need no Pulumi command. A state in the store is created and removed directly, and elsewhere
 * `pulumi stack rm` runs only on a stack that exists and is empty.
 */
async function doWithoutRun(
  session: Session,
  id: string,
  step: "createStack" | "removeStack",
): Promise<StepResult | undefined> {
  const { context, stack, stored } = session;
  if (step === "createStack" && stored) {
    await createStoredState(context, stored.states, id);
    return { status: "succeeded" };
  }
  const state = await findState(session);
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
  if (!stored) return undefined;
  await removeStoredState(context, id, stack);
  return { status: "succeeded" };
}
