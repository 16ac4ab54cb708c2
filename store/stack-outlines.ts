import { chunk } from "es-toolkit";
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
