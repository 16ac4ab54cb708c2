import { chunk } from "es-toolkit";
import { sql, type RawBuilder } from "kysely";
import { ROWS_PER_STATEMENT } from "./queries.js";
import type { Db, StackRow } from "./tables.js";

const outlineColumns = ["id", "program", "resources", "protected"] as const;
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

export interface KeptResources {
  protect: number;
  retain: number;
}

/** How many resources a destroy would not delete, by stack. A stack that has none is left out. */
export async function countKeptResources(db: Db, ids: string[]): Promise<Map<string, KeptResources>> {
  const counts = new Map<string, KeptResources>();
  const countWith = (mark: keyof KeptResources): RawBuilder<number> => sql`count(nullif(${sql.ref(mark)}, 0))`;
  for (const some of chunk(ids, ROWS_PER_STATEMENT)) {
    const rows = await db
      .selectFrom("resources")
      .select(["stack_id", countWith("protect").as("protect"), countWith("retain").as("retain")])
      .where("stack_id", "in", some)
      .where("external", "=", 0)
      .where((eb) => eb("protect", "=", 1).or("retain", "=", 1))
      .groupBy("stack_id")
      .execute();
    for (const { stack_id, ...kept } of rows) counts.set(stack_id, kept);
  }
  return counts;
}
