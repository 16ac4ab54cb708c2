// The audit log. The store's own triggers keep it append-only: see migrations/format-5.ts.
import { sql, type Insertable } from "kysely";
import { auditActions, type AuditFilter } from "../model/audit/audit.js";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { Reach } from "../model/identity/grants.js";
import type { AuditRow } from "./identity-tables.js";
import { hasRows, nonEmpty, readNewestFirst } from "./queries.js";
import { inReach } from "./reach.js";
import type { Db, Tables } from "./tables.js";

const DELETED_AT_ONCE = 2000;

export function insertAuditRow(db: Db, values: Insertable<Tables["audit"]>): Promise<AuditRow> {
  return db.insertInto("audit").values(values).returningAll().executeTakeFirstOrThrow();
}

/** Newest first. */
export function listAuditRows(db: Db, filter: AuditFilter & { reach: Reach }, paging: Paging): Promise<Page<AuditRow>> {
  const { actor, action, target, project, outcome, since, until } = filter;
  let query = db.selectFrom("audit").selectAll().where(inReach(filter.reach, "audit"));
  if (actor !== undefined) {
    query = query.where((eb) => eb("actor_name", "=", actor).or("owner_name", "=", actor).or("token_id", "=", actor));
  }
  if (action !== undefined) {
    const meant = auditActions.filter((known) => known === action || known.startsWith(`${action}.`));
    query = query.where("action", "in", nonEmpty(meant));
  }
  if (target !== undefined) {
    const meant = sql<string>`(select cast(${target} as text)
      union select id from tokens where name = ${target} union select id from people where name = ${target})`;
    query = query.where("target", "in", meant);
  }
  if (project !== undefined) query = query.where("project", "=", project);
  // The index of refusals is partial, so the planner uses it only if the value is a literal.
  if (outcome !== undefined) query = query.where("outcome", "=", sql.lit(outcome));
  if (since !== undefined) query = query.where("time", ">=", Date.parse(since));
  if (until !== undefined) query = query.where("time", "<", Date.parse(until));
  return readNewestFirst(query, paging);
}

/** The names of the tokens and the people among these targets. */
export async function readNamesOfTargets(db: Db, targets: string[]): Promise<Map<string, string>> {
  const ids = nonEmpty(targets);
  const tokens = db.selectFrom("tokens").select(["id", "name"]).where("id", "in", ids);
  const rows = await tokens.unionAll(db.selectFrom("people").select(["id", "name"]).where("id", "in", ids)).execute();
  return new Map(rows.map(({ id, name }) => [id, name]));
}

export function hasAuditRowsBefore(db: Db, time: number): Promise<boolean> {
  return hasRows(db.selectFrom("audit").where("time", "<", time));
}

export function isAuditPrunedTo(db: Db, time: number): Promise<boolean> {
  return hasRows(db.selectFrom("audit").where("prunes_before", ">=", time));
}

/**
 * Deletes a batch of entries older than `time`. The triggers allow that only after an `audit.prune` entry for that
 * time.
 */
export async function deleteAuditRowsBefore(db: Db, time: number): Promise<void> {
  const some = db.selectFrom("audit").select("n").where("time", "<", time).limit(DELETED_AT_ONCE);
  await db.deleteFrom("audit").where("n", "in", some).execute();
}
