// A rollout watches each member that has succeeded and has checks: it measures them again between its waves.
import type { SelectQueryBuilder } from "kysely";
import { selectWithDeployments } from "./members.js";
import { hasRows, readColumn, readValue } from "./queries.js";
import type { Db, DeploymentRow, Tables } from "./tables.js";

function selectWatched(db: Db, rolloutId: string): SelectQueryBuilder<Tables, "members", object> {
  return db.selectFrom("members").where("rollout_id", "=", rolloutId).where("check_due_at", "is not", null);
}

/** When the next measurement is due. Null if the rollout watches no member. */
export async function readNextDue(db: Db, rolloutId: string): Promise<number | null> {
  return (await readValue(selectWatched(db, rolloutId).orderBy("check_due_at"), "check_due_at")) ?? null;
}

/** Whether a watched member has a check that has not passed since `time`. */
export function hasUnconfirmedMember(db: Db, rolloutId: string, time: number): Promise<boolean> {
  return hasRows(selectWatched(db, rolloutId).where("checks_passed_at", "<", time));
}

/** Makes every watched member due at `time`, unless it is due sooner. */
export async function bringChecksForward(db: Db, rolloutId: string, time: number): Promise<void> {
  const later = db.updateTable("members").where("rollout_id", "=", rolloutId).where("check_due_at", ">", time);
  await later.set({ check_due_at: time }).execute();
}

function selectDue(db: Db, rolloutId: string, now: number): SelectQueryBuilder<Tables, "members" | "stacks", object> {
  const due = selectWatched(db, rolloutId).where("check_due_at", "<=", now);
  return due.innerJoin("stacks", "stacks.id", "members.stack_id");
}

export function listDuePools(db: Db, rolloutId: string, now: number): Promise<string[]> {
  return readColumn(selectDue(db, rolloutId, now).distinct(), "pool");
}

/** The deployments of the pool's members that are due, the longest overdue first. */
export function listDueDeployments(db: Db, rolloutId: string, pool: string, limit: number): Promise<string[]> {
  const due = selectDue(db, rolloutId, Date.now()).where("pool", "=", pool);
  return readColumn(due.orderBy("check_due_at").limit(limit), "deployment_id");
}

/** The checks of each member's deployment, in the rollout's order. */
export function readMemberChecks(
  db: Db,
  rolloutId: string,
): Promise<Pick<DeploymentRow, "id" | "stack_id" | "checks">[]> {
  const checked = selectWithDeployments(db, rolloutId).where("d.checks", "is not", null);
  return checked.select(["d.id", "d.stack_id", "d.checks"]).execute();
}
