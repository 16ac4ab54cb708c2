import type { Insertable, SelectQueryBuilder, Updateable } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { Reach } from "../model/identity/grants.js";
import { hasRows, nonEmpty, readColumn, readFromOffset, upsertRow } from "./queries.js";
import { inReach } from "./reach.js";
import type { Db, OrphanRow, Tables } from "./tables.js";

/** A second report of the same create adds to the first, and opens it again. */
export function upsertOrphan(db: Db, orphan: Insertable<Tables["orphans"]>): Promise<void> {
  const { state, outline, late_result, settlement } = orphan;
  const reopened = { state, outline, late_result, settlement, resolution: null, holds: 1 };
  return upsertRow(db, "orphans", ["stack_id", "urn", "deployment_id"], orphan, reopened);
}

export interface OrphanFilter {
  reach?: Reach;
  stackId?: string;
  projects?: string[];
}

function selectOpen(db: Db, stackId?: string): SelectQueryBuilder<Tables, "orphans", object> {
  const open = db.selectFrom("orphans").where("resolution", "is", null);
  return stackId === undefined ? open : open.where("stack_id", "=", stackId);
}

/** Oldest first. Open orphans are few, so an offset serves as the cursor. */
export function listOpenOrphans(db: Db, filter: OrphanFilter, paging: Paging): Promise<Page<OrphanRow>> {
  let query = selectOpen(db, filter.stackId).selectAll().where(inReach(filter.reach, "orphans"));
  if (filter.projects) query = query.where("project", "in", nonEmpty(filter.projects));
  return readFromOffset(query.orderBy("found_at").orderBy("stack_id").orderBy("urn"), paging);
}

/** The stack's oldest open report, of this URN if one is given. */
export function findOpenOrphan(db: Db, stackId: string, urn?: string): Promise<OrphanRow | undefined> {
  let query = selectOpen(db, stackId).selectAll();
  if (urn !== undefined) query = query.where("urn", "=", urn);
  return query.orderBy("found_at").limit(1).executeTakeFirst();
}

export function hasOpenLateResult(db: Db, stackId: string): Promise<boolean> {
  return hasRows(selectOpen(db, stackId).where("late_result", "is not", null));
}

export function closeOrphan(db: Db, row: OrphanRow, resolution: "adopted" | "dismissed", by: string): Promise<void> {
  const cleared = { state: null, outline: null, late_result: null, settlement: null };
  return updateOrphan(db, row, { ...cleared, resolution, resolved_by: by });
}

/** When each URN of the stack was last reported, whether or not that report is still open. */
export async function readLastReports(db: Db, stackId: string): Promise<Map<string, number>> {
  const ofStack = db.selectFrom("orphans").select(["urn", "found_at"]).where("stack_id", "=", stackId);
  const rows = await ofStack.orderBy("found_at").execute();
  return new Map(rows.map((row) => [row.urn, row.found_at]));
}

export function hasHoldingOrphan(db: Db, stackId: string): Promise<boolean> {
  return hasRows(selectOpen(db, stackId).where("holds", "=", 1));
}

/** The stack's open reports that Stackyard has yet to try to settle by itself. */
export function listOrphansToSettle(db: Db, stackId: string): Promise<OrphanRow[]> {
  return selectOpen(db, stackId).selectAll().where("settlement", "is not", null).execute();
}

/** The stacks with a report to settle for which no deployment has been queued yet. */
export function listStacksToSettle(db: Db): Promise<string[]> {
  return readColumn(db.selectFrom("orphans").distinct().where("settlement", "=", "due"), "stack_id");
}

export async function updateOrphan(db: Db, row: OrphanRow, changes: Updateable<Tables["orphans"]>): Promise<void> {
  const ofUrn = db.updateTable("orphans").where("stack_id", "=", row.stack_id).where("urn", "=", row.urn);
  await ofUrn.where("deployment_id", "=", row.deployment_id).set(changes).execute();
}
