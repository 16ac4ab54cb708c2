import { omit, uniq } from "es-toolkit";
import type { Insertable } from "kysely";
import type { Basis } from "../../model/deployments/basis.js";
import { pinnedError } from "../../model/deployments/guards.js";
import type { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId } from "../../model/names.js";
import type { MemberChange, RolloutChange, RolloutPlan, ShownChange } from "../../model/rollouts/rollout.js";
import { permissionToRollOut } from "../../model/rollouts/rules.js";
import { mergeKeys } from "../../model/stacks/spec.js";
import { lockPurpose } from "../../store/connect.js";
import { keepLabels } from "../../store/labels.js";
import { insertRows } from "../../store/queries.js";
import { insertRollout } from "../../store/rollouts.js";
import { readSharedSnapshot, type SharedScope, type SharedSnapshot } from "../../store/shared-values.js";
import type { DeployedStack } from "../../store/stack-lists.js";
import { findStack, isUnused } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { Db, MemberRow, RolloutRow, Tables } from "../../store/tables.js";
import { audit, keysSetBy } from "../audit/record.js";
import { authorizeStacks, isLimitedByLabels } from "../identity/access.js";
import { toStoredActor } from "../identity/actors.js";
import { newId } from "../ids.js";
import type { Transaction } from "../transaction.js";
import { overrideBy } from "../windows/waits.js";
import { placeMembers } from "./order.js";
import { notifyOfRollout } from "./status.js";
import type { Shipped } from "./versions.js";

export interface NewMember {
  id: string;
  basis: Basis;
  /** The rollout changes neither its code nor its values, so it cannot serve as a canary. */
  isUnchanged?: boolean;
  /** A tenant of a list has a change of its own. */
  change?: MemberChange;
  /** In a rollback: what the original rollout recorded for undoing its change. In a retry: the failed deployment. */
  kept?: Partial<Pick<MemberRow, "way_back" | "version_before" | "retry_of">>;
}

/** A stack that matches, and that the rollout will not run. */
export interface LeftOut {
  id: string;
  refusal: Pick<StackyardError, "code" | "message">;
}

/** For a request with an idempotency key. */
export interface Keyed {
  id: string;
  bodyHash: string;
}

export interface NewRollout {
  plan: RolloutPlan;
  change: RolloutChange;
  shownChange?: ShownChange;
  versions: Shipped;
  stacks: NewMember[];
  /** These are listed as skipped. They take no place in a wave, so a pinned stack is never the canary. */
  pinned?: Pick<DeployedStack, "id" | "version">[];
  /** These are listed as skipped too. */
  leftOut?: LeftOut[];
  /** Default: the shared values as they are now. */
  shared?: SharedSnapshot;
  rollbackOf?: string;
  /** The rollout that must succeed first. */
  after?: string;
  /** The dry run that it ships. */
  from?: string;
  /** A hash of the list of tenants that it applies. */
  list?: string;
  keyed?: Keyed;
}

/** Stores a rollout, if the actor may deploy every one of its stacks. */
export async function createRollout(tx: Transaction, actor: Actor, rollout: NewRollout): Promise<RolloutRow> {
  const { plan, change, versions, stacks, rollbackOf, shownChange, keyed } = rollout;
  if (isLimitedByLabels(actor)) await keepLabelsOfNew(tx.db, stacks);
  await authorizeNewRollout(tx, actor, rollout);

  const id = keyed?.id ?? newId("rol");
  const { set = {}, ...others } = change;
  const members = await membersOf(tx, actor, id, rollout);
  await insertRows(tx.db, "members", members);

  const projects = uniq(members.map((member) => member.project));
  const isForThem = ({ project }: SharedScope): boolean => project === null || projects.includes(project);
  // A concurrent change of a set has to see this rollout, so that it keeps the values which the rollout ships.
  await lockPurpose(tx.db, "shared values");
  const snapshot = rollout.shared ?? (await readSharedSnapshot(tx.db));
  const shared = { ...snapshot, sets: snapshot.sets.filter(isForThem) };
  const row = await insertRollout(tx.db, {
    id,
    status: "running",
    plan,
    patch: tx.keys.seal(set, id),
    change: tx.keys.seal(others, id),
    shown_change: shownChange && tx.keys.seal(shownChange, id),
    body_hash: keyed && tx.keys.seal(keyed.bodyHash, id),
    override: plan.override ? overrideBy(actor, plan.override) : null,
    versions,
    caller: toStoredActor(actor),
    projects,
    shared,
    after_id: rollout.after,
    from_id: rollout.from,
    list: rollout.list && tx.keys.seal(rollout.list, id),
    rollback_of: rollbackOf,
    created_at: Date.now(),
  });
  const shipped = { versions, sets: keysSetBy(change), profiles: change.profiles, stacks: stacks.length };
  const details = { ...omit(plan, ["message"]), ...shipped, from: rollout.from, rollbackOf };
  await audit(tx.db, actor, { action: "rollout.start", target: id, details });
  await notifyOfRollout(tx.db, row);
  tx.afterCommit((workflows) => workflows.wakeRollout(id));
  return row;
}

export async function authorizeNewRollout(store: Store, actor: Actor, { plan, stacks }: NewRollout): Promise<void> {
  const stackIds = stacks.map((stack) => stack.id);
  // The scope `signup` depends on each row's program, so it is checked with the list, and again as each member starts.
  if (!plan.signup) await authorizeStacks(store, actor, permissionToRollOut(plan), stackIds);
  if (plan.override !== undefined) await authorizeStacks(store, actor, "override", stackIds);
}

async function membersOf(
  { db, keys }: Store,
  actor: Actor,
  id: string,
  rollout: NewRollout,
): Promise<Insertable<Tables["members"]>[]> {
  const { pinned = [], leftOut = [] } = rollout;
  const pending = (await placeMembers(db, actor, rollout)).map(({ stack, wave, depth }) => ({
    stack_id: stack.id,
    status: "pending" as const,
    wave,
    depth,
    change: stack.change && keys.seal(stack.change, stack.id),
    basis: stack.basis,
    ...stack.kept,
  }));
  const wave = pending.at(-1)?.wave ?? 0;
  const ofPinned = pinned.map(({ id, version }) => ({ id, refusal: pinnedError(id, version) }));
  const skipped = [...ofPinned, ...leftOut].map((stack) => {
    const { code, message } = stack.refusal;
    return { stack_id: stack.id, status: "skipped" as const, wave, depth: 0, error_code: code, error: message };
  });
  return [...pending, ...skipped].map((member, position) => {
    return { ...member, rollout_id: id, position, project: parseStackId(member.stack_id).project };
  });
}

/** Records the labels of stacks that are yet to be created, so that an actor limited by labels can follow the rollout. */
async function keepLabelsOfNew(trx: Db, stacks: NewRollout["stacks"]): Promise<void> {
  for (const { id, change } of stacks) {
    if (change?.mayCreate && isUnused(await findStack(trx, id)))
      await keepLabels(trx, id, mergeKeys({}, change.labels ?? {}));
  }
}
