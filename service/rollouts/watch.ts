// A rollout measures the checks of the stacks that it has deployed: through a soak, while a wave awaits approval, and
// once more before it goes on. Each result is written while the rollout is locked, so none can race with an approval.
import type { CheckState, Trigger } from "../../model/checks/measurement.js";
import { dueTimeOf, failureOf } from "../../model/checks/rules.js";
import type { RolloutWait } from "../../model/deployments/plan.js";
import type { RolloutStatus } from "../../model/rollouts/rollout.js";
import { isOver } from "../../model/rollouts/rules.js";
import { resumedSoakEnd, type Watch } from "../../model/rollouts/soak.js";
import { getDeployment } from "../../store/deployments.js";
import { findMembers, hasMember, updateMembers } from "../../store/members.js";
import { updateRollout } from "../../store/rollouts.js";
import type { Db, DeploymentRow, RolloutRow } from "../../store/tables.js";
import { bringChecksForward, hasUnconfirmedMember, listDuePools, readNextDue } from "../../store/watched-members.js";
import type { Service } from "../service.js";
import { transactOnRollout, type Transaction } from "../transaction.js";
import { skipDependents, watchColumnsOf } from "./members.js";
import { changeRolloutStatus } from "./status.js";

/** The shortest sleep between two batches, so that a large fleet's measurements are taken together. */
const SHORTEST_SLEEP_MS = 500;
/** How soon a stack that is being changed is looked at again. */
const POSTPONE_MS = 5000;

/** Whether a rollout in this status is at work or waits for its next wave, and so acts on a measurement. */
export function heedsChecks(status: RolloutStatus): boolean {
  return status === "running" || status === "soaking" || status === "awaiting_approval";
}

export async function readWatch(
  db: Db,
  { id, checks_since: since, watched_at: watchedAt }: RolloutRow,
): Promise<Watch> {
  const isUnconfirmed = since !== null && (await hasUnconfirmedMember(db, id, since));
  return { nextDueAt: await readNextDue(db, id), watchedAt, isUnconfirmed };
}

/** Keeps the rollout from going past its wave until every check has passed a measurement that began at `time` or later. */
export async function demandPassSince(trx: Db, rollout: RolloutRow, time: number): Promise<void> {
  await updateRollout(trx, rollout, { checks_since: time, watched_at: Date.now() });
  await bringChecksForward(trx, rollout.id, time);
}

/** For a rollout that goes on after a stop, during which nothing was measured. */
export async function resumeWatch(trx: Db, rollout: RolloutRow): Promise<void> {
  const { id, plan, soak_until: soakUntil, watched_at: watchedAt } = rollout;
  const now = Date.now();
  const [next] = await findMembers(trx, id, { status: "pending" }, 1);
  const isWatching = (await readNextDue(trx, id)) !== null;
  // A stack that is deployed again has had none of the soak.
  if (next && next.wave <= rollout.open_wave) await updateRollout(trx, rollout, { soak_until: null });
  else if (isWatching && soakUntil !== null && watchedAt !== null) {
    await updateRollout(trx, rollout, { soak_until: resumedSoakEnd(plan, soakUntil, watchedAt, now) });
  }
  await demandPassSince(trx, rollout, now);
}

/** Adds the measurements that are due to what the rollout's workflow waits for. */
export async function withMeasurements(db: Db, rollout: RolloutRow, wait: RolloutWait): Promise<RolloutWait> {
  const { id, status } = rollout;
  if (!heedsChecks(status)) return wait;
  if (status === "running" && (rollout.checks_since === null || (await hasMember(db, id, { status: "running" })))) {
    return wait;
  }
  const nextDueAt = await readNextDue(db, id);
  if (nextDueAt === null) return wait;
  const now = Date.now();
  if (nextDueAt <= now) return { sleepMs: 0, measureIn: await listDuePools(db, id, now) };
  // Every check is due by the end of a soak, so that needs no timer of its own.
  const otherSleepMs = status === "running" && wait ? wait.sleepMs : Infinity;
  return { sleepMs: Math.min(otherSleepMs, Math.max(SHORTEST_SLEEP_MS, nextDueAt - now)) };
}

/** Acts on the new state of one check of a member's deployment. The transaction holds the rollout. */
export async function noteMeasurement(
  tx: Transaction,
  rollout: RolloutRow,
  row: DeploymentRow,
  state: CheckState,
  trigger: Trigger,
): Promise<void> {
  const { db } = tx;
  const member = { status: "succeeded", deployment_id: row.id } as const;
  if (isOver(rollout.status) || rollout.rollback_of !== null || !(await hasMember(db, rollout.id, member))) return;
  if (trigger === "rollout" && heedsChecks(rollout.status))
    await updateRollout(db, rollout, { watched_at: Date.now() });
  else tx.afterCommit((workflows) => workflows.wakeRollout(rollout.id));

  const { code, message } = failureOf(state);
  if (state.status === "failed") {
    await updateMembers(db, rollout.id, member, {
      status: "failed",
      error_code: code,
      error: message,
      check_due_at: null,
    });
    await skipDependents(db, rollout, [row.stack_id]);
    const hasWorkLeft =
      (await hasMember(db, rollout.id, { status: "pending" })) ||
      (await hasMember(db, rollout.id, { status: "running" }));
    // A paused rollout stays paused, or a resume that was meant for the pause would accept this failure unseen.
    return stop(tx, rollout, hasWorkLeft ? "halted" : "failed", `the check "${state.name}" failed on a deployed stack`);
  }
  await updateMembers(db, rollout.id, member, watchColumnsOf(rollout, row.checks));
  if (state.status === "inconclusive") await stop(tx, rollout, "paused", `the check "${state.name}" is inconclusive`);
}

async function stop(tx: Transaction, rollout: RolloutRow, status: RolloutStatus, reason: string): Promise<void> {
  if (!heedsChecks(rollout.status)) return;
  await changeRolloutStatus(tx.db, rollout, status, { reason });
  tx.afterCommit((workflows) => workflows.wakeRollout(rollout.id));
}

/** The names of the checks of a member's deployment that are due now. */
export function dueChecksOf(rollout: RolloutRow, row: DeploymentRow): string[] {
  const due = (row.checks ?? []).filter((state) => dueTimeOf(state, rollout.checks_since) <= Date.now());
  return due.map(({ name }) => name);
}

/** For a member that was due, and was not measured: none of its checks was due after all, or its stack has moved on. */
export function passOver(
  service: Service,
  rolloutId: string,
  deploymentId: string,
  standing: "current" | "changing" | "superseded",
): Promise<void> {
  return transactOnRollout(service, rolloutId, async (tx, rollout) => {
    const { checks } = await getDeployment(tx.db, deploymentId);
    const columns = {
      current: watchColumnsOf(rollout, checks),
      changing: { check_due_at: Date.now() + POSTPONE_MS },
      superseded: { check_due_at: null },
    };
    await updateMembers(tx.db, rolloutId, { status: "succeeded", deployment_id: deploymentId }, columns[standing]);
    if ((await readNextDue(tx.db, rolloutId)) !== null) return;
    await stop(tx, rollout, "paused", "its stacks have been changed by other work, so none is left to check");
  });
}

/** For a pool in which no worker has taken up the measurements that are due. */
export function pauseForPool(service: Service, id: string, pool: string): Promise<void> {
  const reason = `no worker of the pool "${pool}" ran the checks`;
  return transactOnRollout(service, id, (tx, rollout) => stop(tx, rollout, "paused", reason));
}
