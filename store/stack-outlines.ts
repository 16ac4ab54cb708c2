import { chunk } from "es-toolkit";
import { sql, type RawBuilder } from "kysely";
import { ROWS_PER_STATEMENT } from "./queries.js";
import type { Db, StackRow } from "./tables.js";

const outlineColumns = ["id", "program", "protected"] as const;
export type StackOutline = Pick<StackRow, (typeof outlineColumns)[number]>;

/** A few small facts of any number of stacks, by ID. */
export async function readOutlines(db: Db, ids: string[]): Promise<Map<string, StackOutline>> {
  const outlines = new Map<string, StackOutline>();
  for (const some of chunk(ids, ROWS_PER_STATEMENT)) {
    const rows = await db.selectFrom("stacks").select(outlineColumns).where("id", "in", some).execute();
    for (const row of rows) outlines.set(row.id, row);
  }
  return outlines;
}

export interface ResourceCounts {
  total: number;
  protect: number;
  retain: number;
}

/** Counts the resources that each stack manages, but for those of the type `except`. A stack that has none is left out. */
export async function countResources(db: Db, ids: string[], except: string): Promise<Map<string, ResourceCounts>> {
  const counts = new Map<string, ResourceCounts>();
  const countWith = (mark: "protect" | "retain"): RawBuilder<number> => sql`count(nullif(${sql.ref(mark)}, 0))`;
  for (const some of chunk(ids, ROWS_PER_STATEMENT)) {
    const rows = await db
      .selectFrom("resources")
      .select([
        "stack_id",
        db.fn.countAll<number>().as("total"),
        countWith("protect").as("protect"),
        countWith("retain").as("retain"),
      ])
      .where("stack_id", "in", some)
      .where("external", "=", 0)
      .where("type", "!=", except)
      .groupBy("stack_id")
      .execute();
    for (const { stack_id, ...ofStack } of rows) counts.set(stack_id, ofStack);
  }
  return counts;
}
