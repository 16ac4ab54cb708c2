import type { Failure, Progress, ResourceDiff, Step } from "../model/deployment.js";
import type { ErrorCode } from "../model/errors.js";
import type { StepName } from "../model/plan.js";
import type { Intent, Options, Spec } from "../model/spec.js";
import { isFinal, statusAfter, type Stop } from "../model/status.js";
import { appendEvents, notice } from "./events.js";
import { notifyOf } from "./outbox.js";
import { enqueue, heldByOrphans } from "./queue.js";
import { updateDeployment, updateStack, withDeployment } from "./rows.js";
import { setStep } from "./steps.js";
import type { Store } from "./store.js";
import { tally } from "./tallies.js";
import { fromJson, type Db, type DeploymentRow, type StackRow } from "./tables.js";

export const failure = (code: ErrorCode, message: string): Failure => ({ code, message, resources: [] });

export function stopFailure(stop: Stop | null): Failure {
  return stop === "terminated"
    ? failure("terminated", "Its workflow was terminated in Temporal.")
    : failure("cancelled", stop === "force" ? "Cancelled by force." : "Cancelled on request.");
}

/** Writes the final status, once, with all that follows from it. The caller's transaction holds both rows. */
export async function finalize(
  store: Store,
  row: DeploymentRow,
  stack: StackRow,
  error: Failure | null,
): Promise<void> {
  if (isFinal(row.status)) return;
  const { db: trx } = store;
  const status = statusAfter(error?.code);
  for (const step of fromJson<Step[]>(row.steps).filter((step) => step.status === "running")) {
    await setStep(trx, row, { name: step.name as StepName, status: status === "cancelled" ? status : "failed" });
  }
  await updateDeployment(trx, row, { status, error: error && JSON.stringify(error), finished_at: Date.now() });

  if (row.operation === "up" && !error) await keepAsGood(trx, row, stack);
  if (row.operation === "up" && status === "failed") await queueRollback(store, row, stack);
  if (row.operation === "detect-drift" && !error) await reportDrift(store, row, stack);

  const progress = {
    ...fromJson<Progress>(row.progress),
    phase: status,
    current: null,
    ...(!error && { percent: 100 }),
  };
  await appendEvents(trx, row, [
    ...(error ? [notice(`${status}: ${error.message}`)] : []),
    { type: "progress", data: progress },
    { type: "status", data: { status } },
  ]);
  await notifyOf(trx, "deployment.finished", row);
  await tally(trx, [`stackyard_deployments_total{operation="${row.operation}",status="${status}"}`, 1]);
}

/** A deployment that has not started ends here and now. A running one is ended by its workflow. */
export function requestStop(store: Store, id: string, stop: Stop): Promise<DeploymentRow> {
  return withDeployment(store.db, id, async (trx, row, stack) => {
    if (isFinal(row.status) || (row.stop && (stop !== "force" || row.stop === "force"))) return row;
    await updateDeployment(trx, row, { stop });
    if (row.status === "queued") await finalize({ ...store, db: trx }, row, stack, stopFailure(stop));
    else
      await appendEvents(trx, row, [
        notice(stop === "force" ? "killing the engine" : "stopping; steps in flight finish first"),
      ]);
    return row;
  });
}

async function keepAsGood(trx: Db, row: DeploymentRow, stack: StackRow): Promise<void> {
  const whole = !fromJson<Options>(row.options).targets;
  await updateStack(trx, stack, { good_spec: row.spec, ...(whole && { guarded: 0, drifted: 0 }) });
}

async function queueRollback({ db: trx, keys }: Store, row: DeploymentRow, stack: StackRow): Promise<void> {
  const { rollbackOnFailure, allowDeletes, health, timeoutSeconds } = fromJson<Options>(row.options);
  const wanted = (rollbackOnFailure ?? Boolean(stack.rollback_on_failure)) && row.source !== "rollback";
  if (!wanted || !row.applied || (await heldByOrphans(trx, stack))) return;
  const restore = keys.open<Spec>(stack.good_spec, stack.id);
  if (!restore) return appendEvents(trx, row, [notice("no rollback: the stack has had no successful up")]);
  const rollback = await enqueue(trx, stack, {
    operation: "up",
    source: "rollback",
    requested_by: row.requested_by,
    message: `Rollback of ${row.id}`,
    program: restore.program,
    options: { allowDeletes, health, timeoutSeconds },
    intent: keys.seal({ changes: [], restore } satisfies Intent, stack.id),
  });
  await updateDeployment(trx, row, { rollback_id: rollback.id });
}

async function reportDrift({ db: trx, keys }: Store, row: DeploymentRow, stack: StackRow): Promise<void> {
  const drift = fromJson<{ detected: boolean; resources: ResourceDiff[] }>(row.drift) ?? {
    detected: false,
    resources: [],
  };
  await updateDeployment(trx, row, { drift: JSON.stringify(drift) });
  await updateStack(trx, stack, { drifted: Number(drift.detected) });
  if (!drift.detected) return;
  await notifyOf(trx, "drift.detected", row, { resources: drift.resources.map(({ urn, op }) => ({ urn, op })) });
  if (!fromJson<Options>(row.options).repairDrift) return;
  const repair = await enqueue(trx, stack, {
    operation: "up",
    source: "drift",
    requested_by: row.requested_by,
    message: `Repair of the drift that ${row.id} found`,
    program: stack.program,
    options: { sameProgram: true, rollbackOnFailure: false },
    intent: keys.seal({ changes: [] } satisfies Intent, stack.id),
  });
  await updateDeployment(trx, row, { repair_id: repair.id });
}
