import { requireProject, type Caller } from "../../model/access.js";
import { StackyardError } from "../../model/errors.js";
import { depths, reversed, type Graph } from "../../model/graph.js";
import type { JsonObject } from "../../model/json.js";
import { parseStackId } from "../../model/names.js";
import { waveEnds, type RolloutPlan } from "../../model/rollout.js";
import { notify } from "../../store/outbox.js";
import { newId } from "../../store/queue.js";
import { readGraph } from "../../store/stack-settings.js";
import { selectStacks } from "../../store/stack-views.js";
import type { Store } from "../../store/store.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import type { Services } from "../services.js";
import { check } from "../submit.js";

export interface NewRollout {
  plan: RolloutPlan;
  caller: Caller;
  patch: JsonObject;
  stacks: { id: string; undo?: string | null }[];
  rollbackOf?: string;
}

/** For each stack, those that go before it: a cluster before its tenants, and the reverse for a destroy or a rollback. */
export async function orderOf(db: Db, plan: RolloutPlan, isRollback: boolean): Promise<Graph> {
  if (plan.dryRun) return new Map();
  const graph = await readGraph(db);
  return plan.operation === "destroy" || isRollback ? reversed(graph) : graph;
}

/** The stacks are chosen now. One that gets a matching label later is not added. */
export async function createRollout(
  services: Services,
  plan: RolloutPlan,
  patch: JsonObject,
  caller: Caller,
): Promise<RolloutRow> {
  const { store, temporal } = services;
  if (plan.project) requireProject(caller, plan.project);
  const filter = { selector: plan.selector, projects: plan.project ? [plan.project] : caller.projects };
  const stacks = await selectStacks(store.db, filter)
    .select(["id", "program"])
    .where("program", "is not", null)
    .orderBy("id")
    .execute();
  if (stacks.length === 0)
    throw new StackyardError("invalid_request", "No deployed stack matches the rollout's selector and project.");
  // A misspelt field is refused now, and not once the first wave has reached it.
  for (const { id } of new Map(stacks.map((stack) => [stack.program, stack])).values()) {
    await check(services, {
      stackId: id,
      request: { operation: plan.operation, set: patch },
      caller,
      source: "rollout",
    }).catch((error: unknown) => {
      throw error instanceof StackyardError
        ? new StackyardError(error.code, `${id}: ${error.message}`, { issues: error.issues })
        : error;
    });
  }
  const row = await store.db
    .transaction()
    .execute((db) => insertRollout({ ...store, db }, { plan, caller, patch, stacks }));
  void temporal.wakeRollout(row.id);
  return row;
}

export async function insertRollout(
  { db: trx, keys }: Store,
  { plan, caller, patch, stacks, rollbackOf }: NewRollout,
): Promise<RolloutRow> {
  const id = newId("rol");
  const depth = depths(await orderOf(trx, plan, rollbackOf !== undefined));
  const ends = waveEnds(plan.dryRun ? [] : plan.waves, stacks.length);
  const members = stacks
    .map((stack) => ({
      stack_id: stack.id,
      project: parseStackId(stack.id).project,
      undo: stack.undo ?? null,
      depth: depth.get(stack.id) ?? 0,
    }))
    .sort((a, b) => a.depth - b.depth)
    .map((member, position) => ({
      ...member,
      position,
      rollout_id: id,
      status: "pending" as const,
      wave: ends.findIndex((end) => position < end),
    }));
  for (let at = 0; at < members.length; at += 500) {
    await trx
      .insertInto("members")
      .values(members.slice(at, at + 500))
      .execute();
  }
  await notify(trx, "rollout.changed", { id, status: "running", reason: null, wave: 1 });
  return trx
    .insertInto("rollouts")
    .values({
      ...{ id, status: "running", rollback_of: rollbackOf, created_at: Date.now() },
      plan: JSON.stringify(plan),
      patch: keys.seal(patch, id),
      caller: JSON.stringify(caller),
      projects: JSON.stringify([...new Set(members.map((member) => member.project))]),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
}
