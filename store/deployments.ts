import { sql, type Insertable, type SelectQueryBuilder, type Updateable } from "kysely";
import type { Page, Paging, Progress } from "../model/deployments/deployment.js";
import type { Operation } from "../model/deployments/operations.js";
import type { Origin } from "../model/deployments/origins.js";
import type { DeploymentSearch } from "../model/deployments/search.js";
import { unfinishedStatuses, type Status, type Stop } from "../model/deployments/status.js";
import { StackyardError } from "../model/errors.js";
import type { Reach } from "../model/identity/grants.js";
import type { Options } from "../model/stacks/spec.js";
import { inTransaction, isPostgres } from "./connect.js";
import { searchable } from "./error-columns.js";
import {
  applyToRow,
  containing,
  countRows,
  hasRows,
  locking,
  nonEmpty,
  readColumn,
  readInChunks,
  readNewestFirst,
  readValue,
} from "./queries.js";
import { inReach } from "./reach.js";
import { lockStack } from "./stacks.js";
import type { Db, DeploymentRow, StackRow, Tables } from "./tables.js";

/** The status is left out, since only `updateStatus` writes it. */
export type DeploymentChanges = Omit<Updateable<Tables["deployments"]>, "status">;

export async function getDeployment(db: Db, id: string): Promise<DeploymentRow> {
  const row = await findDeployment(db, id);
  if (!row) throw new StackyardError("not_found", `There is no deployment ${id.slice(0, 100)}.`);
  return row;
}

/** Holds the row until the transaction ends. The transaction must already hold its stack. */
export function lockDeployment(trx: Db, id: string): Promise<DeploymentRow> {
  return locking(trx, trx.selectFrom("deployments").selectAll().where("id", "=", id)).executeTakeFirstOrThrow();
}

/** Runs `work` in a transaction that holds a deployment and its stack. */
export function withDeployment<T>(
  db: Db,
  id: string,
  work: (trx: Db, deployment: DeploymentRow, stack: StackRow) => Promise<T>,
): Promise<T> {
  return inTransaction(db, async (trx) => {
    const firstRead = await getDeployment(trx, id);
    const stack = await lockStack(trx, firstRead.stack_id);
    // On PostgreSQL the deployment may have changed while this waited for its stack.
    const deployment = isPostgres(trx) ? await lockDeployment(trx, id) : firstRead;
    return work(trx, deployment, stack);
  });
}

export function insertDeployment(db: Db, values: Insertable<Tables["deployments"]>): Promise<DeploymentRow> {
  return db.insertInto("deployments").values(values).returningAll().executeTakeFirstOrThrow();
}

export async function updateDeployment(db: Db, row: DeploymentRow, changes: DeploymentChanges): Promise<void> {
  await db.updateTable("deployments").set(changes).where("id", "=", row.id).execute();
  applyToRow(row, changes);
}

export function updateStatus(db: Db, row: DeploymentRow, status: Status, changes: DeploymentChanges): Promise<void> {
  const withStatus = { ...changes, status };
  return updateDeployment(db, row, withStatus);
}

function selectOfStack(db: Db, stackId: string): SelectQueryBuilder<Tables, "deployments", object> {
  return db.selectFrom("deployments").where("stack_id", "=", stackId);
}

export function findByIdempotencyKey(db: Db, stackId: string, key: string): Promise<DeploymentRow | undefined> {
  return selectOfStack(db, stackId).selectAll().where("idempotency_key", "=", key).executeTakeFirst();
}

export async function readStop(db: Db, id: string): Promise<Stop | null> {
  return (await readValue(db.selectFrom("deployments").where("id", "=", id), "stop")) ?? null;
}

export async function readProgress(db: Db, id: string): Promise<Progress> {
  const row = await db.selectFrom("deployments").select("progress").where("id", "=", id).executeTakeFirstOrThrow();
  return row.progress;
}

const briefColumns = ["id", "stack_id", "operation", "source", "options", "status", "created_at"] as const;
export type BriefRow = Pick<DeploymentRow, (typeof briefColumns)[number]>;

export function readStatuses(db: Db, ids: string[]): Promise<BriefRow[]> {
  return readInChunks(ids, (some) => db.selectFrom("deployments").select(briefColumns).where("id", "in", some));
}

/** By the stack's ID: its deployment that has started and is not over, or else its oldest queued one. */
export async function readActive(db: Db, stackIds: string[]): Promise<Map<string, BriefRow>> {
  const oldest = db
    .selectFrom("deployments")
    .select((eb) => eb.fn.min("n").as("n"))
    .where("stack_id", "in", nonEmpty(stackIds))
    .where("status", "in", unfinishedStatuses)
    .groupBy(["stack_id", "status"]);
  const rows = await db.selectFrom("deployments").select(briefColumns).where("n", "in", oldest).execute();
  const active = new Map<string, BriefRow>();
  for (const row of rows) if (row.status !== "queued" || !active.has(row.stack_id)) active.set(row.stack_id, row);
  return active;
}

interface DeploymentFilter extends Omit<DeploymentSearch, "project" | "stack"> {
  reach?: Reach;
  projects?: string[];
  stackId?: string;
}

/** Newest first. */
export function listDeployments(db: Db, filter: DeploymentFilter, paging: Paging): Promise<Page<DeploymentRow>> {
  let query = db.selectFrom("deployments").selectAll().where(inReach(filter.reach, "deployments"));
  if (filter.projects) query = query.where("project", "in", nonEmpty(filter.projects));
  if (filter.stackId) query = query.where("stack_id", "=", filter.stackId);
  if (filter.status) query = query.where("status", "=", filter.status);
  if (filter.operation) query = query.where("operation", "=", filter.operation);
  if (filter.since) {
    const since = Date.parse(filter.since);
    // With a bound on `n`, the search stops at the first of these. The `+ 0` makes the planner find it by the time.
    const first = sql<number>`(select min(n + 0) from deployments where created_at >= ${since})`;
    query = query.where("created_at", ">=", since).$if(!filter.stackId, (all) => all.where("n", ">=", first));
  }
  if (filter.until) query = query.where("created_at", "<", Date.parse(filter.until));
  // One stack has far fewer deployments than a busy actor, so the actor's index is then kept out of the plan.
  if (filter.actor) query = query.where(filter.stackId ? sql`requested_by || ''` : "requested_by", "=", filter.actor);
  if (filter.cause) query = query.where("cause", "=", filter.cause);
  if (filter.error) {
    // The first condition lets the planner use the index of the deployments that have an error.
    const hasText = sql<boolean>`error_text like ${containing(searchable(filter.error))} escape '!'`;
    query = query.where("error_text", "is not", null).where(hasText);
  }
  return readNewestFirst(query, paging);
}

const startedStatuses: Status[] = ["running", "awaiting_approval"];
const entryColumns = ["id", "n", "stack_id", "operation", "source", "waits", "override"] as const;
export type QueueEntry = Pick<DeploymentRow, (typeof entryColumns)[number]>;

/** The stack's deployment that has started and is not over. */
export function findStarted(db: Db, stackId: string): Promise<QueueEntry | undefined> {
  return selectOfStack(db, stackId).select(entryColumns).where("status", "in", startedStatuses).executeTakeFirst();
}

/** With `skipWaiting`, it leaves out the deployments that must wait for windows and freezes. */
export function findFirstQueued(
  db: Db,
  stackId: string,
  skipWaiting: boolean = false,
): Promise<QueueEntry | undefined> {
  let queued = selectOfStack(db, stackId).select(entryColumns).where("status", "=", "queued");
  if (skipWaiting) queued = queued.where("waits", "=", 0);
  return queued.orderBy("rank").orderBy("sequence").limit(1).executeTakeFirst();
}

export function countQueued(db: Db, stackId: string): Promise<number> {
  return countRows(selectOfStack(db, stackId).where("status", "=", "queued"));
}

/**
 * The number `n` of the stack's newest unfinished deployment that matches. `calledOff` lists rollouts that are about to
 * be cancelled: their deployments count only if they are already running.
 */
export async function findNewestUnfinished(
  db: Db,
  stackId: string,
  match: { operations?: Operation[]; origin?: Origin; calledOff?: string[] } = {},
): Promise<number | undefined> {
  let query = selectOfStack(db, stackId).where("status", "in", unfinishedStatuses);
  if (match.operations) query = query.where("operation", "in", match.operations);
  const { calledOff = [] } = match;
  if (calledOff.length > 0) {
    query = query.where((eb) =>
      eb.or([
        eb("rollout_id", "is", null),
        eb("rollout_id", "not in", calledOff),
        eb("status", "=", "running").and("stop", "is", null),
      ]),
    );
  }
  if (match.origin) query = query.where("source", "=", match.origin);
  const row = await query.select((eb) => eb.fn.max<number | null>("n").as("n")).executeTakeFirst();
  return row?.n ?? undefined;
}

export async function hasUnfinished(...query: Parameters<typeof findNewestUnfinished>): Promise<boolean> {
  return (await findNewestUnfinished(...query)) !== undefined;
}

export async function readSealedSpec(db: Db, n: number): Promise<string | null> {
  const row = await db.selectFrom("deployments").select("spec").where("n", "=", n).executeTakeFirstOrThrow();
  return row.spec;
}

/** The IDs of some deployments that ended before `time`, and have not been pruned. */
export function listUnpruned(db: Db, time: number): Promise<string[]> {
  const unpruned = db.selectFrom("deployments").where("pruned", "=", 0).where("finished_at", "<", time);
  return readColumn(unpruned.limit(100), "id");
}

/** The options of the stack's deployments of this operation that ended at `time` or later. */
export function readOptionsOf(db: Db, stackId: string, operation: Operation, time: number): Promise<Options[]> {
  const ofOperation = selectOfStack(db, stackId).where("operation", "=", operation);
  return readColumn(ofOperation.where("finished_at", ">=", time), "options");
}

/** The IDs of the stack's deployments that were running at `time` or started later, in the order in which they ran. */
export function listDeploymentsSince(db: Db, stackId: string, time: number): Promise<string[]> {
  const since = selectOfStack(db, stackId)
    .where("started_at", "is not", null)
    .where((eb) => eb("finished_at", "is", null).or("finished_at", ">=", time));
  return readColumn(since.orderBy("started_at"), "id");
}

export function countDeployments(db: Db, reach: Reach, status: Status): Promise<number> {
  return countRows(db.selectFrom("deployments").where("status", "=", status).where(inReach(reach, "deployments")));
}

export function listUnfinished(db: Db): Promise<Pick<DeploymentRow, "id" | "actor" | "source">[]> {
  return db
    .selectFrom("deployments")
    .select(["id", "actor", "source"])
    .where("status", "in", unfinishedStatuses)
    .orderBy("n")
    .execute();
}

export function findDeployment(db: Db, id: string): Promise<DeploymentRow | undefined> {
  return db.selectFrom("deployments").selectAll().where("id", "=", id).executeTakeFirst();
}

const laterColumns = ["id", "operation", "status", "applied", "basis", "changed", "rollout_id", "steps"] as const;
export type LaterRow = Pick<DeploymentRow, (typeof laterColumns)[number]> & { rollout_n: number | null };

/**
 * The deployments after `sequence` that have changed or ended the stack, oldest first. Drift repairs and automatic
 * rollbacks are left out, since they only restore what was there.
 */
export function listLaterWork(db: Db, stackId: string, sequence: number, ending: Operation[]): Promise<LaterRow[]> {
  const automaticRollbacks = selectOfStack(db, stackId).select("rollback_id").where("rollback_id", "is not", null);
  return db
    .selectFrom("deployments as d")
    .leftJoin("rollouts as r", "r.id", "d.rollout_id")
    .select([...laterColumns.map((column) => `d.${column}` as const), "r.n as rollout_n"])
    .where("d.stack_id", "=", stackId)
    .where("d.sequence", ">", sequence)
    .where((eb) => eb("d.applied", "=", 1).or(eb("d.operation", "in", ending).and("d.status", "=", "succeeded")))
    .where("d.source", "!=", "drift")
    .where((eb) => eb("d.source", "!=", "rollback").or("d.id", "not in", automaticRollbacks))
    .orderBy("d.sequence")
    .execute();
}

/** Whether the last deployment that touched the stack's resources is a destroy that failed or was stopped. */
export async function isPartlyDestroyed(db: Db, stackId: string): Promise<boolean> {
  const last = await selectOfStack(db, stackId)
    .select(["operation", "status"])
    .where((eb) =>
      eb.or([eb.and({ operation: "up", applied: 1 }), eb(sql<string>`steps`, "like", '%"name":"destroy"%')]),
    )
    .orderBy("sequence", "desc")
    .limit(1)
    .executeTakeFirst();
  return last?.operation === "destroy" && last.status !== "succeeded";
}

/**
 * The newest `up` that has started to apply, however it has ended. A rollback goes ahead of the queue, so it need not
 * have the highest sequence.
 */
export function findLastAppliedUp(db: Db, stackId: string): Promise<DeploymentRow | undefined> {
  const applied = selectOfStack(db, stackId).where("operation", "=", "up").where("applied", "=", 1);
  const last = applied.select("id").orderBy("started_at", "desc").orderBy("n", "desc").limit(1);
  return db.selectFrom("deployments").selectAll().where("id", "=", last).executeTakeFirst();
}

/** Whether an `up` or a destroy is running, whose hooks count too, or has stopped half-way for an approval. */
export function isBeingChanged(db: Db, stackId: string): Promise<boolean> {
  const started = selectOfStack(db, stackId).where("status", "in", startedStatuses);
  const updates = started.where("operation", "in", ["up", "destroy"]);
  return hasRows(updates.where((eb) => eb("status", "=", "running").or("applied", "=", 1)));
}
