// The part of format 11 that keeps what checks have found, and which stacks a rollout still measures.
import { sql } from "kysely";
import { isPostgres } from "../connect.js";
import type { Db } from "../tables.js";

export async function addChecks(trx: Db): Promise<void> {
  const postgres = isPostgres(trx);
  const serial = postgres ? "bigint generated always as identity primary key" : "integer primary key autoincrement";
  const name = postgres ? 'text collate "C"' : "text";
  const statements = [
    `create table measurements (
      n ${serial}, deployment_id text not null, stack_id ${name} not null, rollout_id text, name text not null,
      kind text not null, asked_by text not null, outcome text not null, value double precision,
      min_value double precision, max_value double precision, sent text, message text not null,
      started_at bigint not null, finished_at bigint not null)`,
    `create index measurements_deployment on measurements (deployment_id, name, n)`,
    `create index measurements_stack on measurements (stack_id, n)`,
    `create index measurements_rollout on measurements (rollout_id, n) where rollout_id is not null`,
    `create index measurements_finished on measurements (finished_at)`,
    `alter table deployments add column checks text`,
    `alter table rollouts add column checks_since bigint`,
    `alter table rollouts add column watched_at bigint`,
    `alter table members add column check_due_at bigint`,
    `alter table members add column checks_passed_at bigint`,
    `create index members_deployment on members (deployment_id, rollout_id, status) where deployment_id is not null`,
    `create index members_watched on members (rollout_id, check_due_at) where check_due_at is not null`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(trx);
}
