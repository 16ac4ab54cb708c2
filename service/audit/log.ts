// Reading the audit log, and keeping it to its retention time.

import type { AuditEntry, AuditFilter } from "../../model/audit/audit.js";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { stackFilterFor } from "../../model/identity/access.js";
import { systemActor, type Actor } from "../../model/identity/actor.js";
import { DAY_MS } from "../../model/limits.js";
import { deleteAuditRowsBefore, hasAuditRowsBefore, isAuditPrunedTo, listAuditRows } from "../../store/audit.js";
import { lockPurpose } from "../../store/connect.js";
import { toTime } from "../../store/tables.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { audit, toAuditEntry } from "./record.js";
import { withTargetNames } from "./target-names.js";

/** Newest first. An administrator of some stacks sees only the entries about those. */
export async function findAuditEntries(
  service: Service,
  actor: Actor,
  query: AuditFilter & Paging,
): Promise<Page<AuditEntry>> {
  const { reach } = stackFilterFor(actor, "readAudit", query.project);
  const { items, next } = await listAuditRows(service.store.db, { ...query, reach }, query);
  return { items: await withTargetNames(service, actor, items.map(toAuditEntry)), next };
}

/**
 * Deletes a batch of entries that are past the retention time, and returns whether there were any. The cutoff is a
 * whole day, so that one `audit.prune` entry a day is enough.
 */
export async function pruneAudit(service: Service, now: number = Date.now()): Promise<boolean> {
  const cutoff = Math.floor(now / DAY_MS - service.settings.auditRetentionDays) * DAY_MS;
  if (!(await hasAuditRowsBefore(service.store.db, cutoff))) return false;
  await transact(service, async ({ db }) => {
    await lockPurpose(db, "audit");
    if (!(await isAuditPrunedTo(db, cutoff))) {
      const entry = { action: "audit.prune", details: { before: toTime(cutoff) }, prunesBefore: cutoff } as const;
      await audit(db, systemActor("retention"), entry);
    }
    await deleteAuditRowsBefore(db, cutoff);
  });
  return true;
}
