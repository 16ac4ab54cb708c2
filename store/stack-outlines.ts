import { sql } from "kysely";
import { readInChunks } from "./queries.js";
import type { Db, StackRow } from "./tables.js";

const outlineColumns = ["id", "program", "protected"] as const;
export type StackOutline = Pick<StackRow, (typeof outlineColumns)[number]>;

/** A few small facts of any number of stacks, by ID. */
export async function readOutlines(db: Db, ids: string[]): Promise<Map<string, StackOutline>> {
  const rows = await readInChunks(ids, (some) =>
    db.selectFrom("stacks").select(outlineColumns).where("id", "in", some),
  );
  return new Map(rows.map((row) => [row.id, row]));
}

export interface ResourceCounts {
  total: number;
  protect: number;
  retain: number;
}

/** Counts the resources that each stack manages, but for those of the type `except`. A stack that has none is left out. */
export async function countResources(db: Db, ids: string[], except: string): Promise<Map<string, ResourceCounts>> {
  const counts = db
    .selectFrom("resources")
    .select([
      "stack_id",
      sql<number>`count(*)`.as("total"),
      sql<number>`count(nullif(protect, 0))`.as("protect"),
      sql<number>`count(nullif(retain, 0))`.as("retain"),
    ])
    .where("external", "=", 0)
    .where("type", "!=", except)
    .groupBy("stack_id");
  const rows = await readInChunks(ids, (some) => counts.where("stack_id", "in", some));
  return new Map(rows.map(({ stack_id, ...ofStack }) => [stack_id, ofStack]));
}
