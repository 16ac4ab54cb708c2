import { Kysely, PostgresIntrospector, sql, type RawBuilder } from "kysely";
import { JsonColumns } from "./json-columns.js";
import { postgresDialect } from "./postgres/dialect.js";
import { isPostgresUrl } from "./postgres/url.js";
import { sqliteDialect } from "./sqlite.js";
import type { Db, Tables } from "./tables.js";

export { isPostgresUrl };
export const isPostgres = (db: Db): boolean => db.introspection instanceof PostgresIntrospector;

/**
 * `url` is a PostgreSQL URL or the path of a SQLite file. Nothing connects before the first query. A patient
 * connection, as for a migration, puts no limit on a statement or on a wait for a lock.
 */
export function connect(url: string, connections: number = 10, { isPatient = false } = {}): Db {
  const dialect = isPostgresUrl(url) ? postgresDialect(url, connections, isPatient) : sqliteDialect(url, isPatient);
  return new Kysely<Tables>({ dialect, plugins: [new JsonColumns()] });
}

/** The store's clock, in milliseconds: the one clock that every host shares. */
export function storeNow(db: Db): RawBuilder<number> {
  return isPostgres(db)
    ? sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`
    : sql<number>`cast((julianday('now') - 2440587.5) * 86400000 as integer)`;
}

/** A time on the store's clock, this many milliseconds from now. A negative number gives a time in the past. */
export function storeTimeIn(db: Db, milliseconds: number): RawBuilder<number> {
  return sql<number>`${storeNow(db)} + ${Math.round(milliseconds)}`;
}

export async function readStoreTime(db: Db): Promise<number> {
  const { now } = await db.selectNoFrom(storeNow(db).as("now")).executeTakeFirstOrThrow();
  return now;
}

/** Makes the transactions that name this purpose run one at a time. On SQLite all transactions already do. */
export async function lockPurpose(trx: Db, purpose: string): Promise<void> {
  if (isPostgres(trx)) await sql`select pg_advisory_xact_lock(hashtext(${`stackyard ${purpose}`}))`.execute(trx);
}

/** Joins the caller's transaction, if there is one. */
export function inTransaction<T>(db: Db, work: (trx: Db) => Promise<T>): Promise<T> {
  return db.isTransaction ? work(db) : db.transaction().execute(work);
}
