// Settles possible orphans without a person: queues the deployments that do it, and records what they find.
import { systemActor } from "../../model/identity/actor.js";
import type { Options } from "../../model/stacks/spec.js";
import { findStarted, getDeployment, updateDeployment, withDeployment } from "../../store/deployments.js";
import { closeOrphan, listOrphansToSettle, listStacksToSettle, updateOrphan } from "../../store/orphans.js";
import type { OrphanRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { appendEvents, notice } from "../deployments/events.js";
import { enqueue, rememberedSpec } from "../deployments/queue.js";
import type { Service } from "../service.js";
import { transactOnStack } from "../transaction.js";

const SETTLER = "orphan check";

/**
 * Queues a `settle` for each stack with unsettled reports: its deployment ended without settling them, or a create's
 * result came late.
 */
export async function queueSettlements(service: Service): Promise<void> {
  for (const stackId of await listStacksToSettle(service.store.db)) {
    await transactOnStack(service, stackId, async (tx, stack) => {
      if (await findStarted(tx.db, stackId)) return;
      const due = (await listOrphansToSettle(tx.db, stackId)).filter(({ settlement }) => settlement === "due");
      for (const orphan of due) await updateOrphan(tx.db, orphan, { settlement: "queued" });
      if (due.length === 0 || !stack.listed) return;
      const spec = rememberedSpec(tx, stack);
      await enqueue(tx, stack, { actor: systemActor(SETTLER), operation: "settle", origin: "recovery", spec });
    });
  }
}

/** Call this before the orphans are written into the state, and with none once they have been dealt with. */
export function recordSettling({ store }: Service, id: string, settling: Options["settling"]): Promise<void> {
  return withDeployment(store.db, id, (trx, row) =>
    updateDeployment(trx, row, { options: { ...row.options, settling } }),
  );
}

/** `unknown` leaves the report to a person. */
export type Finding = "exists" | "missing" | "harmless" | "unknown";

const findingNotices: Record<Finding, string> = {
  exists: "it exists, and is in the stack's state now",
  missing: "its provider does not find it, so it was never made",
  harmless: "sending it again makes nothing twice",
  unknown: "its provider could not say whether it exists",
};

export function recordFinding({ store }: Service, id: string, orphan: OrphanRow, finding: Finding): Promise<void> {
  return withDeployment(store.db, id, async (trx, row) => {
    await appendEvents(trx, row, [notice(`the create of ${orphan.urn} was cut off: ${findingNotices[finding]}`)]);
    if (finding === "unknown") return updateOrphan(trx, orphan, { settlement: null });

    await closeOrphan(trx, orphan, finding === "exists" ? "adopted" : "dismissed", SETTLER);
    const action = finding === "exists" ? "orphan.adopt" : "orphan.dismiss";
    await audit(trx, systemActor(SETTLER), { action, stackId: row.stack_id, details: { urn: orphan.urn } });
    // A deployment lists only what may still exist outside the state.
    const cutOff = orphan.deployment_id === id ? row : await getDeployment(trx, orphan.deployment_id);
    const left = cutOff.possible_orphans.filter(({ urn }) => urn !== orphan.urn);
    await updateDeployment(trx, cutOff, { possible_orphans: left });
  });
}
