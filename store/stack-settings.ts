import { requireScope, type Caller } from "../model/access.js";
import { StackyardError } from "../model/errors.js";
import { cycleThrough, type Graph } from "../model/graph.js";
import type { StackPatch, StackSettings } from "../model/stack.js";
import { lockEverything } from "./connect.js";
import { getStack, lockStack, stackNotFound, updateStack } from "./rows.js";
import { fromJson, type Db, type StackRow } from "./tables.js";

export function settingsOf(row: StackRow): StackSettings {
  return {
    protected: Boolean(row.protected),
    holdOnOrphans: Boolean(row.hold_on_orphans),
    requireApproval: row.require_approval === "destructive" ? "destructive" : row.require_approval === "always",
    rollbackOnFailure: Boolean(row.rollback_on_failure),
    supersede: Boolean(row.supersede),
    drift: fromJson(row.drift),
  };
}

const strictness = (demand: StackSettings["requireApproval"]): number =>
  demand === "destructive" ? 1 : demand ? 2 : 0;

/** With `create`, settings can be given before the first `up`, so that they govern it too. */
export function patchStack(db: Db, id: string, patch: StackPatch, caller: Caller, create: boolean): Promise<void> {
  return db.transaction().execute(async (trx) => {
    if (patch.dependsOn) await lockEverything(trx, "dependencies");
    const row = await lockStack(trx, id);
    if (!row.listed && !create) throw stackNotFound(id);
    const { labels = {}, dependsOn, ttlSeconds, ...given } = patch;
    const before = settingsOf(row);
    const after = { ...before, ...given };
    if (
      strictness(after.requireApproval) < strictness(before.requireApproval) ||
      (before.protected && !after.protected)
    ) {
      requireScope(caller, "approve", "loosening a stack's approval or protection");
    }
    const expires_at =
      ttlSeconds === undefined ? row.expires_at : ttlSeconds && Math.round(Date.now() + ttlSeconds * 1000);
    if (after.protected && expires_at !== null) {
      throw new StackyardError("stack_protected", `${id} cannot be both protected and have a time to live.`);
    }
    await updateStack(trx, row, {
      listed: 1,
      protected: Number(after.protected),
      hold_on_orphans: Number(after.holdOnOrphans),
      require_approval: after.requireApproval === true ? "always" : after.requireApproval || null,
      rollback_on_failure: Number(after.rollbackOnFailure),
      supersede: Number(after.supersede),
      drift: after.drift && JSON.stringify(after.drift),
      drift_unsynced: row.drift_unsynced + (patch.drift === undefined ? 0 : 1),
      expires_at,
    });
    for (const [key, value] of Object.entries(labels)) {
      await trx.deleteFrom("labels").where("stack_id", "=", id).where("key", "=", key).execute();
      if (value !== null) await trx.insertInto("labels").values({ stack_id: id, key, value }).execute();
    }
    if (dependsOn) await setDependencies(trx, id, [...new Set(dependsOn)]);
  });
}

async function setDependencies(trx: Db, id: string, targets: string[]): Promise<void> {
  await trx.deleteFrom("dependencies").where("stack_id", "=", id).execute();
  for (const depends_on of targets) {
    await getStack(trx, depends_on);
    await trx.insertInto("dependencies").values({ stack_id: id, depends_on }).execute();
  }
  // Only a stack that something depends on can be part of a cycle.
  const cycle = (await dependentsOf(trx, id)).length > 0 && cycleThrough(await readGraph(trx), id);
  if (cycle) throw new StackyardError("dependency_cycle", `That would make a cycle: ${cycle.join(" needs ")}.`);
}

export async function readGraph(db: Db): Promise<Graph> {
  const graph = new Map<string, string[]>();
  for (const { stack_id, depends_on } of await db.selectFrom("dependencies").selectAll().execute()) {
    graph.set(stack_id, [...(graph.get(stack_id) ?? []), depends_on]);
  }
  return graph;
}

async function dependentsOf(db: Db, id: string): Promise<string[]> {
  const rows = await db.selectFrom("dependencies").select("stack_id").where("depends_on", "=", id).limit(5).execute();
  return rows.map((row) => row.stack_id);
}

export async function requireDestroyable(db: Db, row: StackRow): Promise<void> {
  if (row.protected) {
    throw new StackyardError(
      "stack_protected",
      `${row.id} is protected. Lift that first, if it is really to be destroyed.`,
    );
  }
  const dependents = await dependentsOf(db, row.id);
  if (dependents.length > 0) {
    throw new StackyardError(
      "has_dependents",
      `${row.id} goes after the stacks that depend on it: ${dependents.join(", ")}.`,
    );
  }
}
