// How a change of outputs travels through a rollout's stacks.
import { graphOf, reachable, reversed } from "../../model/stacks/graph.js";
import { readUpstreams } from "../../store/dependencies.js";
import { listOutputForecasts } from "../../store/members.js";
import { readReferences, readStale } from "../../store/references.js";
import type { Db, RolloutRow } from "../../store/tables.js";

interface Downstream {
  stale: Set<string>;
  /** These read the stale ones, directly or through each other, and so may be stale by the time that their turn comes. */
  following: Set<string>;
}

export async function findStaleAmong(db: Db, stackIds: string[]): Promise<Downstream> {
  const stale = Object.keys(await readStale(db, stackIds));
  const references = await readReferences(db, stackIds);
  const readers = graphOf(references.map((row) => [row.upstream_id, row.stack_id]));
  return { stale: new Set(stale), following: new Set(reachable(readers, stale).keys()) };
}

/**
 * A preview reads its upstreams' outputs as they are now. This gives, for each stack of a dry run whose preview may
 * therefore show too little, its upstreams in the dry run whose outputs would change, or could.
 */
export async function findChangingUpstreams(db: Db, rollout: RolloutRow): Promise<Map<string, string[]>> {
  if (!rollout.plan.dryRun || rollout.plan.operation !== "up") return new Map();
  const members = await listOutputForecasts(db, rollout.id);
  // Nothing is known of a stack whose preview has failed, or has yet to run.
  const changing = members.filter(({ output_changes: names }) => names?.length !== 0).map(({ stack_id }) => stack_id);
  if (changing.length === 0) return new Map();

  const upstreams = await readUpstreams(
    db,
    members.map(({ stack_id }) => stack_id),
  );
  const affected = [...reachable(reversed(upstreams), changing).keys()];
  const mayChange = new Set([...changing, ...affected]);
  return new Map(affected.map((id) => [id, (upstreams.get(id) ?? []).filter((upstream) => mayChange.has(upstream))]));
}
