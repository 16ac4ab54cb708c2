import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { withoutCycles } from "../../model/rollouts/order.js";
import { diagramOf, type Diagram } from "../../model/stacks/diagram.js";
import { listStackIds } from "../../store/stack-lists.js";
import { readOutlines } from "../../store/stack-outlines.js";
import type { Service } from "../service.js";
import { graphAbove } from "./read.js";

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
