import type { EventBody, Failure, Progress, ResourceDiff } from "../../model/deployments/deployment.js";
import { onlyLooks, traitsOf } from "../../model/deployments/operations.js";
import type { DeploymentResult, StepName } from "../../model/deployments/plan.js";
import { isFinal, statusAfter, stopFailure, type FinalStatus } from "../../model/deployments/status.js";
import { isGuardRefusal } from "../../model/errors.js";
import { denialOf } from "../../model/policies/violations.js";
import { getDeployment } from "../../store/deployments.js";
import { errorColumnsOf } from "../../store/error-columns.js";
import { increment } from "../../store/metrics.js";
import { updateStack } from "../../store/stacks.js";
import { deleteStates } from "../../store/states.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { auditDeployment, viaOf } from "../audit/record.js";
import { closeHooks } from "../hooks/runs.js";
import { checkPolicies } from "../policies/enforce.js";
import { policyRecordOf } from "../policies/scopes.js";
import { queueRollback } from "../rollbacks/automatic.js";
import { keepGoodSpec } from "../rollbacks/records.js";
import type { Service } from "../service.js";
import { reportDrift } from "../stacks/drift.js";
import { transactOnDeployment, type Transaction } from "../transaction.js";
import { notifyOfDeployment } from "../webhooks/notifications.js";
import { finalDiffOf } from "./changes.js";
import { notice } from "./events.js";
import { droppedRequestNotices } from "./request.js";
import { changeStatus } from "./status.js";
import { setStep } from "./steps.js";
import { wakeDependents } from "./upstreams.js";
import { toResult } from "./views.js";

/** For a deployment's workflow, when its steps are over. `stepError` is null if they succeeded. */
export async function finishDeployment(
  service: Service,
  id: string,
  stepError: Failure | null,
): Promise<DeploymentResult> {
  // A preview has no review step, so its policies are checked here.
  const isPreview = stepError === null && traitsOf((await getDeployment(service.store.db, id)).operation).previewOf;
  if (isPreview) await checkPolicies(service, id);
  return transactOnDeployment(service, id, async (tx, row, stack) => {
    const error = isPreview ? (denialOf(policyRecordOf(row).violations) ?? null) : stepError;
    // The workflow knows only that it was stopped. The stop flag says how.
    await finalize(tx, row, stack, error?.code === "cancelled" ? stopFailure(row.stop) : error);
    const { operation, status } = row;
    service.log.info({ stack: stack.id, deployment: id, operation, status, code: error?.code }, "finished");
    return toResult(row);
  });
}

/** Writes the final status, once, with all that follows from it. The transaction holds both rows. */
export async function finalize(
  tx: Transaction,
  row: DeploymentRow,
  stack: StackRow,
  error: Failure | null,
): Promise<void> {
  if (isFinal(row.status)) return;
  const status = statusAfter(error?.code);
  const interrupted = row.steps.filter((step) => step.status === "running");
  for (const { name } of interrupted) {
    await setStep(tx.db, row, { name: name as StepName, status: status === "cancelled" ? "cancelled" : "failed" });
  }
  await closeHooks(tx.db, row, stack, status);

  const { remembersRequest, changesResources, detectsDrift, editsState } = traitsOf(row.operation);
  const diff = await finalDiffOf(tx.db, row);
  await notePartialUpdate(tx.db, row, stack, status, diff);
  if (status === "succeeded") await afterSuccess(tx, row, stack);
  // A check that could not tell has not shown the change to be bad.
  if (status === "failed" && remembersRequest && error?.code !== "check_inconclusive")
    await queueRollback(tx, row, stack);
  if (status === "succeeded" || status === "failed") {
    if (changesResources) await updateStack(tx.db, stack, { last_update: row.id });
    if (detectsDrift) await updateStack(tx.db, stack, { last_drift_check: row.id });
  }

  if (editsState && !row.applied) await deleteStates(tx.db, row.id);

  await changeStatus(tx.db, row, status, {
    changes: {
      error,
      ...errorColumnsOf(row.stack_id, status, error),
      diff,
      finished_at: Date.now(),
    },
    events: closingEvents(tx, row, status, error),
  });
  await notifyOfDeployment(tx.db, "deployment.finished", row);
  await auditEnd(tx, row, error);
  await increment(tx.db, "stackyard_deployments_total", { operation: row.operation, status });
  await wakeDependents(tx, row);
  const rolloutId = row.rollout_id;
  if (rolloutId !== null) tx.afterCommit((workflows) => workflows.wakeRollout(rolloutId));
}

/** A preview or a drift check changes nothing, so its end is recorded only if a guard ended it. */
async function auditEnd({ db }: Transaction, row: DeploymentRow, error: Failure | null): Promise<void> {
  const refusal = error && isGuardRefusal(error.code) ? error : undefined;
  if (onlyLooks(row.operation) && !refusal) return;
  const details = { status: row.status, version: row.version, changes: row.changes, code: error?.code };
  // A policy's message can quote an input.
  const shown = refusal?.code === "policy_denied" ? { code: refusal.code, message: "A policy denies it." } : refusal;
  const entry = { action: "deployment.finish", via: viaOf(row), refusal: shown, details } as const;
  await auditDeployment(db, row.actor, row, entry);
}

async function afterSuccess(tx: Transaction, row: DeploymentRow, stack: StackRow): Promise<void> {
  const { remembersRequest, clearsDrift, detectsDrift } = traitsOf(row.operation);
  const coversWholeStack = !row.options.targets;
  if (remembersRequest && coversWholeStack) await keepGoodSpec(tx, row, stack);
  // After a person's up, `onStale` may follow outputs that it has tried before.
  if (remembersRequest && row.source !== "stale" && stack.stale_tried)
    await updateStack(tx.db, stack, { stale_tried: null });
  if (clearsDrift && coversWholeStack && stack.drifted) await updateStack(tx.db, stack, { drifted: 0 });
  if (detectsDrift) await reportDrift(tx, row, stack);
}

function closingEvents(tx: Transaction, row: DeploymentRow, status: FinalStatus, error: Failure | null): EventBody[] {
  const progress: Progress = { ...row.progress, phase: status, current: null };
  if (!error) return [{ type: "progress", data: { ...progress, percent: 100 } }];
  return [
    notice(`${status}: ${error.message}`),
    ...droppedRequestNotices(tx, row),
    { type: "progress", data: progress },
  ];
}

/** Keeps track of whether the stack is left between two versions of itself. `diff` is the deployment's final one. */
async function notePartialUpdate(
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  status: FinalStatus,
  diff: ResourceDiff[] | null,
): Promise<void> {
  const { changesResources, mainStep, remembersRequest } = traitsOf(row.operation);
  const step = row.steps.find(({ name }) => name === mainStep);
  if (!changesResources || !step) return;

  const gotThrough = step.status === "succeeded";
  const hasChanged = Boolean(diff?.length) || row.possible_orphans.length > 0;
  // An `up` that has begun to apply has already given the stack its version and inputs. If it fails, the stack says so.
  // If it is cancelled, nothing else would show that the resources may not match them.
  const isAbandoned = status !== "succeeded" && status !== "failed" && Boolean(row.applied);
  if (isAbandoned || (!gotThrough && hasChanged)) {
    await updateStack(trx, stack, { partial_update: row.id });
  } else if (gotThrough && remembersRequest && !row.options.targets && stack.partial_update !== null) {
    await updateStack(trx, stack, { partial_update: null });
  }
}
