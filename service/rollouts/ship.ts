// A dry run is a plan. This works out the rollout that it has previewed, with the same stacks, versions and values.
import { omit } from "es-toolkit";
import { StackyardError } from "../../model/errors.js";
import { authorize } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { ShipRequest } from "../../model/rollouts/rollout.js";
import { isOver } from "../../model/rollouts/rules.js";
import { findMembers, readMemberDiffs } from "../../store/members.js";
import { changeOfRollout, findRolloutsBy } from "../../store/rollouts.js";
import type { Store } from "../../store/store.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import { authorizeRollout } from "../identity/access.js";
import { requireNotBlocked } from "../versions/promote.js";
import { shownChangeOf } from "./describe.js";
import { findChangingUpstreams } from "./downstream.js";
import type { NewMember, NewRollout } from "./start.js";

export async function checkShipping(
  store: Store,
  actor: Actor,
  dryRun: RolloutRow,
  { from, ...pace }: ShipRequest,
): Promise<NewRollout> {
  const { db } = store;
  await authorizeRollout(db, actor, "deploy", dryRun);
  await requireShippable(db, dryRun);

  // The dry run's override of windows is not inherited: whoever ships it has to give their own.
  const plan = { ...omit(dryRun.plan, ["override"]), ...pace, dryRun: false };
  if (plan.promote) authorize(actor, "release");
  const versions = dryRun.versions;
  for (const id of Object.values(versions)) await requireNotBlocked(db, id);

  const values = { change: changeOfRollout(store, dryRun), shownChange: shownChangeOf(store, dryRun) };
  const stacks = await membersOf(db, dryRun);
  return { plan, ...values, versions, stacks, shared: dryRun.shared ?? undefined, from };
}

async function requireShippable(db: Db, dryRun: RolloutRow): Promise<void> {
  const refusal = (why: string): StackyardError =>
    new StackyardError("wrong_status", `The dry run cannot be shipped: ${why}.`);
  if (!dryRun.plan.dryRun) throw new StackyardError("wrong_status", `${dryRun.id} is not a dry run.`);
  if (dryRun.shared === null) throw refusal("an earlier release made it. Run it again");
  if (dryRun.status === "cancelled" || !isOver(dryRun.status)) throw refusal(`it is ${dryRun.status}`);
  const [shipped] = await findRolloutsBy(db, "from_id", dryRun.id);
  if (shipped) throw new StackyardError("superseded", `The dry run has been shipped already, by ${shipped.id}.`);
}

/** Includes the stacks whose preview failed, so that they fail visibly in the rollout and are not left out silently. */
async function membersOf(db: Db, dryRun: RolloutRow): Promise<NewMember[]> {
  const changing = new Set((await findChangingUpstreams(db, dryRun)).keys());
  for await (const { stack_id, diff } of readMemberDiffs(db, dryRun.id)) if (diff?.length !== 0) changing.add(stack_id);

  const members = (await findMembers(db, dryRun.id, {})).flatMap(({ stack_id: id, status, basis }) =>
    status === "skipped" || basis === null ? [] : [{ id, basis, isUnchanged: !changing.has(id) }],
  );
  if (members.length > 0) return members;
  throw new StackyardError("wrong_status", "The dry run cannot be shipped: it has skipped every stack.");
}
