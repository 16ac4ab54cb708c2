import { deleteChanges } from "../../store/changes.js";
import { listUnpruned, updateDeployment, withDeployment, type DeploymentChanges } from "../../store/deployments.js";
import { deleteEvents } from "../../store/events.js";
import { deleteRuns } from "../../store/runs.js";
import { deleteStates } from "../../store/states.js";
import type { Db } from "../../store/tables.js";
import { countsOf } from "./counts.js";

const pruned: DeploymentChanges = {
  pruned: 1,
  intent: null,
  spec: null,
  diff: null,
  idempotency_key: null,
  body_hash: null,
};

/**
 * Drops the events, changes, saved states and encrypted requests of a batch of deployments that ended before `time`.
 * Their summaries stay. Returns how many it pruned.
 */
export async function pruneBefore(db: Db, time: number): Promise<number> {
  const ids = await listUnpruned(db, time);
  for (const id of ids) {
    await withDeployment(db, id, async (trx, row, stack) => {
      await updateDeployment(trx, row, { ...pruned, kept_counts: countsOf(row).resources });
      await deleteEvents(trx, id);
      await deleteChanges(trx, id);
      await deleteStates(trx, id);
      // A dirty stack's runs are kept, since they show whether its lock is ours.
      if (!stack.dirty) await deleteRuns(trx, id);
    });
  }
  return ids.length;
}
