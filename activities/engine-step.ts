import { setTimeout as sleep } from "node:timers/promises";
import { StackyardError } from "../model/errors.js";
import type { EngineStep, StepCall, StepResult } from "../model/plan.js";
import { runKey, type RunRecord } from "../model/run.js";
import type { Options } from "../model/spec.js";
import { updateStack, withDeployment } from "../store/rows.js";
import { forgetStack } from "../store/run-effects.js";
import { countLiveRuns, findRun, lastSuccess, liveRunOf } from "../store/runs.js";
import { recordSteps, setStep } from "../store/steps.js";
import { fromJson } from "../store/tables.js";
import { requireSameProgram } from "./begin.js";
import type { Context } from "./context.js";
import { current } from "./current.js";
import { follow } from "./engine/follow.js";
import { canRunProgram } from "./engine/pulumi.js";
import { openSession, type Session } from "./engine/session.js";
import { exportState, pendingCreates, resourcesOf } from "./engine/state.js";
import { stepJob, timeLeftMs } from "./engine/step-job.js";
import { leaveIfUnwanted } from "./heartbeat.js";

/**
 * The activity behind refresh, preview, up, destroy and the other engine steps. It starts a runner if its key has
 * none, else follows the one that exists or returns the result on record. That one rule makes retries, upgrades,
 * Reset and Terminate safe.
 */
export async function runStep(context: Context, step: EngineStep, call: StepCall): Promise<StepResult> {
  const { db } = context.store;
  const key = runKey(call.id, step, call.attempt);
  for (;;) {
    if (await findRun(db, key)) return resultOf(context, call, step, await follow(context, key));
    const { row, stack } = await current(context, call.id);
    const earlier = await liveRunOf(db, stack.id);
    if (earlier) {
      await follow(context, earlier.key);
      continue;
    }
    if (row.stop && step !== "removeStack") return { status: "stopped" };
    if (call.followOnly) return { status: "requeue" };
    if (stack.dirty) return { status: "blocked" };
    // Only a reset workflow gets here while its deployment waits for approval. Its review takes it from there.
    if (row.status !== "running") return { status: "succeeded" };
    leaveIfUnwanted(false);
    // Runners that an earlier worker left on this host hold slots that Temporal does not know of.
    if ((await countLiveRuns(db, context.site)) >= context.slots) {
      await sleep(100);
      continue;
    }

    const session = await openSession(context, stack, row);
    const settled = step === "removeStack" ? await beforeRemoval(session, call.id) : undefined;
    if (settled) return settled;
    const job = await stepJob(session, row, { key, deploymentId: call.id, step }, call.runProgram ?? false);
    if (job.events && timeLeftMs(session, row) <= 0)
      throw new StackyardError("timeout", "The deployment reached its time limit.");
    if (step === "up") {
      requireSameProgram(fromJson<Options>(row.options), stack, job.programDigest);
      if (job.programDigest !== row.program_digest && (await lastSuccess(db, row.id, "preview")))
        return { status: "stale" };
    }
    leaveIfUnwanted(false);
    if ((await context.launcher.launch(job)) === "claimed")
      context.log.info({ stack: stack.id, deployment: row.id, step }, "engine started");
  }
}

/** A stack is removed only when it is empty, and only after its pending creates are on record. */
async function beforeRemoval(session: Session, id: string): Promise<StepResult | undefined> {
  const { db } = session.context.store;
  const state = await exportState(session);
  if (pendingCreates(state).length > 0) {
    await updateStack(db, session.stack, { dirty: 1 });
    return { status: "blocked" };
  }
  if (state && resourcesOf(state).length === 0) return undefined;
  if (state) {
    await recordSteps(db, id, {
      name: "removeStack",
      status: "skipped",
      say: "the stack still has resources, so it stays",
    });
  } else {
    await withDeployment(db, id, async (trx, row, stack) => {
      if (row.status !== "running") return;
      await forgetStack(trx, stack);
      await setStep(trx, row, { name: "removeStack", status: "succeeded" });
    });
  }
  return { status: "succeeded" };
}

async function resultOf(context: Context, call: StepCall, step: EngineStep, record: RunRecord): Promise<StepResult> {
  const { outcome, error, passing, kubernetes } = record;
  if (outcome === "succeeded") return { status: outcome, kubernetes };
  if (outcome !== "failed" || !error) return { status: outcome === "stopped" ? outcome : "lost" };
  // A probe for locks makes the stack if it is not there.
  if (step === "createStack" && /stack '.*' already exists/.test(error.message)) return { status: "succeeded" };

  // Without the program, providers get the credentials that are in the state, which may have been rotated since.
  const stale = step === "refresh" && ["resource_failed", "engine_failed"].includes(error.code) && !passing;
  const demanded = step === "destroy" && error.message.includes("--run-program");
  if (call.runProgram || (!stale && !demanded)) return { status: outcome, error, passing };
  const { row } = await current(context, call.id);
  const entry = await context.registry.find(row.program ?? "").catch(() => undefined);
  if (entry && canRunProgram(context.pulumi, entry.kind !== "project"))
    return { status: outcome, error, runProgram: true };
  const advice = /\b40[13]\b|unauthori[sz]ed|credential|token/i.test(error.message)
    ? " If credentials in the stack's config were rotated, run one up without a refresh, or use Pulumi 3.181 or later."
    : "";
  return { status: outcome, error: { ...error, message: error.message + advice } };
}
