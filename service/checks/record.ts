// Every measurement is recorded here, whatever asked for it.
import { kindOf, type Check } from "../../model/checks/check.js";
import type { CheckState, Trigger } from "../../model/checks/measurement.js";
import { pendingState, stateAfter, type TimedReading } from "../../model/checks/rules.js";
import { bandOf, measure } from "../../model/deployments/progress.js";
import { parseStackId } from "../../model/names.js";
import { getDeployment, updateDeployment, withDeployment } from "../../store/deployments.js";
import { insertMeasurement, listMeasurements } from "../../store/measurements.js";
import { lockRollout } from "../../store/rollouts.js";
import type { Db, DeploymentRow } from "../../store/tables.js";
import { appendEvents, notice } from "../deployments/events.js";
import { setStep } from "../deployments/steps.js";
import { noteMeasurement } from "../rollouts/watch.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { notify } from "../webhooks/notifications.js";
import { checksOf } from "./subject.js";

/** Starts a running deployment's step of checks, unless it has been started. Returns the checks. */
export async function beginChecks(service: Service, id: string, kubernetes: boolean): Promise<Check[]> {
  const { db } = service.store;
  const started = await getDeployment(db, id);
  const all = await checksOf(service, started, kubernetes);
  const checks = all.filter((check) => started.plan?.checks || kindOf(check) === "kubernetes");
  if (started.checks) return checks;
  await withDeployment(db, id, async (trx, row) => {
    if (row.status !== "running" || row.checks) return;
    await updateDeployment(trx, row, { checks: checks.map(pendingState) });
    await setStep(trx, row, { name: "verifyHealth", status: "running" });
  });
  return checks;
}

interface NewMeasurement {
  /** The deployment whose check it is. */
  of: Pick<DeploymentRow, "id" | "rollout_id">;
  check: Check;
  trigger: Trigger;
  reading: TimedReading;
  /** It does not tell of the deployment's stack, which has moved on. So it only answers whoever asked. */
  isMoot?: boolean;
}

/** Keeps the measurement, updates the check's state, and lets the deployment's rollout act on it, all at once. */
export function recordMeasurement(service: Service, measurement: NewMeasurement): Promise<void> {
  const { of, check, trigger, reading } = measurement;
  return transact(service, async (tx) => {
    // After an up, the rollout learns the result from the deployment's end.
    const rollout = of.rollout_id === null || trigger === "up" ? undefined : await lockRollout(tx.db, of.rollout_id);
    await withDeployment(tx.db, of.id, async (trx, row) => {
      if (kindOf(check) === "kubernetes" && row.health?.objects.length === 0) return dropState(trx, row, check);
      if (trigger === "schedule") await notifyIfNew(trx, row, measurement);
      await keep(trx, row, measurement);
      // A deployment that has failed keeps the states that explain its error.
      const keepsUpToDate = row.status === (trigger === "up" ? "running" : "succeeded") && !measurement.isMoot;
      const before = row.checks?.find(({ name }) => name === check.name);
      if (!keepsUpToDate || !row.checks || !before) return;

      const state = stateAfter(before, check, reading);
      const states = row.checks.map((one) => (one === before ? state : one));
      await updateDeployment(trx, row, { checks: states });
      if (trigger === "up" && state.kind !== "kubernetes") await showProgress(trx, row, states, measurement);
      if (rollout) await noteMeasurement(tx, rollout, row, state, trigger);
    });
  });
}

/** A stack with a Kubernetes provider may have no object that a rule can rate. Then it has no such check. */
function dropState(trx: Db, row: DeploymentRow, check: Check): Promise<void> {
  return updateDeployment(trx, row, { checks: row.checks?.filter(({ name }) => name !== check.name) ?? null });
}

function keep(trx: Db, row: DeploymentRow, { check, trigger, reading }: NewMeasurement): Promise<void> {
  return insertMeasurement(trx, {
    deployment_id: row.id,
    stack_id: row.stack_id,
    rollout_id: row.rollout_id,
    name: check.name,
    kind: kindOf(check),
    asked_by: trigger,
    outcome: reading.outcome,
    value: reading.value,
    min_value: check.min,
    max_value: check.max,
    sent: reading.sent,
    message: reading.message,
    started_at: reading.startedAt,
    finished_at: reading.finishedAt,
  });
}

function showProgress(trx: Db, row: DeploymentRow, states: CheckState[], measurement: NewMeasurement): Promise<void> {
  const { check, reading } = measurement;
  const open = states.filter(({ status }) => status !== "passed");
  const counts = { done: states.length - open.length, total: states.length, current: open[0]?.name ?? null };
  const progress = measure(bandOf(row.operation, "verifyHealth"), { phase: "verifyHealth", ...counts });
  const line = notice(`check ${check.name}: ${reading.outcome}. ${reading.message}`);
  return appendEvents(trx, row, [line, { type: "progress", data: progress }]);
}

/** Nobody waits for a schedule's result, so the webhooks hear when it turns bad, and not again at each tick. */
async function notifyIfNew(trx: Db, row: DeploymentRow, { check, reading }: NewMeasurement): Promise<void> {
  const { outcome, value = null, message } = reading;
  if (outcome === "passed") return;
  const filter = { check: check.name, trigger: "schedule", limit: 1 } as const;
  const { items } = await listMeasurements(trx, { deployment_id: row.id }, filter);
  if (items[0]?.outcome === outcome) return;
  const data = { id: row.id, ...parseStackId(row.stack_id), check: check.name, outcome, value, message };
  await notify(trx, "check.failed", data);
}
