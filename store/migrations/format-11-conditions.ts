// Adds what it takes to tell a stack that is partly updated, and a resource that is retained.
import { sql } from "kysely";
import type { Db } from "../tables.js";

export async function addConditions(trx: Db): Promise<void> {
  const statements = [
    `alter table stacks add column partial_update text`,
    `alter table deployments add column kept_counts text`,
    `update deployments set kept_counts = replace(changes, '"remove"', '"forget"') where pruned = 1`,
    `alter table resources add column retain integer not null default 0`,
    // Only a state knows which resources are retained, so the workers read each one again, as they have time.
    `update stacks set inventory_due = 0 where program is not null and inventory_due is null`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(trx);
  await markPartialUpdates(trx);
}

/** Looks at the last up or destroy of each stack that got as far as its main step. */
export async function markPartialUpdates(trx: Db): Promise<void> {
  const hasStep = (status: string): string => `d.steps like '%"name":"' || d.operation || '","status":"${status}%'`;
  await sql
    .raw(
      `update stacks set partial_update = (
        select d.id from deployments d
        where d.n = (
          select max(d.n) from deployments d
          where d.stack_id = stacks.id and d.operation in ('up', 'destroy') and d.finished_at is not null
            and ${hasStep("")})
        and ((d.status = 'cancelled' and d.applied = 1)
          or (not ${hasStep("succeeded")} and (d.diff != '[]' or d.possible_orphans != '[]'))))
      where program is not null`,
    )
    .execute(trx);
}
