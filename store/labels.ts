import { insertRows, readInChunks } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export type LabelsByStack = Map<string, Record<string, string>>;

/** A stack without labels is left out. */
export async function readLabels(db: Db, stackIds: string[]): Promise<LabelsByStack> {
  const labels = db.selectFrom("labels").selectAll().orderBy("key");
  return byStack(await readInChunks(stackIds, (some) => labels.where("stack_id", "in", some)));
}

function byStack(rows: Tables["labels"][]): LabelsByStack {
  const labels: LabelsByStack = new Map();
  for (const { stack_id, key, value } of rows) {
    const own = labels.get(stack_id) ?? {};
    own[key] = value;
    labels.set(stack_id, own);
  }
  return labels;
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
  return (await readLabels(db, [stackId])).get(stackId) ?? {};
}

/** The labels that decide who may use each stack, by the stack's ID. */
export async function readAccessLabels(db: Db, stackIds: string[]): Promise<LabelsByStack> {
  const labels = db.selectFrom("access_labels").selectAll();
  return byStack(await readInChunks(stackIds, (some) => labels.where("stack_id", "in", some)));
}

/** Keeps the labels of a stack that is not listed, or is about to be dropped. They decide who may see its history. */
export async function keepLabels(trx: Db, stackId: string, labels: Record<string, string>): Promise<void> {
  await trx.deleteFrom("kept_labels").where("stack_id", "=", stackId).execute();
  const rows = Object.entries(labels).map(([key, value]) => ({ stack_id: stackId, key, value }));
  await insertRows(trx, "kept_labels", rows);
}
