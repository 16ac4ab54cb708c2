// Puts a rollout's stacks in order, and divides them into waves.
import { groupBy, partition, sortBy } from "es-toolkit";
import { depths, graphOf, reachable, type Graph } from "../stacks/graph.js";
import { divideIntoWaves, type Candidate, type Wave } from "./waves.js";

export interface Placed<Stack> {
  stack: Stack;
  wave: number;
  /** The length of the longest chain of stacks that must go before it. */
  depth: number;
}

/** `before` has no cycle. The stacks that change go first, so that the canary is one of them. */
export function placeStacks<Stack extends Candidate>(stacks: Stack[], before: Graph, waves: Wave[]): Placed<Stack>[] {
  const depthOf = depths(before);
  const inOrder = sortBy(stacks, [
    (stack) => depthOf.get(stack.id) ?? 0,
    (stack) => Number(stack.isUnchanged ?? false),
  ]);
  return divideIntoWaves(inOrder, waves).flatMap((own, wave) =>
    own.map((stack) => ({ stack, wave, depth: depthOf.get(stack.id) ?? 0 })),
  );
}

/**
 * Like `placeStacks`, but waves count tenants, and a tenant's stacks stay together. Whatever has to go before a tenant,
 * such as a shared network, joins its wave. Any other stack that is no tenant's goes last. `picked` gives the first wave
 * whose selector a stack matches, and the rest of its tenant goes with it.
 */
export function placeTenants<Stack extends Candidate>(
  stacks: Stack[],
  before: Graph,
  waves: Wave[],
  tenantOf: ReadonlyMap<string, string>,
  picked: ReadonlyMap<string, number> = new Map(),
): Placed<Stack>[] {
  // A stack's ID has no space, so it cannot be taken for a tenant.
  const unitOf = (id: string): string => (tenantOf.has(id) ? `tenant ${tenantOf.get(id)}` : id);
  const byTenant = groupBy(
    stacks.filter(({ id }) => tenantOf.has(id) || picked.has(id)),
    ({ id }) => unitOf(id),
  );
  const tenants = Object.entries(byTenant).map(([id, own]) => ({
    id,
    isUnchanged: own.every((one) => one.isUnchanged),
  }));
  const inOrder = sortBy(tenants, [(tenant) => Number(tenant.isUnchanged)]);
  const pickedUnits = new Map<string, number>();
  for (const [id, wave] of picked) pickedUnits.set(unitOf(id), Math.min(wave, pickedUnits.get(unitOf(id)) ?? wave));
  const divided = divideIntoWaves(inOrder, waves, pickedUnits);

  const unitsBefore = graphOf(
    [...before].flatMap(([id, others]) => others.map((other) => [unitOf(id), unitOf(other)])),
  );
  const waveOf = new Map<string, number>();
  for (const [wave, units] of divided.entries()) {
    const own = units.map(({ id }) => id);
    for (const unit of [...own, ...reachable(unitsBefore, own).keys()]) if (!waveOf.has(unit)) waveOf.set(unit, wave);
  }

  const depthOf = depths(before);
  const lastWave = Math.max(0, divided.length - 1);
  const placed = stacks.map((stack) => ({
    stack,
    wave: waveOf.get(unitOf(stack.id)) ?? lastWave,
    depth: depthOf.get(stack.id) ?? 0,
  }));
  return sortBy(placed, ["wave", "depth"]);
}

/**
 * Breaks each cycle by dropping only the references that would close it. The rest still give an order, which a destroy
 * needs once the first stack of the cycle is gone. Declared links stay, as they form no cycle by themselves.
 */
export function withoutCycles(graph: Graph, declared: Graph): Graph {
  const cycleOf = cyclesOf(graph);
  const links = [...graph].flatMap(([from, targets]) => targets.map((to) => [from, to] as const));
  const [inCycles, others] = partition(
    links,
    ([from, to]) => cycleOf.has(from) && cycleOf.get(from) === cycleOf.get(to),
  );
  const kept = new Map<string, string[]>([...cycleOf.keys()].map((id) => [id, []]));
  for (const [from, to] of sortBy(inCycles, [([from, to]) => Number(!declared.get(from)?.includes(to))])) {
    const closesCycle = from === to || kept.get(to)?.includes(from) || reachable(kept, [to]).has(from);
    if (!closesCycle) kept.get(from)?.push(to);
  }
  return graphOf([...others, ...inCycles.filter(([from, to]) => kept.get(from)?.includes(to))]);
}

/** For each stack that is part of a cycle, one stack that stands for all that can reach each other. */
function cyclesOf(graph: Graph): Map<string, string> {
  const cycleOf = new Map<string, string>();
  for (const start of graph.keys()) {
    if (cycleOf.has(start)) continue;
    const ahead = [...reachable(graph, [start]).keys()];
    if (!ahead.includes(start)) continue;
    const waysBack = graphOf(ahead.flatMap((from) => (graph.get(from) ?? []).map((to) => [to, from])));
    for (const member of reachable(waysBack, [start]).keys()) cycleOf.set(member, start);
  }
  return cycleOf;
}
