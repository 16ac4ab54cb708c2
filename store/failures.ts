// The failed deployments that are their stacks' last updates.
import { chunk } from "es-toolkit";
import { sql, type SelectQueryBuilder } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import { causeColumn } from "./error-columns.js";
import { readFromOffset, ROWS_PER_STATEMENT } from "./queries.js";
import { selectStacks, type StackFilter } from "./stack-lists.js";
import type { Db, DeploymentRow, Tables } from "./tables.js";

type WithDeployment = Tables & { d: Tables["deployments"] };

function selectFailed(db: Db, filter: StackFilter): SelectQueryBuilder<WithDeployment, "d", object> {
  return db
    .selectFrom("deployments as d")
    .where("d.id", "in", selectStacks(db, filter).select("last_update"))
    .where("d.status", "=", "failed");
}

export interface CauseRow {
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
  const found = new Map<string, FailureRow>();
  for (const some of chunk(ids, ROWS_PER_STATEMENT)) {
    const query = db.selectFrom("deployments").select([...failureColumns, "status"]);
    for (const row of await query.where("id", "in", some).execute())
      if (row.status === "failed") found.set(row.id, row);
  }
  return found;
}
