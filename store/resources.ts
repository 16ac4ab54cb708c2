// The inventory: a copy of what each stack's state holds, without inputs or outputs.
import { chunk } from "es-toolkit";
import { sql, type RawBuilder } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { Reach } from "../model/identity/grants.js";
import { parseUrn } from "../model/names.js";
import type { InventoryEntry, ResourceSearch } from "../model/resources/resources.js";
import { startOf } from "../model/text/printable.js";
import { isPostgres } from "./connect.js";
import type { ResourceRow } from "./fleet-tables.js";
import { containing, insertRows, nonEmpty, readColumn, readValue, ROWS_PER_STATEMENT, toPage } from "./queries.js";
import { inReach } from "./reach.js";
import type { Db, StackRow } from "./tables.js";

/** PostgreSQL indexes at most about 2,700 bytes of a row. */
const LONGEST_INDEXED = 500;
/** The search indexes hold trigrams, so they cannot find a shorter text. */
const SHORTEST_INDEXED_SEARCH = 3;

/** Writes only the rows that differ. */
export async function replaceResources(trx: Db, stack: StackRow, entries: InventoryEntry[]): Promise<void> {
  const keyOf = ({ urn, id, parent, protect, retain, external }: InventoryEntry | ResourceRow): string =>
    JSON.stringify([urn, id, parent, Number(protect), Number(retain ?? 0), Number(external)]);
  const rows = await trx.selectFrom("resources").selectAll().where("stack_id", "=", stack.id).execute();
  const wanted = new Map(entries.map((entry) => [keyOf(entry), entry]));
  const gone: number[] = [];
  for (const row of rows) if (!wanted.delete(keyOf(row))) gone.push(row.n);

  for (const some of chunk(gone, ROWS_PER_STATEMENT))
    await trx.deleteFrom("resources").where("n", "in", some).execute();
  const added = [...wanted.values()].map((entry) => rowOf(stack, entry));
  await insertRows(trx, "resources", added);
}

function rowOf(
  stack: StackRow,
  { urn, id, parent, protect, retain, external }: InventoryEntry,
): Omit<ResourceRow, "n"> {
  const { type, name } = parseUrn(urn);
  return {
    stack_id: stack.id,
    project: stack.project,
    urn,
    type: startOf(type, LONGEST_INDEXED),
    id,
    id_start: id && startOf(id, LONGEST_INDEXED),
    parent,
    protect: Number(protect),
    retain: Number(retain ?? 0),
    external: Number(external),
    search: `${name}\n${id ?? ""}`.toLowerCase(),
  };
}

export interface ResourceFilter extends ResourceSearch {
  reach?: Reach;
  projects?: string[];
  stackId?: string;
}

/** In the order in which they were recorded. */
export async function listResources(db: Db, filter: ResourceFilter, paging: Paging): Promise<Page<ResourceRow>> {
  const { projects, stackId, type, id } = filter;
  // The search's index holds names and IDs, so a URN is looked for among the resources that have its name.
  const urn = filter.q?.startsWith("urn:pulumi:") ? filter.q : undefined;
  const text = (urn ? parseUrn(urn).name : (filter.q ?? "")).toLowerCase();
  const after = Number(paging.cursor ?? 0);
  const isNarrow = stackId !== undefined || id !== undefined;
  const usesFullText = !isPostgres(db) && !isNarrow && [...text].length >= SHORTEST_INDEXED_SEARCH;

  const conditions: RawBuilder<unknown>[] = [inReach(filter.reach, "resources")];
  if (stackId !== undefined) conditions.push(sql`stack_id = ${stackId}`);
  if (projects) conditions.push(sql`project in (${sql.join(nonEmpty(projects))})`);
  if (urn !== undefined) conditions.push(sql`urn = ${urn}`);
  if (type !== undefined) conditions.push(sql`type = ${type}`);
  if (id !== undefined) conditions.push(sql`id_start = ${startOf(id, LONGEST_INDEXED)} and id = ${id}`);
  if (usesFullText) conditions.push(sql`resources_search match ${`"${text.replaceAll('"', '""')}"`}`);
  else if (text) conditions.push(sql`search like ${containing(text)} escape '!'`);

  // SQLite's index returns matches in row ID order. Sorting by that lets the search stop once the page is full.
  const from = usesFullText ? sql`resources_search cross join resources on n = resources_search.rowid` : sql`resources`;
  const order = usesFullText ? sql`resources_search.rowid` : sql`n`;
  const { rows } = await sql<ResourceRow>`
    select resources.* from ${from} where ${sql.join([sql`${order} > ${after}`, ...conditions], sql` and `)}
    order by ${order} limit ${paging.limit + 1}`.execute(db);
  return toPage(rows, paging.limit, (row) => String(row.n));
}

/** In the order in which they were recorded. */
export function readResources(db: Db, stackId: string): Promise<ResourceRow[]> {
  return db.selectFrom("resources").selectAll().where("stack_id", "=", stackId).orderBy("n").execute();
}

export function readUrns(db: Db, stackId: string): Promise<string[]> {
  return readColumn(db.selectFrom("resources").where("stack_id", "=", stackId), "urn");
}

export function readIdsOfType(db: Db, stackId: string, type: string): Promise<string[]> {
  return readColumn(db.selectFrom("resources").where("stack_id", "=", stackId).where("type", "=", type), "id");
}

/**
 * Claims a stack whose inventory is due. Its due time moves to `retryAt`, so that no other worker claims it meanwhile.
 */
export async function takeDueInventory(
  db: Db,
  pool: string,
  now: number,
  retryAt: number,
): Promise<StackRow | undefined> {
  const due = db.selectFrom("stacks").where("inventory_due", "<=", now).where("pool", "=", pool);
  const id = await readValue(due.orderBy("inventory_due"), "id");
  if (id === undefined) return undefined;
  const update = db.updateTable("stacks").set({ inventory_due: retryAt }).where("id", "=", id);
  return update.where("inventory_due", "<=", now).returningAll().executeTakeFirst();
}
