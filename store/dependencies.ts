// The links between stacks. A stack's upstreams are those that it declares in `dependsOn`, and those that it references.
import { union } from "es-toolkit";
import { graphOf, type Graph } from "../model/stacks/graph.js";
import { insertRows, readColumn, readInChunks } from "./queries.js";
import { readReferences } from "./references.js";
import type { Db, Tables } from "./tables.js";

/** How many dependents an error message names. */
const SOME_DEPENDENTS = 5;

/** The declared links alone. */
export function readDependencies(db: Db, stackIds: string[]): Promise<Tables["dependencies"][]> {
  return readInChunks(stackIds, (some) => db.selectFrom("dependencies").selectAll().where("stack_id", "in", some));
}

export async function dependsOnOf(db: Db, stackId: string): Promise<string[]> {
  return (await readDependencies(db, [stackId])).map((row) => row.depends_on).sort();
}

/** The declared links alone. They have no cycle. */
export async function readDeclaredGraph(db: Db): Promise<Graph> {
  const rows = await db.selectFrom("dependencies").selectAll().execute();
  return graphOf(rows.map((row) => [row.stack_id, row.depends_on]));
}

/** Declared links and references. It may have cycles. */
export async function readGraph(db: Db): Promise<Graph> {
  const references = db.selectFrom("stack_references").where("linked", "=", 1);
  const rows = await db
    .selectFrom("dependencies")
    .select(["stack_id", "depends_on"])
    .union(references.select(["stack_id", "upstream_id as depends_on"]))
    .execute();
  return graphOf(rows.map((row) => [row.stack_id, row.depends_on]));
}

/** The direct upstreams of each of these stacks. */
export async function readUpstreams(db: Db, stackIds: string[]): Promise<Graph> {
  const edges: [string, string][] = [];
  for (const row of await readDependencies(db, stackIds)) edges.push([row.stack_id, row.depends_on]);
  for (const row of await readReferences(db, stackIds)) edges.push([row.stack_id, row.upstream_id]);
  return new Map([...graphOf(edges)].map(([id, upstreams]) => [id, [...new Set(upstreams)].sort()]));
}

/** Its direct upstreams, in order. */
export async function upstreamsOf(db: Db, stackId: string): Promise<string[]> {
  return [...((await readUpstreams(db, [stackId])).get(stackId) ?? [])];
}

/** Its upstreams, theirs, and so on. The stack itself is among them if it is part of a cycle. */
export async function allUpstreamsOf(db: Db, stackId: string): Promise<Set<string>> {
  const found = new Set<string>();
  let level = [stackId];
  while (level.length > 0) {
    const above = new Set([...(await readUpstreams(db, level)).values()].flat());
    level = [...above].filter((id) => !found.has(id));
    for (const id of level) found.add(id);
  }
  return found;
}

/** A few of the stacks that depend on this one. Those in `exceptReaders` count only if they declare the link. */
export async function someDependents(
  db: Db,
  stackId: string,
  exceptReaders: Set<string> = new Set(),
): Promise<string[]> {
  const declared = db.selectFrom("dependencies").where("depends_on", "=", stackId).limit(SOME_DEPENDENTS);
  const linked = db.selectFrom("stack_references").where("upstream_id", "=", stackId).where("linked", "=", 1);
  const readers = await readColumn(linked.orderBy("stack_id").limit(SOME_DEPENDENTS + exceptReaders.size), "stack_id");
  const counted = readers.filter((id) => !exceptReaders.has(id));
  return union(await readColumn(declared, "stack_id"), counted).slice(0, SOME_DEPENDENTS);
}

/**
 * A few of the dependents that have to go before this stack can. A reader that is in a cycle with it does not count,
 * or neither could ever go. A declared link always counts, since those form no cycle by themselves.
 */
export async function someBlockingDependents(db: Db, stackId: string): Promise<string[]> {
  return someDependents(db, stackId, await allUpstreamsOf(db, stackId));
}

export async function replaceDependencies(trx: Db, stackId: string, targets: string[]): Promise<void> {
  await trx.deleteFrom("dependencies").where("stack_id", "=", stackId).execute();
  const rows = targets.map((target) => ({ stack_id: stackId, depends_on: target }));
  await insertRows(trx, "dependencies", rows);
}
