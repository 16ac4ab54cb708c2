import type { Spec } from "../../model/stacks/spec.js";
import { updateDeployment } from "../../store/deployments.js";
import { settingsOf } from "../../store/stacks.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { appendEvents, notice } from "../deployments/events.js";
import { enqueue, isHeldByOrphans } from "../deployments/queue.js";
import type { Transaction } from "../transaction.js";

/**
 * After an `up` that failed part-way, queues another with the spec of the last one that succeeded, if that was asked
 * for. It runs on behalf of the same actor, so the guards refuse it if that actor may not use the earlier profiles.
 */
export async function queueRollback(tx: Transaction, failed: DeploymentRow, stack: StackRow): Promise<void> {
  const { rollbackOnFailure, allowDeletes, health, checks, timeoutSeconds, signup } = failed.options;
  const wanted = rollbackOnFailure ?? settingsOf(stack).rollbackOnFailure;
  if (!wanted || !failed.applied || failed.source === "rollback") return;
  if (await isHeldByOrphans(tx.db, stack)) return;
  const restore = tx.keys.open<Spec>(stack.good_spec, stack.id);
  if (!restore) return appendEvents(tx.db, failed, [notice("no rollback: the stack has had no successful update")]);

  const rollback = await enqueue(tx, stack, {
    actor: failed.actor,
    requestedBy: failed.requested_by,
    operation: "up",
    origin: "rollback",
    message: `After #${failed.sequence} failed`,
    options: { allowDeletes, health, checks, timeoutSeconds, signup },
    intent: { changes: [], restore },
    spec: restore,
  });
  await updateDeployment(tx.db, failed, { rollback_id: rollback.id });
}
