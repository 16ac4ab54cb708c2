// Checks the `dependsOn` of a list's rows against the graph as the whole list would leave it.
import { StackyardError } from "../../model/errors.js";
import type { Tenant } from "../../model/fleet/fleet.js";
import type { Actor } from "../../model/identity/actor.js";
import { cycleThrough } from "../../model/stacks/graph.js";
import { dependsOnOf, readDeclaredGraph } from "../../store/dependencies.js";
import { findStack } from "../../store/stacks.js";
import type { Db } from "../../store/tables.js";
import { visibleAmong, visibleNamesOf } from "../identity/access.js";
import type { StackToConfigure } from "./settings.js";

/** The refusal for each stack whose new dependencies would close a cycle, by its ID. A cycle is reported once. */
export async function findCycles(
  db: Db,
  actor: Actor,
  stacks: StackToConfigure[],
): Promise<Map<string, StackyardError>> {
  const refusals = new Map<string, StackyardError>();
  const changed = new Map(stacks.flatMap(({ id, patch }) => (patch.dependsOn ? [[id, patch.dependsOn] as const] : [])));
  if (changed.size === 0) return refusals;

  const graph = new Map([...(await readDeclaredGraph(db)), ...changed]);
  const reported = new Set<string>();
  for (const id of changed.keys()) {
    const cycle = reported.has(id) ? undefined : cycleThrough(graph, id);
    if (!cycle) continue;
    for (const member of cycle) reported.add(member);
    // A stack that is still to be created has no labels, so it would count as hidden though the actor has named it.
    const visible = await visibleNamesOf(db, actor, cycle);
    const names = cycle.map((member, index) => (changed.has(member) ? member : visible[index]));
    refusals.set(id, new StackyardError("dependency_cycle", `That would make a cycle: ${names.join(" needs ")}.`));
  }
  return refusals;
}

/** Throws if a row depends on a stack that the same list would destroy, since that destroy could only fail. */
export function requireNoneDependsOn(tenants: Tenant[], pruned: Set<string>): void {
  for (const { stack, dependsOn = [] } of tenants) {
    const target = dependsOn.find((id) => pruned.has(id));
    if (target === undefined) continue;
    const message = `${stack} depends on ${target}, which is not in the list and would be pruned. Nothing was done.`;
    throw new StackyardError("has_dependents", message);
  }
}

/**
 * A stack that an earlier list only configured has nothing to destroy, so a prune leaves it. Its dependencies would
 * still keep the pruned stacks from going. This gives those of each such stack, before and after the prune.
 */
export async function findDependenciesToRelease(
  db: Db,
  actor: Actor,
  listed: Set<string>,
  pruned: Set<string>,
): Promise<{ id: string; before: string[]; after: string[] }[]> {
  if (pruned.size === 0) return [];
  const found: { id: string; before: string[]; after: string[] }[] = [];
  for (const id of (await readDeclaredGraph(db)).keys()) {
    if (listed.has(id) || pruned.has(id)) continue;
    const stack = await findStack(db, id);
    if (!stack?.listed_keys?.settings?.includes("dependsOn") || stack.program !== null) continue;
    if (!(await visibleAmong(db, actor, [id])).has(id)) continue;
    const before = await dependsOnOf(db, id);
    const after = before.filter((target) => !pruned.has(target));
    if (after.length < before.length) found.push({ id, before, after });
  }
  return found;
}
