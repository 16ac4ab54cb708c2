// A stack reference reads only the backend of its own stack, so stacks that read each other have to move together.
import { StackyardError } from "../errors.js";
import { graphOf, reachable } from "../stacks/graph.js";
import type { StateMoves } from "./versions.js";

/** A reader, and the stack that it reads. */
export type Link = readonly [reader: string, upstream: string];

/** The columns of a stack that say where its state is. */
interface StatePlace {
  backend: string | null;
  program: string | null;
  resources: number;
  moves: StateMoves | null;
}

/** Null if no state of it is known. A preview records a backend too, though the stack may not exist there. */
export function homeOf({ backend, program, resources, moves }: StatePlace): string | null {
  return program !== null || resources > 0 || moves?.home === backend ? backend : null;
}

/** The groups that hold these stacks. A group is all that links join, in either direction, and comes only once. */
export function groupsOf(stackIds: string[], links: Link[]): string[][] {
  const neighbours = graphOf(
    links.flatMap(([reader, upstream]): Link[] => [
      [reader, upstream],
      [upstream, reader],
    ]),
  );
  const seen = new Set<string>();
  const groups: string[][] = [];
  for (const id of stackIds) {
    if (seen.has(id)) continue;
    const group = [...new Set([id, ...reachable(neighbours, [id]).keys()])];
    for (const member of group) seen.add(member);
    groups.push(group);
  }
  return groups;
}

/** `others` names the stacks that would stay behind. */
export function partingError(stackId: string, others: string): StackyardError {
  const cause = `That would separate ${stackId} from stacks that it reads, or that read it: ${others}.`;
  return new StackyardError("has_dependents", `${cause} Move them all together.`);
}
