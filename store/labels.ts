import { nonEmpty } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export function readLabels(db: Db, stackIds: string[]): Promise<Tables["labels"][]> {
  return db.selectFrom("labels").selectAll().where("stack_id", "in", nonEmpty(stackIds)).orderBy("key").execute();
}

/** A value of null deletes its label. */
export async function mergeLabels(trx: Db, stackId: string, labels: Record<string, string | null>): Promise<void> {
  for (const [key, value] of Object.entries(labels)) {
    await trx.deleteFrom("labels").where("stack_id", "=", stackId).where("key", "=", key).execute();
    if (value !== null) await trx.insertInto("labels").values({ stack_id: stackId, key, value }).execute();
  }
}

export async function deleteLabels(db: Db, stackId: string): Promise<void> {
  await db.deleteFrom("labels").where("stack_id", "=", stackId).execute();
}

export async function labelsOf(db: Db, stackId: string): Promise<Record<string, string>> {
  return Object.fromEntries((await readLabels(db, [stackId])).map(({ key, value }) => [key, value]));
}
