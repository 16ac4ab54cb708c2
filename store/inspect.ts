// Reads a store as it is, without migrating it or writing to it. Every query here must work on each released format.
import { sql } from "kysely";
import { readColumn } from "./queries.js";
import type { Db } from "./tables.js";

/** The store's format, or 0 if it has no tables yet. */
export async function readFormat(db: Db): Promise<number> {
  const tables = await db.introspection.getTables();
  if (!tables.some(({ name }) => name === "formats")) return 0;
  const { rows } = await sql<{ version: number | null }>`select max(version) as version from formats`.execute(db);
  return rows[0]?.version ?? 0;
}

/** The IDs of the encryption keys that stored values may need. */
export function listKeysInUse(db: Db): Promise<string[]> {
  return readColumn(db.selectFrom("flags").where("name", "like", "key %"), "value");
}

export function listStacksWithDriftSchedule(db: Db): Promise<string[]> {
  return readColumn(db.selectFrom("stacks").where("drift", "is not", null).orderBy("id"), "id");
}
