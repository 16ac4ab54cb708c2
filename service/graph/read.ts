// Shows the links between stacks. A stack that the caller may not see is left out, with all that lies beyond it.
import { groupBy, partition } from "es-toolkit";
import type { Paging } from "../../model/deployments/deployment.js";
import { reachOf, stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Reach } from "../../model/identity/grants.js";
import { withoutCycles } from "../../model/rollouts/order.js";
import { diagramOf, type Diagram } from "../../model/stacks/diagram.js";
import type { GraphNode, GraphPage } from "../../model/stacks/graph-page.js";
import { cycleThrough, type Graph } from "../../model/stacks/graph.js";
import { readDependencies, readUpstreams } from "../../store/dependencies.js";
import { listAllDependents, readVisible } from "../../store/graph-pages.js";
import { readReferences, readStale } from "../../store/references.js";
import { listStackIds } from "../../store/stack-lists.js";
import { readOutlines } from "../../store/stack-outlines.js";
import { getStack } from "../../store/stacks.js";
import type { Db } from "../../store/tables.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";

const MOST_UPSTREAMS_SHOWN = 500;

export async function readGraphPage({ store }: Service, actor: Actor, id: string, paging: Paging): Promise<GraphPage> {
  const { db } = store;
  await authorizeStack(db, actor, "read", id);
  await getStack(db, id);
  const reach = reachOf(actor, "read");
  const above = await graphAbove(db, reach, [id]);
  const upstreams = [...above.keys()].filter((other) => other !== id);
  const { items, next, total } = await listAllDependents(db, reach, id, paging);
  const [root] = (await readNodes(db, reach, [id])) as [GraphNode];
  return {
    root,
    upstreams: await readNodes(db, reach, upstreams.slice(0, MOST_UPSTREAMS_SHOWN)),
    totalUpstreams: upstreams.length,
    cycle: cycleThrough(above, id) ?? null,
    items: await readNodes(db, reach, items),
    next,
    total,
  };
}

/** The stacks and all that lie above them, nearest first. */
async function graphAbove(db: Db, reach: Reach, ids: string[]): Promise<Graph> {
  const graph = new Map<string, string[]>();
  let level = ids;
  while (level.length > 0) {
    const upstreams = await readUpstreams(db, level);
    const visible = await readVisible(db, reach, [...upstreams.values()].flat());
    for (const each of level) graph.set(each, upstreams.get(each)?.filter((other) => visible.has(other)) ?? []);
    level = [...visible.keys()].filter((other) => !graph.has(other)).sort();
  }
  return graph;
}

/** The links of these stacks, in their order. The caller has checked that they are in reach. */
export async function readNodes(db: Db, reach: Reach, ids: string[]): Promise<GraphNode[]> {
  const declared = await readDependencies(db, ids);
  const read = await readReferences(db, ids);
  const stale = await readStale(db, ids);
  const named = [...ids, ...declared.map((row) => row.depends_on), ...read.map((row) => row.upstream_id)];
  const visible = await readVisible(db, reach, named);
  const isVisible = (id: string): boolean => visible.has(id);
  const declaredBy = groupBy(declared, (row) => row.stack_id);
  const readBy = groupBy(read, (row) => row.stack_id);

  return ids.map((id) => {
    // That it is stale is a fact about the stack itself, so it shows even if the cause may not.
    const [shown, hidden] = partition(stale[id] ?? [], ({ stack }) => isVisible(stack));
    return {
      stack: id,
      gone: visible.get(id) === false,
      dependsOn: (declaredBy[id] ?? []).map((row) => row.depends_on).filter(isVisible),
      references: (readBy[id] ?? []).map((row) => row.upstream_id).filter(isVisible),
      stale: hidden.length > 0 ? [...shown, { stack: null, outputs: [] }] : shown,
    };
  });
}

/** The stacks that match, with all their upstreams that the actor may see. */
export async function readDiagram({ store: { db } }: Service, actor: Actor, selector?: string): Promise<Diagram> {
  const { reach } = stackFilterFor(actor, "read");
  const matching = new Set(await listStackIds(db, { reach, selector }));
  const graph = await graphAbove(db, reach, [...matching]);
  const stale = new Set(await listStackIds(db, { reach, stale: true }));
  const outlines = await readOutlines(db, [...graph.keys()]);
  const stacks = [...outlines.values()].map(({ id, program }) => {
    return { id, program, stale: stale.has(id), matches: matching.has(id) };
  });
  return diagramOf(stacks, withoutCycles(graph, new Map()));
}
