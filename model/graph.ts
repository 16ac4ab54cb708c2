/** For each stack, the stacks that must go before it. */
export type Graph = ReadonlyMap<string, readonly string[]>;

export function reversed(graph: Graph): Graph {
  const result = new Map<string, string[]>();
  for (const [node, targets] of graph) {
    for (const target of targets) (result.get(target) ?? result.set(target, []).get(target))?.push(node);
  }
  return result;
}

/** Every node that the edges lead to from `starts`, each with the node that it was reached from. */
export function reachable(graph: Graph, starts: string[]): Map<string, string> {
  const found = new Map<string, string>();
  const pending = [...starts];
  for (const node of pending) {
    for (const next of graph.get(node) ?? []) {
      if (found.has(next)) continue;
      found.set(next, node);
      pending.push(next);
    }
  }
  return found;
}

export function cycleThrough(graph: Graph, start: string): string[] | undefined {
  const from = reachable(graph, [start]);
  if (!from.has(start)) return undefined;
  const path = [start];
  for (let node = from.get(start); node !== undefined && node !== start; node = from.get(node)) path.unshift(node);
  return [start, ...path];
}

/** The length of the longest chain before each node of a graph without cycles. A node that is absent has none. */
export function depths(graph: Graph): Map<string, number> {
  const followers = reversed(graph);
  const waiting = new Map([...graph].map(([node, before]) => [node, before.length]));
  const result = new Map<string, number>();
  const ready = [...followers.keys()].filter((node) => !waiting.get(node));
  for (const node of ready) {
    for (const next of followers.get(node) ?? []) {
      result.set(next, Math.max(result.get(next) ?? 0, (result.get(node) ?? 0) + 1));
      waiting.set(next, (waiting.get(next) ?? 0) - 1);
      if (waiting.get(next) === 0) ready.push(next);
    }
  }
  return result;
}
