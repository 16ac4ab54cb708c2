// The setting `dependsOn`, which `configure`, a deployment request and a list's row can all set.
import { isEqual, uniq } from "es-toolkit";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { cycleThrough, type Graph } from "../../model/stacks/graph.js";
import { lockPurpose } from "../../store/connect.js";
import { dependsOnOf, readDeclaredGraph, replaceDependencies, someDependents } from "../../store/dependencies.js";
import { getStack } from "../../store/stacks.js";
import type { Db } from "../../store/tables.js";
import { audit, beforeAndAfter } from "../audit/record.js";
import { authorizeStack, visibleNamesOf } from "../identity/access.js";

/** Two changes at once could each close one half of a cycle. Take this lock before that of any stack's row. */
export function lockDependsOn(trx: Db): Promise<void> {
  return lockPurpose(trx, "dependencies");
}

/** The setting keeps the upstreams from being destroyed, so it takes the right to manage each of them. */
export async function authorizeUpstreams(db: Db, actor: Actor, upstreams: string[]): Promise<void> {
  for (const id of upstreams) await authorizeStack(db, actor, "manage", id);
}

/**
 * For a request that carries `dependsOn`. It checks what `configure` would, and then sets the setting, unless the
 * request is only a preview. Sending the setting as it is changes nothing, and so takes no further right.
 */
export async function requestDependsOn(
  trx: Db,
  actor: Actor,
  stackId: string,
  upstreams: string[],
  { isPreview }: { isPreview: boolean },
): Promise<void> {
  const before = await dependsOnOf(trx, stackId);
  const after = uniq(upstreams).sort();
  if (isEqual(before, after)) return;
  await authorizeStack(trx, actor, "manage", stackId);
  await authorizeUpstreams(trx, actor, upstreams);
  if (isPreview) return requireValidDependsOn(trx, actor, stackId, upstreams);
  await setDependsOn(trx, actor, stackId, after);
  const details = beforeAndAfter({ dependsOn: before }, { dependsOn: after });
  await audit(trx, actor, { action: "stack.configure", stackId, details });
}

/** The caller has checked the actor's rights, holds `lockDependsOn`, and audits the change. */
export async function setDependsOn(trx: Db, actor: Actor, stackId: string, upstreams: string[]): Promise<void> {
  await requireValidDependsOn(trx, actor, stackId, upstreams);
  await replaceDependencies(trx, stackId, uniq(upstreams));
}

/** An upstream need not have been deployed. It is enough that it was configured, or that its first `up` was accepted. */
async function requireValidDependsOn(db: Db, actor: Actor, stackId: string, upstreams: string[]): Promise<void> {
  for (const id of upstreams) if (id !== stackId) await getStack(db, id);
  // Only a stack that something depends on can be part of a cycle.
  const mayCloseCycle = upstreams.includes(stackId) || (await someDependents(db, stackId)).length > 0;
  if (mayCloseCycle)
    await requireNoCycle(db, actor, new Map(await readDeclaredGraph(db)).set(stackId, upstreams), stackId);
}

export async function requireNoCycle(db: Db, actor: Actor, graph: Graph, id: string): Promise<void> {
  const cycle = cycleThrough(graph, id);
  if (!cycle) return;
  const names = await visibleNamesOf(db, actor, cycle);
  throw new StackyardError("dependency_cycle", `That would make a cycle: ${names.join(" needs ")}.`);
}
