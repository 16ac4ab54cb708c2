import { insertRows, readInChunks } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export function readLabels(db: Db, stackIds: string[]): Promise<Tables["labels"][]> {
  const labels = db.selectFrom("labels").selectAll().orderBy("key");
  return readInChunks(stackIds, (some) => labels.where("stack_id", "in", some));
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

/** The labels that decide who may use each stack, by the stack's ID. */
export async function readAccessLabels(db: Db, stackIds: string[]): Promise<Map<string, Record<string, string>>> {
  const labels = db.selectFrom("access_labels").selectAll();
  const rows = await readInChunks(stackIds, (some) => labels.where("stack_id", "in", some));
  const byStack = new Map<string, Record<string, string>>();
  for (const { stack_id, key, value } of rows) byStack.set(stack_id, { ...byStack.get(stack_id), [key]: value });
  return byStack;
}

/** Keeps the labels of a stack that is not listed, or is about to be dropped. They decide who may see its history. */
export async function keepLabels(trx: Db, stackId: string, labels: Record<string, string>): Promise<void> {
  await trx.deleteFrom("kept_labels").where("stack_id", "=", stackId).execute();
  const rows = Object.entries(labels).map(([key, value]) => ({ stack_id: stackId, key, value }));
  await insertRows(trx, "kept_labels", rows);
}
