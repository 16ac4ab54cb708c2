import type { SharedRow } from "./fleet-tables.js";
import type { Db } from "./tables.js";

/** Whom a set is for, without its values, which can be large. */
export type SharedScope = Pick<SharedRow, "name" | "selector" | "project" | "program">;

/** By name. With a project, only the sets that are for it or for every project. */
export function listSharedScopes(db: Db, project?: string): Promise<SharedScope[]> {
  const all = db.selectFrom("shared_values").select(["name", "selector", "project", "program"]).orderBy("name");
  if (project === undefined) return all.execute();
  return all.where((eb) => eb.or([eb("project", "is", null), eb("project", "=", project)])).execute();
}

/** The named sets with their values, by name. */
export async function readSharedValues(db: Db, names: string[]): Promise<SharedRow[]> {
  if (names.length === 0) return [];
  return db.selectFrom("shared_values").selectAll().where("name", "in", names).orderBy("name").execute();
}

/** By name. */
export function listSharedValues(db: Db): Promise<SharedRow[]> {
  return db.selectFrom("shared_values").selectAll().orderBy("name").execute();
}

export function findSharedValues(db: Db, name: string): Promise<SharedRow | undefined> {
  return db.selectFrom("shared_values").selectAll().where("name", "=", name).executeTakeFirst();
}

export async function saveSharedValues(db: Db, row: SharedRow): Promise<void> {
  const insert = db.insertInto("shared_values").values(row);
  await insert.onConflict((conflict) => conflict.column("name").doUpdateSet(row)).execute();
}

export async function deleteSharedValues(db: Db, name: string): Promise<void> {
  await db.deleteFrom("shared_values").where("name", "=", name).execute();
}

export async function replaceSharedUses(trx: Db, stackId: string, revisions: Record<string, string>): Promise<void> {
  await trx.deleteFrom("shared_uses").where("stack_id", "=", stackId).execute();
  const rows = Object.entries(revisions).map(([name, revision]) => ({ stack_id: stackId, name, revision }));
  if (rows.length > 0) await trx.insertInto("shared_uses").values(rows).execute();
}

/** By stack, the revision that it has. */
export async function readSharedUses(db: Db, name: string): Promise<Map<string, string>> {
  const rows = await db.selectFrom("shared_uses").select(["stack_id", "revision"]).where("name", "=", name).execute();
  return new Map(rows.map((row) => [row.stack_id, row.revision]));
}
