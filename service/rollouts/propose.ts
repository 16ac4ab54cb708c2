// Says what a rollout would do, by the very steps that would start it, and stores nothing.
import { traitsOf } from "../../model/deployments/operations.js";
import type { Actor } from "../../model/identity/actor.js";
import type { RolloutProposal } from "../../model/rollouts/proposal.js";
import { maskRolloutChange } from "../../model/rollouts/shown-change.js";
import { titleOfRollout } from "../../model/rollouts/title.js";
import { countOf } from "../../model/text/count.js";
import { waitAt } from "../../model/windows/windows.js";
import { STACK_TYPE } from "../../state/snapshot.js";
import { listFreezes } from "../../store/freezes.js";
import { countResources, readOutlines, type ResourceCounts, type StackOutline } from "../../store/stack-outlines.js";
import type { Store } from "../../store/store.js";
import { obeysWindows } from "../windows/waits.js";
import { nameOfShipped, warningsAbout } from "./describe.js";
import { orderOf, placeMembers } from "./order.js";
import { authorizeNewRollout, type NewRollout } from "./start.js";

export async function proposalOf(
  store: Store,
  actor: Actor,
  rollout: NewRollout,
): Promise<Omit<RolloutProposal, "confirmation">> {
  const { db } = store;
  const { plan, versions, pinned = [], leftOut = [] } = rollout;
  await authorizeNewRollout(store, actor, rollout);
  const stacks = await stacksOf(store, actor, rollout);
  const now = Date.now();
  const waits = plan.override === undefined && obeysWindows({ plan, rollback_of: null, override: null });
  return {
    title: titleOfRollout({ plan, stacks: stacks.length, versionName: await nameOfShipped(db, plan, versions) }),
    plan,
    versions,
    change: rollout.shownChange ?? maskRolloutChange(rollout.change, []),
    stacks,
    leftOut: [
      ...pinned.map(({ id }) => ({ stack: id, reason: "It is pinned to another version." })),
      ...leftOut.map(({ id, refusal }) => ({ stack: id, reason: refusal.message })),
    ],
    warnings: await warningsAbout(db, versions),
    wait: waits ? waitAt(now, null, await listFreezes(db, now)) : null,
  };
}

async function stacksOf({ db }: Store, actor: Actor, rollout: NewRollout): Promise<RolloutProposal["stacks"]> {
  const { plan } = rollout;
  const ids = rollout.stacks.map(({ id }) => id);
  const outlines = await readOutlines(db, ids);
  const destroys = traitsOf(plan.operation).destroysStack && !plan.dryRun;
  const dependents = destroys ? await orderOf(db, plan, false) : undefined;
  const held = await countResources(db, destroys ? ids : [], STACK_TYPE);

  // A stack's dependents come before it, so it is known by then whether they will be gone.
  const destroyed = new Set<string>();
  return (await placeMembers(db, actor, rollout)).map(({ stack, wave }) => {
    const outline = outlines.get(stack.id);
    const isNeeded = dependents?.get(stack.id)?.some((other) => !destroyed.has(other)) ?? false;
    const refusal = destroys ? refusalToDestroy(outline, held.get(stack.id), isNeeded) : null;
    if (refusal === null) destroyed.add(stack.id);
    const unchanged = stack.isUnchanged ?? false;
    const counts = { resources: held.get(stack.id)?.total ?? 0, retained: held.get(stack.id)?.retain ?? 0 };
    return { stack: stack.id, wave: wave + 1, ...counts, unchanged, refusal };
  });
}

/** The dependent is not named, since the caller may not see every stack. */
function refusalToDestroy(
  outline: StackOutline | undefined,
  held: ResourceCounts | undefined,
  isNeeded: boolean,
): string | null {
  if (outline?.protected) return "It is protected, so it will not be destroyed.";
  if (held?.protect) return `It has ${countOf(held.protect, "protected resource")}, so it will not be destroyed.`;
  return isNeeded ? "A stack that stays depends on it, so it will not be destroyed." : null;
}
