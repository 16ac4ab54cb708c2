import { sql } from "kysely";
import type { SharedRow } from "./fleet-tables.js";
import { hasRows, insertRows, readValue, upsertRow } from "./queries.js";
import { getServiceValue, setServiceValue } from "./service-values.js";
import type { Db } from "./tables.js";

/** Which stacks a set applies to. Its values are left out, since they can be large. */
export type SharedScope = Pick<SharedRow, "name" | "selector" | "project" | "program" | "revision">;

/** Sorted by name. With a project, only the sets that are for it or for every project. */
export function listSharedScopes(db: Db, project?: string): Promise<SharedScope[]> {
  const all = db
    .selectFrom("shared_values")
    .select(["name", "selector", "project", "program", "revision"])
    .orderBy("name");
  if (project === undefined) return all.execute();
  return all.where((eb) => eb.or([eb("project", "is", null), eb("project", "=", project)])).execute();
}

/** The sets at one moment. */
export interface SharedSnapshot {
  generation: number;
  sets: SharedScope[];
}

const GENERATION = "generation of shared values";

export async function readSharedSnapshot(db: Db, project?: string): Promise<SharedSnapshot> {
  const generation = Number((await getServiceValue(db, GENERATION)) ?? 0);
  return { generation, sets: await listSharedScopes(db, project) };
}

/** Call this after each change of a set, while holding `lockPurpose(trx, "shared values")`. */
export async function raiseGeneration(trx: Db): Promise<void> {
  await setServiceValue(trx, GENERATION, String(Number((await getServiceValue(trx, GENERATION)) ?? 0) + 1));
}

/** The sealed values that a set has or had at this revision. Undefined once they have been pruned. */
export async function readRevision(db: Db, { name, revision }: SharedScope): Promise<string | undefined> {
  const readFrom = (table: "shared_values" | "earlier_shared_values"): Promise<string | undefined> =>
    readValue(db.selectFrom(table).where("name", "=", name).where("revision", "=", revision), "sealed");
  return (await readFrom("shared_values")) ?? readFrom("earlier_shared_values");
}

/** Keeps values that are about to be replaced or deleted, if a rollout has recorded their revision. */
export async function keepRevision(trx: Db, { name, revision, sealed }: SharedRow): Promise<void> {
  if (!(await hasRows(trx.selectFrom("rollouts").where(sql<string>`shared`, "like", `%${revision}%`)))) return;
  await trx.insertInto("earlier_shared_values").values({ name, revision, sealed, replaced_at: Date.now() }).execute();
}

/** Deletes the earlier values that were replaced before `time`, and that no unfinished rollout ships. */
export async function pruneRevisions(db: Db, time: number): Promise<void> {
  const shipping = db
    .selectFrom("rollouts")
    .select("id")
    .where("finished_at", "is", null)
    .where(sql<string>`shared`, "like", sql<string>`'%' || earlier_shared_values.revision || '%'`);
  await db
    .deleteFrom("earlier_shared_values")
    .where("replaced_at", "<", time)
    .where((eb) => eb.not(eb.exists(shipping)))
    .execute();
}

export function findSharedValues(db: Db, name: string): Promise<SharedRow | undefined> {
  return db.selectFrom("shared_values").selectAll().where("name", "=", name).executeTakeFirst();
}

export function saveSharedValues(db: Db, row: SharedRow): Promise<void> {
  return upsertRow(db, "shared_values", ["name"], row);
}

export async function deleteSharedValues(db: Db, name: string): Promise<void> {
  await db.deleteFrom("shared_values").where("name", "=", name).execute();
}

export async function replaceSharedUses(trx: Db, stackId: string, revisions: Record<string, string>): Promise<void> {
  await trx.deleteFrom("shared_uses").where("stack_id", "=", stackId).execute();
  const rows = Object.entries(revisions).map(([name, revision]) => ({ stack_id: stackId, name, revision }));
  await insertRows(trx, "shared_uses", rows);
}

/** The revision of the set that each stack has, by the stack's ID. */
export async function readSharedUses(db: Db, name: string): Promise<Map<string, string>> {
  const rows = await db.selectFrom("shared_uses").select(["stack_id", "revision"]).where("name", "=", name).execute();
  return new Map(rows.map((row) => [row.stack_id, row.revision]));
}
