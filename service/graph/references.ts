// Records which stacks a stack reads, and which outputs it got from them.
import { isEqual } from "es-toolkit";
import { StackyardError } from "../../model/errors.js";
import { digestsOf, partlyRead } from "../../model/stacks/outputs.js";
import { placesOf, referencesNamed, type Reference } from "../../model/stacks/references.js";
import type { ReferenceRow } from "../../store/graph-tables.js";
import { findOutputDigests, readReferenceRows, replaceReferenceRows, staleOf } from "../../store/references.js";
import { findStack } from "../../store/stacks.js";
import type { Db, StackRow } from "../../store/tables.js";
import { asRead } from "./outputs.js";

/** An `up` that has read the references. */
interface ReadingRun {
  /** On the store's clock. */
  startedAt: number;
  /** It has succeeded, and had no targets. */
  isWhole: boolean;
}

/**
 * Every change of a stack's references goes through here. `names` are as the program gave them, and the transaction
 * holds the stack. Without `run` they come from the state, which cannot end staleness: a refresh stores an upstream's
 * new outputs there, and updates no resource. A run that is not whole only adds references.
 */
export async function recordReferences(trx: Db, stack: StackRow, names: string[], run?: ReadingRun): Promise<void> {
  const stored = await readReferenceRows(trx, stack.id);
  const before = new Map(stored.map((row) => [row.upstream_id, row]));
  const after = new Map(run && !run.isWhole ? before : []);
  // A preview of somebody else's stack must not leave a dependent behind that nobody can see.
  for (const reference of stack.listed ? referencesNamed(names, stack) : []) {
    const row = await rowOf(trx, stack.id, reference, before.get(reference.upstreamId), run);
    // Two references can name the same stack in different organizations.
    if (row.linked || !after.get(row.upstream_id)?.linked) after.set(row.upstream_id, row);
  }
  if (!isEqual(before, after)) await replaceReferenceRows(trx, stack.id, [...after.values()]);
}

async function rowOf(
  trx: Db,
  stackId: string,
  { upstreamId, place }: Reference,
  earlier: ReferenceRow | undefined,
  run: ReadingRun | undefined,
): Promise<ReferenceRow> {
  const row = { stack_id: stackId, upstream_id: upstreamId, place, linked: 1, read_digest: null, read_outputs: null };
  if (earlier?.linked && !run) return { ...earlier, place };
  const upstream = await findStack(trx, upstreamId);
  if (!upstream?.listed || !placesOf(upstream).includes(place)) {
    // An `up` has read it all the same, so it is now some other stack of that name, or one that was released.
    return { ...row, linked: 0 };
  }
  const records = (await findOutputDigests(trx, upstreamId))?.by_name;
  if (!records) return row;
  const read = digestsOf(records, run?.startedAt);
  const earlierRead = run?.isWhole ? null : earlier?.read_outputs;
  return { ...row, ...asRead(earlierRead ? partlyRead(earlierRead, read) : read) };
}

/** Work that was started for a stale stack is skipped if something else has brought the stack up to date meanwhile. */
export async function requireStale(db: Db, stackId: string): Promise<void> {
  if ((await staleOf(db, stackId)).length > 0) return;
  throw new StackyardError("not_needed", "It already has the latest outputs of the stacks that it reads.");
}
