// Query helpers that the other files of the store share.
import { chunk, uniq } from "es-toolkit";
import {
  sql,
  type AnyColumn,
  type InsertObject,
  type SelectQueryBuilder,
  type SelectType,
  type UnknownRow,
} from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import { isPostgres } from "./connect.js";
import type { Db, Tables } from "./tables.js";

/** How many rows go into one statement, which keeps it below both databases' limits on parameters. */
export const ROWS_PER_STATEMENT = 500;

/**
 * Holds the selected rows until the transaction ends. On SQLite a transaction already holds the whole store.
 * On PostgreSQL every transaction locks in one order, so that none deadlocks: rollout, stack, deployment, run.
 */
export function locking<Table extends keyof Tables, Row>(
  trx: Db,
  select: SelectQueryBuilder<Tables, Table, Row>,
): SelectQueryBuilder<Tables, Table, Row> {
  return isPostgres(trx) ? select.forUpdate() : select;
}

/** Copies changes that were just written to the row in memory, so that later code sees them. */
export function applyToRow(row: object, changes: object): void {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  Object.assign(row, Object.fromEntries(given));
}

/** SQL's `in` does not accept an empty list, so this substitutes a name that matches nothing. */
export function nonEmpty(names: string[]): string[] {
  return names.length > 0 ? names : [""];
}

/** Makes a page from up to `limit + 1` rows. The extra row shows that another page follows. */
export function toPage<Row>(rows: Row[], limit: number, cursorOf: (row: Row) => string): Page<Row> {
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return { items, next: rows.length > limit && last !== undefined ? cursorOf(last) : null };
}

/** The pattern for `like … escape '!'` that finds this text anywhere. */
export function containing(text: string): string {
  return `%${text.replace(/[%_!]/g, "!$&")}%`;
}

/** Runs an ordered query, and returns its first `limit` rows as a page. */
export async function readPage<DB, Table extends keyof DB, Row>(
  query: SelectQueryBuilder<DB, Table, Row>,
  limit: number,
  cursorOf: (row: Row) => string,
): Promise<Page<Row>> {
  return toPage<Row>(await query.limit(limit + 1).execute(), limit, cursorOf);
}

/** Pages by the row number `n`, which rises with each insert. `column` is its name in the query. */
export function readNewestFirst<DB, Table extends keyof DB, Row extends { n: number }>(
  query: SelectQueryBuilder<DB, Table, Row>,
  { cursor, limit }: Paging,
  column: string = "n",
): Promise<Page<Row>> {
  const rest = cursor ? query.where(sql.ref(column), "<", Number(cursor)) : query;
  return readPage(rest.orderBy(sql.ref(column), "desc"), limit, (row) => String(row.n));
}

/** Pages an ordered query whose cursor is the number of rows to skip. */
export function readFromOffset<DB, Table extends keyof DB, Row>(
  query: SelectQueryBuilder<DB, Table, Row>,
  { cursor, limit }: Paging,
): Promise<Page<Row>> {
  const offset = Number(cursor ?? 0);
  return readPage(query.offset(offset), limit, () => String(offset + limit));
}

export async function countRows<DB, Table extends keyof DB>(
  query: SelectQueryBuilder<DB, Table, object>,
): Promise<number> {
  const row = await query.select(sql<number>`count(*)`.as("count")).executeTakeFirstOrThrow();
  return (row as { count: number }).count;
}

export async function hasRows<DB, Table extends keyof DB>(
  query: SelectQueryBuilder<DB, Table, object>,
): Promise<boolean> {
  const first = query.select(sql`1`.as("found")).limit(1);
  return (await first.executeTakeFirst()) !== undefined;
}

/** The type of a column of one of the tables in a query. */
type ValueOf<DB, Table extends keyof DB, Column> = {
  [One in Table]: Column extends keyof DB[One] ? NonNullable<SelectType<DB[One][Column]>> : never;
}[Table];

/** The values that the query's rows have in one column. Nulls are left out. */
export async function readColumn<DB, Table extends keyof DB, Column extends AnyColumn<DB, Table>>(
  query: SelectQueryBuilder<DB, Table, object>,
  column: Column,
): Promise<ValueOf<DB, Table, Column>[]> {
  const rows: UnknownRow[] = await query.select(column).execute();
  return rows.map((row) => row[column]).filter((value) => value !== null) as ValueOf<DB, Table, Column>[];
}

/** One column of the query's first row. Undefined if there is no row, or if it has null there. */
export async function readValue<DB, Table extends keyof DB, Column extends AnyColumn<DB, Table>>(
  query: SelectQueryBuilder<DB, Table, object>,
  column: Column,
): Promise<ValueOf<DB, Table, Column> | undefined> {
  return (await readColumn(query.limit(1), column))[0];
}

/** Runs a query for any number of IDs, in as many statements as that takes. An order holds only within each of those. */
export async function readInChunks<Row>(
  ids: string[],
  queryFor: (some: string[]) => { execute(): Promise<Row[]> },
): Promise<Row[]> {
  const results: Row[][] = [];
  for (const some of chunk(uniq(ids), ROWS_PER_STATEMENT)) results.push(await queryFor(some).execute());
  return results.flat();
}

/** Inserts any number of rows, in as many statements as that takes. */
export async function insertRows<Table extends keyof Tables>(
  db: Db,
  table: Table,
  rows: InsertObject<Tables, Table>[],
): Promise<void> {
  for (const some of chunk(rows, ROWS_PER_STATEMENT)) await db.insertInto(table).values(some).execute();
}

/** Inserts rows in one statement, and skips each whose key is taken. */
export async function insertIfNew<Table extends keyof Tables>(
  db: Db,
  table: Table,
  rows: InsertObject<Tables, Table>[],
): Promise<void> {
  const insert = db.insertInto(table).values(rows);
  await insert.onConflict((conflict) => conflict.doNothing()).execute();
}

/** Inserts the row. If there is one with the same `key` already, it writes `changes` to that instead. */
export async function upsertRow<Table extends keyof Tables>(
  db: Db,
  table: Table,
  key: AnyColumn<Tables, Table>[],
  row: InsertObject<Tables, Table>,
  changes: Partial<InsertObject<Tables, Table>> = row,
): Promise<void> {
  const insert = db.insertInto(table).values(row);
  await insert.onConflict((conflict) => conflict.columns(key).doUpdateSet(changes as never)).execute();
}
