// A member is one stack of a rollout.
import type { Expression, ExpressionBuilder, SelectQueryBuilder, SqlBool, Updateable } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { MemberChange, MemberStatus } from "../model/rollouts/rollout.js";
import type { MaintenanceWindow } from "../model/windows/windows.js";
import { countRows, hasRows, nonEmpty, readColumn, readPage, readValue } from "./queries.js";
import { changeOfRollout } from "./rollouts.js";
import type { Store } from "./store.js";
import type { Db, DeploymentRow, MemberRow, RolloutRow, Tables } from "./tables.js";

/** A member matches when it has each of the values that are given. */
type MemberFilter = Partial<
  Pick<MemberRow, "status" | "position" | "wave" | "deployment_id" | "error_code" | "forgiven" | "applied">
> & {
  stackIds?: string[];
};

type Condition = (eb: ExpressionBuilder<Tables, "members">) => Expression<SqlBool>;

function matching(rolloutId: string, { stackIds, ...values }: MemberFilter): Condition {
  return (eb) => {
    const hasValues = eb.and({ rollout_id: rolloutId, ...values });
    return stackIds ? hasValues.and("stack_id", "in", nonEmpty(stackIds)) : hasValues;
  };
}

function selectMembers(db: Db, rolloutId: string, filter: MemberFilter): SelectQueryBuilder<Tables, "members", object> {
  return db.selectFrom("members").where(matching(rolloutId, filter));
}

type Joined = Tables & { m: Tables["members"]; d: Tables["deployments"] };

/** Joins each member `m` to its deployment `d`, in the rollout's order. */
export function selectWithDeployments(db: Db, rolloutId: string): SelectQueryBuilder<Joined, "m" | "d", object> {
  const joined = db.selectFrom("members as m").innerJoin("deployments as d", "d.id", "m.deployment_id");
  return joined.where("m.rollout_id", "=", rolloutId).orderBy("m.position");
}

export async function updateMembers(
  db: Db,
  rolloutId: string,
  filter: MemberFilter,
  changes: Updateable<Tables["members"]>,
): Promise<void> {
  await db.updateTable("members").set(changes).where(matching(rolloutId, filter)).execute();
}

/** In the rollout's order. */
export function findMembers(db: Db, rolloutId: string, filter: MemberFilter, limit?: number): Promise<MemberRow[]> {
  const query = selectMembers(db, rolloutId, filter).selectAll().orderBy("position");
  return (limit === undefined ? query : query.limit(limit)).execute();
}

/** The IDs of the matching members' stacks, in the rollout's order. */
export function listMemberStacks(db: Db, rolloutId: string, filter: MemberFilter): Promise<string[]> {
  return readColumn(selectMembers(db, rolloutId, filter).orderBy("position"), "stack_id");
}

export function hasMember(db: Db, rolloutId: string, filter: MemberFilter): Promise<boolean> {
  return hasRows(selectMembers(db, rolloutId, filter));
}

export function countMembers(db: Db, rolloutId: string, filter: MemberFilter): Promise<number> {
  return countRows(selectMembers(db, rolloutId, filter));
}

export function countByWave(
  db: Db,
  rolloutId: string,
): Promise<{ wave: number; status: MemberStatus; count: number }[]> {
  return selectMembers(db, rolloutId, {})
    .select(["wave", "status", db.fn.countAll<number>().as("count")])
    .groupBy(["wave", "status"])
    .execute();
}

export function listMembers(db: Db, rolloutId: string, filter: MemberFilter, paging: Paging): Promise<Page<MemberRow>> {
  const rest = selectMembers(db, rolloutId, filter).where("position", ">", Number(paging.cursor ?? -1));
  return readPage(rest.selectAll().orderBy("position"), paging.limit, (row) => String(row.position));
}

export type EndedMember = Pick<MemberRow, "position" | "stack_id" | "throttled"> &
  Pick<DeploymentRow, "id" | "status" | "error" | "applied" | "checks">;

/** The members that are marked as running although their deployment has ended, each with that deployment's result. */
export function findEndedMembers(db: Db, rolloutId: string): Promise<EndedMember[]> {
  return selectWithDeployments(db, rolloutId)
    .select(["m.position", "m.stack_id", "m.throttled", "d.id", "d.status", "d.error", "d.applied", "d.checks"])
    .where("m.status", "=", "running")
    .where("d.finished_at", "is not", null)
    .execute();
}

export type WaitingRow = Pick<
  DeploymentRow,
  "id" | "n" | "stack_id" | "status" | "waits" | "operation" | "source" | "override"
>;

/** The first few deployments of running members that are queued or await approval. */
export function findWaitingDeployments(db: Db, rolloutId: string, limit: number): Promise<WaitingRow[]> {
  const running = selectWithDeployments(db, rolloutId)
    .select(["d.id", "d.n", "d.stack_id", "d.status", "d.waits", "d.operation", "d.source", "d.override"])
    .where("m.status", "=", "running");
  return running.where("d.status", "in", ["queued", "awaiting_approval"]).limit(limit).execute();
}

/** The diff and the drift of each member that succeeded, in order. It reads a few at a time, since diffs can be large. */
export async function* readMemberDiffs(
  db: Db,
  rolloutId: string,
): AsyncGenerator<Pick<DeploymentRow, "stack_id" | "diff" | "drift" | "hooks">> {
  let after = -1;
  while (true) {
    const rows = await selectWithDeployments(db, rolloutId)
      .select(["m.position", "m.stack_id", "d.diff", "d.drift", "d.hooks"])
      .where("m.status", "=", "succeeded")
      .where("m.position", ">", after)
      .limit(200)
      .execute();
    const last = rows.at(-1);
    if (!last) return;
    yield* rows;
    after = last.position;
  }
}

/** For each member that is not skipped, the outputs that its preview would change. Null unless that has succeeded. */
export function listOutputForecasts(
  db: Db,
  rolloutId: string,
): Promise<Pick<DeploymentRow, "stack_id" | "output_changes">[]> {
  return db
    .selectFrom("members as m")
    .leftJoin("deployments as d", (join) => join.onRef("d.id", "=", "m.deployment_id").on("m.status", "=", "succeeded"))
    .select(["m.stack_id", "d.output_changes"])
    .where("m.rollout_id", "=", rolloutId)
    .where("m.status", "!=", "skipped")
    .execute();
}

/** The first of the pending members that wait for no window and no rate limit at `now`. */
export function findDueMembers(db: Db, rolloutId: string, now: number, limit: number): Promise<MemberRow[]> {
  const pending = selectMembers(db, rolloutId, { status: "pending" }).selectAll();
  const due = pending
    .where((eb) => eb("not_before", "is", null).or("not_before", "<=", now))
    .where((eb) => eb("throttled_until", "is", null).or("throttled_until", "<=", now));
  return due.orderBy("position").limit(limit).execute();
}

/** The pending members that wait for a window, the soonest first. */
export function findDeferredMembers(db: Db, rolloutId: string, now: number, limit: number): Promise<MemberRow[]> {
  const pending = selectMembers(db, rolloutId, { status: "pending" }).selectAll();
  return pending.where("not_before", ">", now).orderBy("not_before").orderBy("position").limit(limit).execute();
}

/** The members that wait for another try, since a provider has throttled them. */
function selectThrottled(db: Db, rolloutId: string, now: number): SelectQueryBuilder<Tables, "members", object> {
  return selectMembers(db, rolloutId, { status: "pending" }).where("throttled_until", ">", now);
}

export function countThrottled(db: Db, rolloutId: string, now: number): Promise<number> {
  return countRows(selectThrottled(db, rolloutId, now));
}

type Throttled = Pick<MemberRow, "stack_id" | "throttled"> & { throttled_until: number };

/** The soonest first. */
export function findThrottled(db: Db, rolloutId: string, now: number, limit: number): Promise<Throttled[]> {
  const query = selectThrottled(db, rolloutId, now).select(["stack_id", "throttled", "throttled_until"]);
  return query.$narrowType<{ throttled_until: number }>().orderBy("throttled_until").limit(limit).execute();
}

/** After a stack's window has changed, makes the rollouts that deferred it check again. Returns their IDs. */
export async function clearDeferrals(db: Db, stackId: string): Promise<string[]> {
  const pending = db.updateTable("members").where("stack_id", "=", stackId).where("status", "=", "pending");
  const rows = await pending
    .where("not_before", "is not", null)
    .set({ not_before: null })
    .returning("rollout_id")
    .execute();
  return rows.map((row) => row.rollout_id);
}

export type ListMember = Pick<MemberRow, "rollout_id" | "stack_id" | "project" | "deployment_id">;

/**
 * The unfinished members of rollouts that apply a list of tenants. They are the only members with their own `change`.
 */
export function listOpenListMembers(db: Db): Promise<ListMember[]> {
  const open = db.selectFrom("members").where("status", "in", ["pending", "running"]).where("change", "is not", null);
  return open.select(["rollout_id", "stack_id", "project", "deployment_id"]).execute();
}

/** What policies have said of each member's deployment, in order. */
export function readMemberPolicies(db: Db, rolloutId: string): Promise<Pick<DeploymentRow, "stack_id" | "policy">[]> {
  return selectWithDeployments(db, rolloutId)
    .select(["d.stack_id", "d.policy"])
    .where("d.policy", "is not", null)
    .execute();
}

/** Makes pending members wait until their window opens. It skips a stack whose window has changed since it was read. */
export async function deferMembers(
  db: Db,
  rolloutId: string,
  stackIds: string[],
  window: MaintenanceWindow,
  until: number,
): Promise<void> {
  const unchanged = db
    .selectFrom("stacks")
    .select("id")
    .where("id", "in", stackIds)
    .where("maintenance_window", "=", window);
  const pending = db.updateTable("members").where("status", "=", "pending").where("stack_id", "in", unchanged);
  await pending.where("rollout_id", "=", rolloutId).set({ not_before: until }).execute();
}

export function listMemberStatuses(
  db: Db,
  rolloutId: string,
): Promise<Pick<MemberRow, "stack_id" | "wave" | "status">[]> {
  return selectMembers(db, rolloutId, {}).select(["stack_id", "wave", "status"]).orderBy("position").execute();
}

/** The ID of a rollout in which the stack is pending or running. */
export function findOpenRolloutOf(db: Db, stackId: string): Promise<string | undefined> {
  const open = db.selectFrom("members").where("stack_id", "=", stackId).where("status", "in", ["pending", "running"]);
  return readValue(open, "rollout_id");
}

/** What the member's deployment asks for, besides the rollout's version. */
export function changeOfMember(store: Store, rollout: RolloutRow, member: MemberRow): MemberChange {
  return store.keys.open<MemberChange>(member.change, member.stack_id) ?? changeOfRollout(store, rollout);
}
