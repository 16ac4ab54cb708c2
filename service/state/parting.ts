// The guard that keeps a move from parting stacks that read each other.
import { union, uniq } from "es-toolkit";
import type { Actor } from "../../model/identity/actor.js";
import type { MoveOptions } from "../../model/stacks/spec.js";
import { homeOf, partingError } from "../../model/state/groups.js";
import { readersIn, readHomes, readPendingMoves } from "../../store/moves.js";
import { referencesOf } from "../../store/references.js";
import type { Db, StackRow } from "../../store/tables.js";
import { visibleNamesOf } from "../identity/access.js";

/** How many stacks a refusal names. */
const STACKS_NAMED = 10;

/** For a stack that moves alone. Stacks that are in another backend already are not parted from it by this move. */
export async function requireNotParting(db: Db, actor: Actor, stack: StackRow, move: MoveOptions): Promise<void> {
  const from = homeOf(stack) ?? move.from;
  if (from === undefined || from === move.to) return;
  const neighbours = union(await referencesOf(db, stack.id), await readersIn(db, stack.id, from));
  const left = await stayingIn(db, neighbours, from, move.to);
  if (left.length > 0) throw partingError(stack.id, await namesForRefusal(db, actor, left));
}

/** Those of the stacks that have their state in `from`, and are not on their way to `to`. */
export async function stayingIn(db: Db, stackIds: string[], from: string, to: string): Promise<string[]> {
  // A move that ends between the two queries is seen by the second.
  const pending = await readPendingMoves(db, stackIds);
  const homes = await readHomes(db, stackIds);
  return stackIds.filter((id) => homes.get(id) === from && pending.get(id)?.to !== to);
}

/** Names a few of the stacks, of those that the actor may see. */
export async function namesForRefusal(db: Db, actor: Actor, stackIds: string[]): Promise<string> {
  const names = uniq(await visibleNamesOf(db, actor, stackIds.slice(0, STACKS_NAMED))).join(", ");
  return stackIds.length > STACKS_NAMED ? `${names}, and more` : names;
}
