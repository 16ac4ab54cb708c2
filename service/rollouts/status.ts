import { orRefusal } from "../../model/errors.js";
import { requireSomewhere } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { RolloutStatus } from "../../model/rollouts/rollout.js";
import { isOver, permissionToRollOut, rollsItselfBack } from "../../model/rollouts/rules.js";
import { updateMembers } from "../../store/members.js";
import { listActiveRollouts, updateRollout, type RolloutChanges } from "../../store/rollouts.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { actorOfRollout } from "../identity/actors.js";
import { currentRightsOf } from "../identity/rights.js";
import type { Transaction } from "../transaction.js";
import { notify } from "../webhooks/notifications.js";

/** The one place where a rollout's status changes. It clears `reason`, unless `changes` has a new one. */
export async function changeRolloutStatus(
  trx: Db,
  row: RolloutRow,
  status: RolloutStatus,
  changes: RolloutChanges = {},
): Promise<void> {
  const rollbackDue = (status === "halted" || status === "failed") && rollsItselfBack(row.plan);
  await updateRollout(trx, row, {
    reason: null,
    rollback_due: Number(rollbackDue),
    ...changes,
    status,
    finished_at: isOver(status) ? Date.now() : null,
  });
  await notifyOfRollout(trx, row);
}

export function notifyOfRollout(trx: Db, { id, status, reason, open_wave }: RolloutRow): Promise<void> {
  return notify(trx, "rollout.changed", { id, status, reason, wave: open_wave + 1 });
}

/** After a change that may let any rollout go on, or make it halt. */
export async function wakeRollouts(tx: Transaction): Promise<void> {
  for (const { id } of await listActiveRollouts(tx.db)) tx.afterCommit((workflows) => workflows.wakeRollout(id));
}

/** Cancels the rollout and skips its pending members. The deployments that it has already queued continue. */
export async function cancelRollout(
  { db }: Transaction,
  actor: Actor,
  rollout: RolloutRow,
  reason: string,
): Promise<void> {
  await updateMembers(db, rollout.id, { status: "pending" }, { status: "skipped" });
  await changeRolloutStatus(db, rollout, "cancelled", { reason });
  await audit(db, actor, { action: "rollout.cancel", target: rollout.id, details: { reason } });
}

/** Why the actor on whose behalf a rollout deploys may no longer do so. Undefined while it may. */
export async function whyRightsAreLost(db: Db, rollout: RolloutRow): Promise<string | undefined> {
  const refusal = await orRefusal(requireStillAllowed(db, rollout));
  return refusal ? `${refusal.message} A token with the rights can resume the rollout.` : undefined;
}

async function requireStillAllowed(db: Db, rollout: RolloutRow): Promise<void> {
  const actor = await currentRightsOf(db, actorOfRollout(rollout));
  const permission = rollout.plan.signup ? "signup" : permissionToRollOut(rollout.plan);
  // This runs whenever a member ends, so it checks only projects. Labels are checked when each member starts.
  for (const project of rollout.projects) requireSomewhere(actor, ["deploy", permission], project);
}
