// Scheduled drift checks and their repairs. Both run on behalf of the actor who set the schedule. If the guards refuse
// one when it starts, it fails with the reason, so that the refusal is seen where users look.
import { isEqual } from "es-toolkit";
import { systemActor } from "../../model/identity/actor.js";
import { hasUnfinished, updateDeployment } from "../../store/deployments.js";
import { findStack, listUnsyncedStacks, markUnsynced, readSyncedCrons, updateStack } from "../../store/stacks.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { startScheduledChecks } from "../checks/requests.js";
import { enqueue } from "../deployments/queue.js";
import type { Service } from "../service.js";
import { transactOnStack, type Transaction } from "../transaction.js";
import { notifyOfDeployment } from "../webhooks/notifications.js";

const SCHEDULE = "drift schedule";

/** For a tick of a stack's schedule. It does nothing while an earlier check or repair is unfinished. */
export async function submitDriftCheck(service: Service, stackId: string): Promise<void> {
  const found = await findStack(service.store.db, stackId);
  if (!found) return;
  if (found.drift?.checks && found.drift_actor) await startScheduledChecks(service, found, found.drift_actor);
  await transactOnStack(service, stackId, async (tx, stack) => {
    const { drift } = stack;
    if (!drift || stack.program === null) return;
    if (await hasUnfinished(tx.db, stackId, { operations: ["detect-drift"] })) return;
    if (await hasUnfinished(tx.db, stackId, { origin: "drift" })) return;

    await enqueue(tx, stack, {
      actor: stack.drift_actor ?? systemActor(SCHEDULE),
      requestedBy: SCHEDULE,
      operation: "detect-drift",
      origin: "drift",
      options: { repairDrift: drift.repair },
    });
  });
}

/** After a drift check has succeeded: marks the stack, notifies, and queues the repair if one was asked for. */
export async function reportDrift(tx: Transaction, check: DeploymentRow, stack: StackRow): Promise<void> {
  const drift = check.drift ?? { detected: false, resources: [] };
  await updateDeployment(tx.db, check, { drift });
  await updateStack(tx.db, stack, { drifted: Number(drift.detected) });
  if (!drift.detected) return;

  const resources = drift.resources.map(({ urn, op }) => ({ urn, op }));
  await notifyOfDeployment(tx.db, "drift.detected", check, { resources });
  if (!check.options.repairDrift) return;

  const repair = await enqueue(tx, stack, {
    actor: check.actor,
    requestedBy: check.requested_by,
    operation: "up",
    origin: "drift",
    message: `Repair of the drift that ${check.id} found`,
    options: { sameProgram: true, rollbackOnFailure: false },
  });
  await updateDeployment(tx.db, check, { repair_id: repair.id });
}

/** Makes Temporal's schedules match the stacks' drift settings. */
export async function syncSchedules(service: Service): Promise<void> {
  for (const stack of await listUnsyncedStacks(service.store.db)) await syncSchedule(service, stack);
}

/** Finds the schedules that Temporal has lost, or has in another form, and leaves them to `syncSchedules`. */
export async function auditSchedules({ store, workflows }: Service): Promise<void> {
  const crons = await readSyncedCrons(store.db);
  if (crons.size === 0) return;
  for (const stackId of await workflows.findStaleSchedules(crons)) await markUnsynced(store.db, stackId);
}

export async function syncSchedule(service: Service, stack: StackRow): Promise<void> {
  await service.workflows.setDriftSchedule(stack.id, stack.drift?.cron ?? null);
  const isPresent = await transactOnStack(service, stack.id, async ({ db }, latest) => {
    // If someone else changed or synced it meanwhile, this call may have overtaken theirs, so it needs another sync.
    const unchanged = latest.drift_unsynced === stack.drift_unsynced && isEqual(latest.drift, stack.drift);
    await updateStack(db, latest, { drift_unsynced: unchanged ? 0 : latest.drift_unsynced + 1 });
    return true;
  });
  if (!isPresent) await service.workflows.setDriftSchedule(stack.id, null);
}
