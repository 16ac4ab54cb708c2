// The failed deployments that are their stacks' last updates.
import { uniq } from "es-toolkit";
import { sql, type RawBuilder, type SelectQueryBuilder } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { Reach } from "../model/identity/grants.js";
import { causeColumn } from "./error-columns.js";
import { readFromOffset, readInChunks } from "./queries.js";
import { inReach } from "./reach.js";
import { selectStacks, type StackFilter } from "./stack-lists.js";
import type { Db, DeploymentRow, Tables } from "./tables.js";

type WithDeployment = Tables & { d: Tables["deployments"] };

function selectFailed(db: Db, filter: StackFilter): SelectQueryBuilder<WithDeployment, "d", object> {
  return db
    .selectFrom("deployments as d")
    .where("d.id", "in", selectStacks(db, filter).select("last_update"))
    .where("d.status", "=", "failed");
}

interface CauseRow {
  cause: string;
  count: number;
  destroys: number;
  since: number;
  latest: number;
  /** The ID of one of the deployments. */
  example: string;
}

/** The largest group first. */
export function listCauses(db: Db, filter: StackFilter, paging: Paging): Promise<Page<CauseRow>> {
  const groups = selectFailed(db, filter)
    .select([
      causeColumn().as("cause"),
      sql<number>`count(*)`.as("count"),
      sql<number>`count(*) filter (where d.operation = 'destroy')`.as("destroys"),
      sql<number>`min(d.finished_at)`.as("since"),
      sql<number>`max(d.finished_at)`.as("latest"),
      sql<string>`min(d.id)`.as("example"),
    ])
    .groupBy(causeColumn());
  return readFromOffset(groups.orderBy("count", "desc").orderBy("since").orderBy("cause"), paging);
}

const failureColumns = ["id", "stack_id", "operation", "cause", "error", "finished_at"] as const;
export type FailureRow = Pick<DeploymentRow, (typeof failureColumns)[number]>;

/** Those of the deployments that have failed, by ID. */
export async function readFailures(db: Db, ids: string[]): Promise<Map<string, FailureRow>> {
  const query = db.selectFrom("deployments").select([...failureColumns, "status"]);
  const rows = await readInChunks(ids, (some) => query.where("id", "in", some));
  return new Map(rows.filter((row) => row.status === "failed").map((row) => [row.id, row]));
}

/**
 * The ID of an up or a destroy that was requested after the deployment `d`, and may still act or has acted. The
 * deployments of the given rollout are left out, and so are their automatic rollbacks.
 */
function laterUpdate(rolloutId: string = ""): RawBuilder<string | null> {
  const ofRollout = sql`from deployments own where own.stack_id = d.stack_id and own.rollout_id = ${rolloutId}`;
  return sql<string | null>`(
    select later.id from deployments later
    where later.stack_id = d.stack_id and later.n > d.n and later.operation in ('up', 'destroy')
      and later.status not in ('skipped', 'rejected')
      and (later.status != 'cancelled' or later.applied = 1 or later.steps like '%"name":"destroy"%')
      and not exists (select 1 ${ofRollout} and later.id in (own.id, own.rollback_id))
    order by later.n desc limit 1)`;
}

export async function findLaterUpdate(db: Db, id: string, rolloutId: string): Promise<string | null> {
  const query = db.selectFrom("deployments as d").select(laterUpdate(rolloutId).as("later")).where("d.id", "=", id);
  return (await query.executeTakeFirstOrThrow()).later;
}

const retriableColumns = [
  "id",
  "stack_id",
  "operation",
  "sequence",
  "stack_identity",
  "basis",
  "applied",
  "started_at",
  "pruned",
] as const;
export type RetriableRow = Pick<DeploymentRow, (typeof retriableColumns)[number]> & {
  later_update: string | null;
  /** A rollout that is going to send its request again: as a retry, or since a provider has throttled it. */
  retried_by: string | null;
};

/** By stack. */
export function listRetriable(db: Db, filter: StackFilter): Promise<RetriableRow[]> {
  const retriedBy = sql<string | null>`(
    select m.rollout_id from members m where m.stack_id = d.stack_id and m.status in ('pending', 'running')
      and d.id in (m.retry_of, m.deployment_id) limit 1)`;
  return selectFailed(db, filter)
    .select([...retriableColumns, laterUpdate().as("later_update"), retriedBy.as("retried_by")])
    .orderBy("d.stack_id")
    .execute();
}

/** The stacks of these deployments, as far as they are within reach. */
export async function listStacksOfDeployments(db: Db, ids: string[], reach: Reach): Promise<string[]> {
  const visible = db.selectFrom("deployments").select("stack_id").where(inReach(reach, "deployments"));
  const rows = await readInChunks(ids, (some) => visible.where("id", "in", some));
  return uniq(rows.map((row) => row.stack_id));
}

/** For each of these deployments whose rollout has been rolled back, the ID of a rollout that did that. */
export async function findRollbacksOf(db: Db, ids: string[]): Promise<Map<string, string>> {
  const query = db.selectFrom("deployments as d").innerJoin("rollouts as r", "r.rollback_of", "d.rollout_id");
  const rows = await readInChunks(ids, (some) => query.select(["d.id", "r.id as rollback"]).where("d.id", "in", some));
  return new Map(rows.map(({ id, rollback }) => [id, rollback]));
}
