// An engine run as a durable job: claimed once, renewed while it lives, and ended once. A runner calls these with a
// plain connection, since it has neither the store's key nor Temporal.
import { hostname } from "node:os";
import type { ResourceChange } from "../model/changes.js";
import type { EventBody } from "../model/deployment.js";
import { traitsOf, writesState } from "../model/operations.js";
import type { EngineStep } from "../model/plan.js";
import { STATE_COMMAND, type RunIdentity, type RunProcesses, type RunResult } from "../model/run.js";
import type { PolicyScope } from "../model/violations.js";
import { insertChanges } from "../store/changes.js";
import { lockPurpose } from "../store/connect.js";
import { updateDeployment, withDeployment } from "../store/deployments.js";
import { countBatch, countLiveRuns, findLiveRun, findRun, insertRun, markEnded } from "../store/runs.js";
import { updateStack } from "../store/stacks.js";
import type { Db, DeploymentRow, StackRow } from "../store/tables.js";
import { appendEvents } from "./deployments/events.js";
import { setStep } from "./deployments/steps.js";
import { checkStep } from "./guards.js";
import { orRefusal } from "./refusal.js";
import { applyResult, rememberRequest } from "./run-effects.js";

export { readStop as stopOf } from "../store/deployments.js";
export { findRun, extendDeadline as renewRun } from "../store/runs.js";
export type { RunIdentity };

export interface Claim extends RunIdentity {
  site: string;
  slots: number;
  /** The stack's `last_run` when the job was made. A job that was made from older knowledge is refused. */
  after: number;
  takeoverMs: number;

  /** The worker's policies. Which of them cover the stack is decided in the claim. */
  policies: PolicyScope[];
}

export type ClaimAnswer = "claimed" | "refused";

/**
 * The one conditional write that lets an engine start. The guards are part of it, so whatever was forbidden before
 * this moment does not run. After a refusal, the worker looks at the stack again and finds the reason.
 */
export function claimRun(db: Db, claim: Claim, processes: RunProcesses): Promise<ClaimAnswer> {
  const { key, step, site } = claim;
  return withDeployment(db, claim.deploymentId, async (trx, row, stack) => {
    const existing = await findRun(trx, key);
    if (existing) {
      // The answer to this runner's own claim may have been lost on its way.
      const isOwnClaim = existing.token === processes.marker && existing.exited_at === null;
      return isOwnClaim ? "claimed" : "refused";
    }
    if (!(await mayStart(trx, claim, row, stack))) return "refused";

    const place = { site, deployment_id: row.id, stack_id: stack.id };
    const run = { key, step, ...place, token: processes.marker, processes: JSON.stringify(processes) };
    await insertRun(trx, run, claim.takeoverMs);
    await updateStack(trx, stack, { last_run: stack.last_run + 1 });
    await updateDeployment(trx, row, { worker: hostname() });
    if (step !== STATE_COMMAND) await setStep(trx, row, { name: step, status: "running" });
    return "claimed";
  });
}

async function mayStart(trx: Db, claim: Claim, row: DeploymentRow, stack: StackRow): Promise<boolean> {
  if (row.status !== "running" || stack.last_run !== claim.after) return false;
  if (await findLiveRun(trx, stack.id)) return false;
  if (claim.step === STATE_COMMAND) return true;

  if (isBlocked(row, stack, claim.step) || isStopped(row, claim.step)) return false;
  if ((await orRefusal(checkStep(trx, row, stack, claim.step, claim.policies))) !== "allowed") return false;
  await lockPurpose(trx, claim.site);
  return (await countLiveRuns(trx, claim.site)) < claim.slots;
}

/** A step that only looks may run on a stack that is owed a cleanup, since that cleanup would be a write. */
export function isBlocked(row: DeploymentRow, stack: StackRow, step: EngineStep): boolean {
  return Boolean(stack.dirty) && writesState(row.operation, step);
}

/** Once a destroy has deleted every resource, a request to stop no longer keeps the empty stack. */
export function isStopped(row: DeploymentRow, step: string): boolean {
  return row.stop !== null && step !== "removeStack";
}

export interface Batch {
  /** Counts from 1, so that a batch whose acknowledgement was lost is not stored twice. */
  number: number;
  events: EventBody[];
  /** What the run has changed since the last batch. */
  changes?: ResourceChange[];
  /** The engine has begun its work. */
  started: boolean;
}

export function writeBatch(db: Db, run: RunIdentity, batch: Batch): Promise<void> {
  return withDeployment(db, run.deploymentId, async (trx, row, stack) => {
    const isNew = await countBatch(trx, run.key, batch.number);
    if (!isNew) return;
    const { remembersRequest, mainStep } = traitsOf(row.operation);
    const applying = remembersRequest && run.step === mainStep && batch.started;
    if (applying && !row.applied) await rememberRequest(trx, row, stack);
    await insertChanges(trx, row, run.step, batch.changes ?? []);
    await appendEvents(trx, row, batch.events);
  });
}

/**
 * Ends a run, once. Its runner calls this when every descendant is gone. Anyone else needs proof that they are:
 * either they have looked on its host, or `onlyIfOverdue` has the store check the deadline.
 */
export function endRun(db: Db, run: RunIdentity, result: RunResult, onlyIfOverdue: boolean = false): Promise<void> {
  const { changes, outputs, planned, inventory, policy, cutOff, ...record } = result;
  return withDeployment(db, run.deploymentId, async (trx, row, stack) => {
    const durationMs = await markEnded(trx, run.key, record, onlyIfOverdue);
    if (durationMs === undefined) return;
    await updateDeployment(trx, row, { running_ms: row.running_ms + durationMs });
    await applyResult(trx, row, stack, run, result);
  });
}
