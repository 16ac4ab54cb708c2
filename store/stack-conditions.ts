// Works out a stack's condition. It is SQL, so that a filter, a count and a stack's own page cannot disagree.
import { sql, type RawBuilder } from "kysely";
import type { Reach } from "../model/identity/grants.js";
import { conditions, type Condition } from "../model/stacks/condition.js";
import { nonEmpty } from "./queries.js";
import { inReach } from "./reach.js";
import type { Db } from "./tables.js";

function hasFailed(column: "stacks.last_update" | "stacks.last_drift_check"): RawBuilder<boolean> {
  return sql`exists (select 1 from deployments d where d.id = ${sql.ref(column)} and d.status = 'failed')`;
}

/** For a query on the table `stacks`. */
export function conditionOfStack(): RawBuilder<Condition> {
  return sql`(case
    when stacks.partial_update is not null then 'partly-updated'
    when stacks.program is null or stacks.last_update is null then 'not-deployed'
    when ${hasFailed("stacks.last_update")} then 'failed'
    when ${hasFailed("stacks.last_drift_check")} then 'drift-check-failed'
    when stacks.drifted = 1 then 'drifted'
    else 'deployed' end)`;
}

/** By the stack's ID. */
export async function readConditions(db: Db, ids: string[]): Promise<Map<string, Condition>> {
  const query = db.selectFrom("stacks").select(["id", conditionOfStack().as("condition")]);
  const rows = await query.where("id", "in", nonEmpty(ids)).execute();
  return new Map(rows.map(({ id, condition }) => [id, condition]));
}

export async function countStacksByCondition(db: Db, reach: Reach): Promise<Record<Condition, number>> {
  const rows = await db
    .selectFrom("stacks")
    .select((eb) => [conditionOfStack().as("condition"), eb.fn.countAll<number>().as("stacks")])
    .where("listed", "=", 1)
    .where(inReach(reach, "stacks", "id"))
    .groupBy(sql`1`)
    .execute();
  const countOf = (wanted: Condition): number => Number(rows.find((row) => row.condition === wanted)?.stacks ?? 0);
  return Object.fromEntries(conditions.map((name) => [name, countOf(name)])) as Record<Condition, number>;
}
