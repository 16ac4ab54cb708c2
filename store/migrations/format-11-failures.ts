// The part of format 11 that groups failures, retries them, and sums them up for chats.
import { sql } from "kysely";
import type { Failure } from "../../model/deployments/deployment.js";
import type { Status } from "../../model/deployments/status.js";
import { errorColumnsOf } from "../error-columns.js";
import type { Db } from "../tables.js";

const ROWS_AT_ONCE = 500;

export async function addFailures(trx: Db): Promise<void> {
  await execute(trx, [
    `alter table deployments add column cause text`,
    `alter table deployments add column error_text text`,
    `alter table rollouts add column slowed_to integer`,
    `alter table members add column retry_of text`,
    `alter table members add column throttled integer not null default 0`,
    `alter table members add column throttled_until bigint`,
    `create table bursts (
      endpoint text not null, cause text not null, operation text not null, failures integer not null,
      stacks text not null, message text not null, first_at bigint not null, last_at bigint not null,
      primary key (endpoint, cause, operation))`,
  ]);
  await fillInErrorColumns(trx);
  await execute(trx, [
    `create index deployments_cause on deployments (cause, n) where cause is not null`,
    `create index deployments_error on deployments (n) where error_text is not null`,
    `create index deployments_actor on deployments (requested_by, n)`,
    `create index deployments_created on deployments (created_at, n)`,
    `create index members_throttled on members (rollout_id, throttled_until) where throttled_until is not null`,
  ]);
}

async function execute(trx: Db, statements: string[]): Promise<void> {
  for (const statement of statements) await sql.raw(statement).execute(trx);
}

/** It reads and writes only the deployments that have an error, a batch at a time. A test pins the causes. */
export async function fillInErrorColumns(trx: Db): Promise<void> {
  for (const status of ["failed", "cancelled", "rejected", "skipped"] satisfies Status[]) {
    let after: number | undefined = 0;
    while (after !== undefined) after = await fillInBatch(trx, status, after);
  }
}

/** Returns the number of the last deployment of the batch, or undefined if none was left. */
async function fillInBatch(trx: Db, status: Status, after: number): Promise<number | undefined> {
  const { rows } = await sql<{ n: number; stack_id: string; error: string }>`
    select n, stack_id, error from deployments where status = ${status} and n > ${after} and error is not null
    order by n limit ${ROWS_AT_ONCE}`.execute(trx);
  if (rows.length === 0) return undefined;
  const values = rows.map(({ n, stack_id, error }) => {
    const { cause, error_text } = errorColumnsOf(stack_id, status, JSON.parse(error) as Failure);
    return sql`(${sql.lit(n)}, ${cause}, ${error_text})`;
  });
  await sql`
    update deployments set cause = filled.column2, error_text = filled.column3
    from (values ${sql.join(values)}) as filled where deployments.n = filled.column1`.execute(trx);
  return rows.at(-1)?.n;
}
