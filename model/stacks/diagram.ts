// The links between some stacks, made ready to draw. Stacks that are alike share a box, so a large graph stays readable.
import { sortBy, uniq } from "es-toolkit";
import { z } from "zod";
import { depths, type Graph } from "./graph.js";

/** Up to this many stacks, each has a box of its own. */
const MOST_UNFOLDED = 24;
const MOST_BOXES = 100;
const MOST_NAMED = 100;

const boxSchema = z.object({
  stacks: z.array(z.string()).describe(`The first ${MOST_NAMED}`),
  count: z.number(),
  program: z.string().nullable(),
  stale: z.boolean(),
  matches: z.boolean().describe("False for stacks that are shown only because the others need them"),
  depth: z.number().describe("The length of its longest chain of upstreams"),
  upstreams: z.array(z.number()).describe("Positions in `items`"),
});
export type DiagramBox = z.infer<typeof boxSchema>;

export const diagramSchema = z.object({
  items: z.array(boxSchema).describe(`The first ${MOST_BOXES} boxes, by depth`),
  total: z.number().describe("How many boxes there are"),
  stacks: z.number().describe("How many stacks match"),
  stale: z.number().describe("How many of those are stale"),
});
export type Diagram = z.infer<typeof diagramSchema>;

interface DiagramStack extends Pick<DiagramBox, "program" | "stale" | "matches"> {
  id: string;
}

/** `upstreams` has no cycle, and leads only to these stacks. */
export function diagramOf(stacks: DiagramStack[], upstreams: Graph): Diagram {
  const depthOf = depths(upstreams);
  const boxes: DiagramBox[] = [];
  const positionOfStack = new Map<string, number>();
  const positionOfKind = new Map<string, number>();
  for (const { id, ...facts } of sortBy(stacks, [({ id }) => depthOf.get(id) ?? 0, "id"])) {
    // Its upstreams have a smaller depth, so they have their boxes already.
    const above = uniq((upstreams.get(id) ?? []).flatMap((other) => positionOfStack.get(other) ?? []));
    const kind = stacks.length > MOST_UNFOLDED ? JSON.stringify([facts, above.toSorted()]) : id;
    const position = positionOfKind.get(kind) ?? boxes.length;
    const box = (boxes[position] ??= { ...facts, stacks: [], count: 0, depth: depthOf.get(id) ?? 0, upstreams: above });
    box.count += 1;
    if (box.stacks.length < MOST_NAMED) box.stacks.push(id);
    positionOfKind.set(kind, position);
    positionOfStack.set(id, position);
  }
  const matching = stacks.filter(({ matches }) => matches);
  return {
    items: boxes.slice(0, MOST_BOXES),
    total: boxes.length,
    stacks: matching.length,
    stale: matching.filter(({ stale }) => stale).length,
  };
}
