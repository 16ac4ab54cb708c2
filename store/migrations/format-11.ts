// Adds what hooks, checks and the grouping of failures keep.
import { sql } from "kysely";
import type { Db } from "../tables.js";
import { addChecks } from "./format-11-checks.js";
import { addConditions } from "./format-11-conditions.js";
import { addFailures } from "./format-11-failures.js";
import { addHooks } from "./format-11-hooks.js";

export async function format11(trx: Db): Promise<void> {
  const statements = [
    `alter table rollouts add column rollback_due integer not null default 0`,
    `alter table rollouts add column shown_change text`,
    `alter table rollouts add column body_hash text`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(trx);
  await addFailures(trx);
  await addConditions(trx);
  await addChecks(trx);
  await addHooks(trx);
}
