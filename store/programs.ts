// For each program that has versions: its source, and which versions are its latest and its current one.
import type { Insertable, Updateable } from "kysely";
import type { ProgramRow } from "./code-tables.js";
import { locking, upsertRow } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export function findProgram(db: Db, name: string): Promise<ProgramRow | undefined> {
  return db.selectFrom("programs").selectAll().where("name", "=", name).executeTakeFirst();
}

/** Holds the row, if there is one, until the transaction ends. */
export function lockProgram(trx: Db, name: string): Promise<ProgramRow | undefined> {
  return locking(trx, trx.selectFrom("programs").selectAll().where("name", "=", name)).executeTakeFirst();
}

/** Sorted by name. */
export function listPrograms(db: Db, source?: string): Promise<ProgramRow[]> {
  const query = db.selectFrom("programs").selectAll().orderBy("name");
  return (source === undefined ? query : query.where("source", "=", source)).execute();
}

export function upsertProgram(db: Db, values: Insertable<Tables["programs"]>): Promise<void> {
  return upsertRow(db, "programs", ["name"], values);
}

export async function updateProgram(db: Db, name: string, changes: Updateable<Tables["programs"]>): Promise<void> {
  await db.updateTable("programs").set(changes).where("name", "=", name).execute();
}
