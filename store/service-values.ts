// Named values that belong to the whole service, such as whether all queues are paused.
import { hasRows, insertIfNew, readColumn, readValue, upsertRow } from "./queries.js";
import type { Db } from "./tables.js";

export function getServiceValue(db: Db, name: string): Promise<string | undefined> {
  return readValue(db.selectFrom("flags").where("name", "=", name), "value");
}

export function setServiceValue(db: Db, name: string, value: string): Promise<void> {
  return upsertRow(db, "flags", ["name"], { name, value }, { value });
}

/** Sets the value if there is none yet, and returns the stored one. */
export async function initServiceValue(db: Db, name: string, value: string): Promise<string> {
  await insertIfNew(db, "flags", [{ name, value }]);
  return (await getServiceValue(db, name)) ?? value;
}

/** Removes a value, and returns it. */
export async function takeServiceValue(db: Db, name: string): Promise<string | undefined> {
  const row = await db.deleteFrom("flags").where("name", "=", name).returning("value").executeTakeFirst();
  return row?.value;
}

export async function deleteServiceValue(db: Db, name: string): Promise<void> {
  await db.deleteFrom("flags").where("name", "=", name).execute();
}

/** Whether a value whose name starts with `prefix` holds this text. Neither may hold a `%` or a `_`. */
export function hasServiceValueWith(db: Db, prefix: string, text: string): Promise<boolean> {
  return hasRows(db.selectFrom("flags").where("name", "like", `${prefix}%`).where("value", "like", `%${text}%`));
}

/** `prefix` must hold no `%` and no `_`. */
export function listServiceValueNames(db: Db, prefix: string): Promise<string[]> {
  return readColumn(db.selectFrom("flags").where("name", "like", `${prefix}%`), "name");
}
