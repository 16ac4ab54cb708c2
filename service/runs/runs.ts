// An engine run as a durable job: claimed once, renewed while it lives, and ended once. A runner calls these with a
// plain connection, since it has neither the store's key nor Temporal.
import { hostname } from "node:os";
import { traitsOf, writesState } from "../../model/deployments/operations.js";
import type { EngineStep } from "../../model/deployments/plan.js";
import { failure } from "../../model/deployments/status.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { PolicyScope } from "../../model/policies/violations.js";
import type { Batch, Claim, ClaimAnswer, Objection } from "../../model/runs/claim.js";
import {
  isCommandStep,
  STATE_COMMAND,
  type CommandStep,
  type RunIdentity,
  type RunProcesses,
  type RunResult,
} from "../../model/runs/run.js";
import { insertChanges } from "../../store/changes.js";
import { lockPurpose } from "../../store/connect.js";
import { updateDeployment, withDeployment } from "../../store/deployments.js";
import { countBatch, countLiveRuns, findLiveRun, findRun, insertRun, markEnded } from "../../store/runs.js";
import { updateStack } from "../../store/stacks.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { appendEvents } from "../deployments/events.js";
import { checkStep } from "../deployments/guards.js";
import { setStep } from "../deployments/steps.js";
import { endHook, startHook } from "../hooks/runs.js";
import { applyResult, rememberRequest } from "./effects.js";

/**
 * The one conditional write that lets an engine start. The guards run in the same transaction, so nothing that was
 * forbidden before this moment can run. A refusal gives its reason.
 */
export function claimRun(db: Db, claim: Claim, processes: RunProcesses): Promise<ClaimAnswer> {
  const { key, step, site } = claim;
  return withDeployment(db, claim.deploymentId, async (trx, row, stack) => {
    const existing = await findRun(trx, key);
    if (existing) {
      // The answer to this runner's own claim may have been lost on its way.
      const isOwnClaim = existing.token === processes.marker && existing.exited_at === null;
      return isOwnClaim ? "claimed" : "outdated";
    }
    const objection = await objectionToClaim(trx, claim, row, stack);
    if (objection) return objection;

    const place = { site, deployment_id: row.id, stack_id: stack.id };
    const run = { key, step, ...place, token: processes.marker, processes };
    await insertRun(trx, run, claim.takeoverMs);
    await updateStack(trx, stack, { last_run: stack.last_run + 1, profile_config: claim.profileConfig });
    await updateDeployment(trx, row, { worker: hostname() });
    if (isCommandStep(step)) await startHook(trx, row, stack, claim.hook);
    else if (step !== STATE_COMMAND) await setStep(trx, row, { name: step, status: "running" });
    return "claimed";
  });
}

async function objectionToClaim(
  trx: Db,
  claim: Claim,
  row: DeploymentRow,
  stack: StackRow,
): Promise<Objection | undefined> {
  if (stack.last_run !== claim.after || (await findLiveRun(trx, stack.id))) return "outdated";
  if (claim.step === STATE_COMMAND) return row.status === "running" ? undefined : "skipped";
  const objection = await objectionToStep(trx, row, stack, claim.step, claim.policies);
  if (objection) return objection;
  await lockPurpose(trx, claim.site);
  return (await countLiveRuns(trx, claim.site)) < claim.slots ? undefined : "outdated";
}

/** Why the step may not start. A step that needs no runner makes no claim, and calls this directly. */
export async function objectionToStep(
  db: Db,
  row: DeploymentRow,
  stack: StackRow,
  step: EngineStep | CommandStep,
  policies: PolicyScope[],
): Promise<Objection | undefined> {
  if (isStopped(row, step)) return "stopped";
  // A step that only reads may run on a dirty stack, since cleaning that up first would write the state.
  if (stack.dirty && !isCommandStep(step) && writesState(row.operation, step)) return "blocked";
  const verdict = await orRefusal(checkStep(db, row, stack, step, policies));
  if (verdict instanceof StackyardError) return failure(verdict.code, verdict.message);
  if (verdict === "unapproved") return verdict;
  // A workflow that was reset repeats its early steps while its deployment waits for approval.
  return row.status === "running" ? undefined : "skipped";
}

/** Once a destroy has deleted every resource, the empty stack is removed even if a stop was requested. */
export function isStopped(row: DeploymentRow, step: string): boolean {
  return row.stop !== null && step !== "removeStack";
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
  const { changes, outputs, references, planned, inventory, policy, cutOff, ...record } = result;
  return withDeployment(db, run.deploymentId, async (trx, row, stack) => {
    const durationMs = await markEnded(trx, run.key, record, onlyIfOverdue);
    if (durationMs === undefined) return;
    const { step } = run;
    // A hook has a time limit of its own, and leaves the state as it is.
    if (isCommandStep(step)) return endHook(trx, row, stack, record);
    await updateDeployment(trx, row, { running_ms: row.running_ms + durationMs });
    await applyResult(trx, row, stack, { ...run, step }, result);
  });
}
