import { sortBy } from "es-toolkit";
import type { CheckStatus, Measurement, MeasurementFilter, RolloutCheck } from "../../model/checks/measurement.js";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId } from "../../model/names.js";
import type { MeasurementRow } from "../../store/check-tables.js";
import { listMeasurements } from "../../store/measurements.js";
import { toTime } from "../../store/tables.js";
import { readMemberChecks } from "../../store/watched-members.js";
import { authorizeStack, getVisibleDeployment, getVisibleRollout } from "../identity/access.js";
import type { Service } from "../service.js";

const TROUBLES_SHOWN = 10;
const worstFirst: CheckStatus[] = ["failed", "inconclusive", "retrying"];

/** The measurements of a deployment, a rollout or a stack. */
export async function findMeasurements(
  { store: { db } }: Service,
  actor: Actor,
  scope: { deployment_id: string } | { rollout_id: string } | { stack_id: string },
  query: MeasurementFilter & Paging,
): Promise<Page<Measurement>> {
  if ("deployment_id" in scope) await getVisibleDeployment(db, actor, scope.deployment_id);
  else if ("rollout_id" in scope) await getVisibleRollout(db, actor, scope.rollout_id);
  else await authorizeStack(db, actor, "read", scope.stack_id);
  const { items, next } = await listMeasurements(db, scope, query);
  return { items: items.map(toMeasurement), next };
}

function toMeasurement(row: MeasurementRow): Measurement {
  return {
    id: row.n,
    ...parseStackId(row.stack_id),
    deploymentId: row.deployment_id,
    check: row.name,
    kind: row.kind,
    trigger: row.asked_by,
    outcome: row.outcome,
    value: row.value,
    min: row.min_value,
    max: row.max_value,
    sent: row.sent,
    message: row.message,
    startedAt: toTime(row.started_at),
    finishedAt: toTime(row.finished_at),
  };
}

/** How each check stands on the stacks that the rollout has deployed. */
export async function readRolloutChecks({ store }: Service, actor: Actor, id: string): Promise<Page<RolloutCheck>> {
  await getVisibleRollout(store.db, actor, id);
  const summaries = new Map<string, RolloutCheck>();
  for (const { id: deploymentId, stack_id: stackId, checks } of await readMemberChecks(store.db, id)) {
    for (const state of checks ?? []) {
      const { name, kind, status } = state;
      const counts = { pending: 0, retrying: 0, passed: 0, failed: 0, inconclusive: 0 };
      const summary = summaries.get(name) ?? { name, kind, counts, troubles: [] };
      summary.counts[status] += 1;
      if (worstFirst.includes(status)) summary.troubles.push({ ...state, ...parseStackId(stackId), deploymentId });
      summaries.set(name, summary);
    }
  }
  const items = [...summaries.values()].map((summary) => {
    const troubles = sortBy(summary.troubles, [({ status }) => worstFirst.indexOf(status)]);
    return { ...summary, troubles: troubles.slice(0, TROUBLES_SHOWN) };
  });
  return { items, next: null };
}
