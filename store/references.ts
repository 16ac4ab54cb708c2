// The references that were learned from the stacks' states, and the digests of outputs that show which of them are
// stale. dependencies.ts combines them with the declared links.
import { groupBy, mapValues } from "es-toolkit";
import { sql, type RawBuilder } from "kysely";
import { changedOutputs, digestsOf, type StaleUpstream } from "../model/stacks/outputs.js";
import type { OutputDigestsRow, ReferenceRow } from "./graph-tables.js";
import { hasRows, insertRows, readInChunks, upsertRow } from "./queries.js";
import type { Db } from "./tables.js";

/** The stacks that this one reads, in order. */
export async function referencesOf(db: Db, stackId: string): Promise<string[]> {
  return (await readReferences(db, [stackId])).map((row) => row.upstream_id);
}

export function readReferences(db: Db, stackIds: string[]): Promise<Pick<ReferenceRow, "stack_id" | "upstream_id">[]> {
  const linked = db.selectFrom("stack_references").select(["stack_id", "upstream_id"]).where("linked", "=", 1);
  return readInChunks(stackIds, (some) => linked.where("stack_id", "in", some).orderBy("upstream_id"));
}

export function hasReaders(db: Db, stackId: string): Promise<boolean> {
  return hasRows(db.selectFrom("stack_references").where("upstream_id", "=", stackId).where("linked", "=", 1));
}

/** The condition that the stack with the ID in this column is stale. */
export function isStale(idColumn: string = "stacks.id"): RawBuilder<boolean> {
  return sql<boolean>`exists (
    select 1 from stack_references sr join output_digests od on od.stack_id = sr.upstream_id
    where sr.stack_id = ${sql.ref(idColumn)} and sr.read_digest != od.digest)`;
}

/** The upstreams whose outputs have changed since the stack read them. */
export async function staleOf(db: Db, stackId: string): Promise<StaleUpstream[]> {
  return (await readStale(db, [stackId]))[stackId] ?? [];
}

/** `staleOf` for several stacks, by their IDs. One that is not stale is left out. */
export async function readStale(db: Db, stackIds: string[]): Promise<Record<string, StaleUpstream[]>> {
  const stale = db
    .selectFrom("stack_references as r")
    .innerJoin("output_digests as o", "o.stack_id", "r.upstream_id")
    .select(["r.stack_id", "r.upstream_id", "r.read_outputs", "o.by_name"])
    .whereRef("r.read_digest", "!=", "o.digest")
    .orderBy("r.upstream_id");
  const rows = await readInChunks(stackIds, (some) => stale.where("r.stack_id", "in", some));
  const toStale = (row: (typeof rows)[number]): StaleUpstream => ({
    stack: row.upstream_id,
    outputs: changedOutputs(row.read_outputs ?? {}, digestsOf(row.by_name)),
  });
  const byStack = groupBy(rows, (row) => row.stack_id);
  return mapValues(byStack, (own) => own.map(toStale));
}

export interface StaleLink {
  stack_id: string;
  upstream_id: string;
  digest: string;
  stale_tried: string | null;
}

/** The stale references of the deployed stacks that have `onStale: up`, or of this one. They are in order. */
export function listLinksToFollow(db: Db, stackId?: string): Promise<StaleLink[]> {
  return db
    .selectFrom("stacks as s")
    .innerJoin("stack_references as r", "r.stack_id", "s.id")
    .innerJoin("output_digests as o", "o.stack_id", "r.upstream_id")
    .select(["r.stack_id", "r.upstream_id", "o.digest", "s.stale_tried"])
    .where((eb) => eb.and({ "s.on_stale": "up", "s.id": stackId }))
    .where("s.program", "is not", null)
    .whereRef("r.read_digest", "!=", "o.digest")
    .orderBy("r.stack_id")
    .orderBy("r.upstream_id")
    .execute();
}

/** Includes the references that are not linked. */
export function readReferenceRows(db: Db, stackId: string): Promise<ReferenceRow[]> {
  return db.selectFrom("stack_references").selectAll().where("stack_id", "=", stackId).execute();
}

export async function replaceReferenceRows(trx: Db, stackId: string, rows: ReferenceRow[]): Promise<void> {
  await trx.deleteFrom("stack_references").where("stack_id", "=", stackId).execute();
  await insertRows(trx, "stack_references", rows);
}

/** Links the references to this stack that have no record of what they read, and gives them this one. */
export async function linkReaders(
  trx: Db,
  upstreamId: string,
  places: string[],
  read: Pick<ReferenceRow, "read_digest" | "read_outputs">,
): Promise<void> {
  await trx
    .updateTable("stack_references")
    .set({ linked: 1, ...read })
    .where("upstream_id", "=", upstreamId)
    .where("read_digest", "is", null)
    .where((eb) => eb("linked", "=", 1).or("place", "in", places))
    .execute();
}

export function findOutputDigests(db: Db, stackId: string): Promise<OutputDigestsRow | undefined> {
  return db.selectFrom("output_digests").selectAll().where("stack_id", "=", stackId).executeTakeFirst();
}

export function saveOutputDigests(trx: Db, row: OutputDigestsRow): Promise<void> {
  return upsertRow(trx, "output_digests", ["stack_id"], row);
}
