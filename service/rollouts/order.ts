// Reads what decides the order of a rollout's stacks: the links between them, and their labels.
import { traitsOf } from "../../model/deployments/operations.js";
import { refusalAt } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId } from "../../model/names.js";
import { placeStacks, placeTenants, withoutCycles, type Placed } from "../../model/rollouts/order.js";
import type { RolloutPlan } from "../../model/rollouts/rollout.js";
import type { Wave } from "../../model/rollouts/waves.js";
import { reversed, type Graph } from "../../model/stacks/graph.js";
import { isInScope } from "../../model/stacks/selector.js";
import { mergeKeys } from "../../model/stacks/spec.js";
import { readDeclaredGraph, readGraph } from "../../store/dependencies.js";
import { readLabels, type LabelsByStack } from "../../store/labels.js";
import type { Db } from "../../store/tables.js";
import type { NewMember, NewRollout } from "./start.js";

/** For each stack, those that go before it: a cluster before its tenants, and the reverse for a destroy or a rollback. */
export async function orderOf(db: Db, plan: RolloutPlan, isRollback: boolean): Promise<Graph> {
  if (plan.dryRun || !traitsOf(plan.operation).changesResources) return new Map();
  const graph = withoutCycles(await readGraph(db), await readDeclaredGraph(db));
  return traitsOf(plan.operation).destroysStack || isRollback ? reversed(graph) : graph;
}

/** The rollout's stacks in order, each with its wave. */
export async function placeMembers(db: Db, actor: Actor, rollout: NewRollout): Promise<Placed<NewMember>[]> {
  const { plan, stacks, rollbackOf } = rollout;
  const before = await orderOf(db, plan, rollbackOf !== undefined);
  // The plan of a source or a list serves many rollouts, whatever stacks each one has.
  const isReused = actor.kind === "system" || stacks.some(({ change }) => change);
  const asked = plan.dryRun ? [] : plan.waves;
  const usesLabels = plan.by !== undefined || asked.some((wave) => typeof wave === "object");
  if (!usesLabels || stacks.length === 0) return placeStacks(stacks, before, asked);

  const labels = await labelsOfMembers(db, stacks);
  const { waves, picked } = pickBySelector(asked, labels, isReused);
  const tenantOf = plan.by === undefined ? undefined : tenantsOf(labels, plan.by);
  if (tenantOf?.size) return placeTenants(stacks, before, waves, tenantOf, picked);
  // A list is sent again and again, and some days it changes only shared stacks.
  if (tenantOf && !isReused) {
    throw refusalAt("by", `None of the rollout's stacks has the label ${plan.by}. Is it misspelt?`);
  }
  if (picked.size === 0) return placeStacks(stacks, before, waves);
  // Each stack counts as a tenant of its own, so that what a picked stack needs goes with it.
  return placeTenants(stacks, before, waves, new Map(stacks.map(({ id }) => [id, id])), picked);
}

/** `picked` has, by stack, the first wave whose selector it matches. */
function pickBySelector(
  asked: Wave[],
  labels: LabelsByStack,
  isReused: boolean,
): { waves: Wave[]; picked: Map<string, number> } {
  const picked = new Map<string, number>();
  const waves = asked.map((wave, index) => {
    if (typeof wave !== "object") return wave;
    const matching = [...labels].filter(([id, own]) => isInScope(wave, parseStackId(id).project, own));
    for (const [id] of matching) if (!picked.has(id)) picked.set(id, index);
    if (matching.length > 0) return wave;
    // The usual canary has nothing to deploy this time. One other stack stands in, or all would go at once.
    if (isReused) return 1;
    throw refusalAt("waves", `None of the rollout's stacks matches ${wave.selector}, which chooses wave ${index + 1}.`);
  });
  return { waves, picked };
}

function tenantsOf(labels: LabelsByStack, label: string): Map<string, string> {
  const tenantOf = new Map<string, string>();
  for (const [id, own] of labels) {
    for (const [key, value] of Object.entries(own)) if (key === label) tenantOf.set(id, value);
  }
  return tenantOf;
}

/** The labels that each stack has, or gets from its row in a list. */
async function labelsOfMembers(db: Db, stacks: NewMember[]): Promise<LabelsByStack> {
  const ids = stacks.map(({ id }) => id);
  const stored = await readLabels(db, ids);
  return new Map(stacks.map(({ id, change }) => [id, mergeKeys(stored.get(id) ?? {}, change?.labels ?? {})]));
}
