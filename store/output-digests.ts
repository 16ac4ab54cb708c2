import type { OutputDigestsRow } from "./graph-tables.js";
import { upsertRow } from "./queries.js";
import type { Db } from "./tables.js";

export function findOutputDigests(db: Db, stackId: string): Promise<OutputDigestsRow | undefined> {
  return db.selectFrom("output_digests").selectAll().where("stack_id", "=", stackId).executeTakeFirst();
}

export function saveOutputDigests(trx: Db, row: OutputDigestsRow): Promise<void> {
  return upsertRow(trx, "output_digests", ["stack_id"], row);
}
