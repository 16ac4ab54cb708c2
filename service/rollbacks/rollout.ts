// The rollback of a rollout, and the question what it would do.
import { omit, pick, sortBy } from "es-toolkit";
import { changedPaths } from "../../model/deployments/basis.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical } from "../../model/json.js";
import type { RolloutRollback } from "../../model/rollouts/proposal.js";
import type { Steering } from "../../model/rollouts/rollout.js";
import { isOver, requireActionFits } from "../../model/rollouts/rules.js";
import { titleOfRollout } from "../../model/rollouts/title.js";
import { compareSpecs } from "../../model/stacks/comparison.js";
import { getDeployment } from "../../store/deployments.js";
import { findMembers, hasMember } from "../../store/members.js";
import { findRolloutsBy } from "../../store/rollouts.js";
import { getStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { MemberRow, RolloutRow } from "../../store/tables.js";
import { authorizeRequest } from "../deployments/authorize.js";
import { basisAt, checkBasis } from "../deployments/basis.js";
import { checkGuards } from "../deployments/guards.js";
import { prepare } from "../deployments/prepare.js";
import { authorizeRollout, authorizeStacks, getVisibleRollout } from "../identity/access.js";
import { collectResults } from "../rollouts/members.js";
import { createRollout, type NewMember } from "../rollouts/start.js";
import { cancelRollout } from "../rollouts/status.js";
import { promotionsToUndo, undoPromotion } from "../rollouts/versions.js";
import type { Service } from "../service.js";
import type { Transaction } from "../transaction.js";
import { wayBackOf } from "./records.js";

type Group = RolloutRollback["groups"][number];

/** Starts a rollout that gives each changed stack its earlier version and values, and leaves all else as it is. */
export async function rollBackRollout(
  tx: Transaction,
  actor: Actor,
  rollout: RolloutRow,
  { stackCount }: Steering = {},
): Promise<RolloutRow> {
  await collectResults(tx.db, rollout);
  const members = await membersToRollBack(tx, rollout);
  if (stackCount !== undefined && stackCount !== members.length) {
    throw new StackyardError("superseded", "The rollout has changed more stacks since they were shown. Look again.");
  }
  const stacks: NewMember[] = [];
  for (const member of members) {
    const basis = basisAt(await getDeployment(tx.db, member.deployment_id ?? ""));
    stacks.push({ id: member.stack_id, basis, kept: pick(member, ["way_back", "version_before"]) });
  }
  await undoPromotion(tx.db, actor, rollout);
  if (!isOver(rollout.status)) await cancelRollout(tx, actor, rollout, `rolled back by ${actor.name}`);

  const allAtOnce = { waves: ["100%"], soakSeconds: 0, approveWaves: false };
  const message = `Rollback of ${rollout.id}`;
  const plan = {
    ...omit(rollout.plan, ["version", "promote", "override", "signup", "stale", "by", "onFailure"]),
    ...allAtOnce,
    rollbackOnFailure: false,
    message,
  };
  return createRollout(tx, actor, { plan, change: {}, versions: {}, stacks, rollbackOf: rollout.id });
}

/** Throws if the rollout cannot be rolled back. */
async function membersToRollBack(store: Store, rollout: RolloutRow): Promise<MemberRow[]> {
  const { db } = store;
  const refusal = (why: string): StackyardError =>
    new StackyardError("wrong_status", `The rollout cannot be rolled back: ${why}.`);
  if (!traitsOf(rollout.plan.operation).remembersRequest || rollout.rollback_of) {
    throw refusal("it did not update stacks, or is a rollback itself");
  }
  if (rollout.plan.failed) throw refusal("it only retries earlier requests. Roll back the stacks themselves");
  const undoing = (await findRolloutsBy(db, "rollback_of", rollout.id)).find(({ status }) => !isOver(status));
  if (undoing) throw refusal(`${undoing.id} is doing that already`);

  if (await hasMember(db, rollout.id, { status: "running" }))
    throw refusal("some of its deployments are still running");
  const applied = await findMembers(db, rollout.id, { applied: 1 });
  if (applied.length === 0) throw refusal("it has changed no stack");
  const changed = applied.filter((member) => wayBackOf(store, member));
  if (changed.length > 0) return changed;
  throw refusal("it set no values on a stack that was there, and moved none from one version to another");
}

/** Says what rolling the rollout back would do to each stack as it is now, and stores nothing. */
export async function proposeRolloutRollback(service: Service, actor: Actor, id: string): Promise<RolloutRollback> {
  const { store } = service;
  const rollout = await getVisibleRollout(store.db, actor, id);
  await authorizeRollout(store.db, actor, "deploy", rollout);
  requireActionFits("rollback", rollout.status);
  const members = await membersToRollBack(store, rollout);
  const stackIds = members.map((member) => member.stack_id);
  await authorizeStacks(store, actor, "deploy", stackIds);

  const groups = new Map<string, Group>();
  const leftOut: RolloutRollback["leftOut"] = [];
  for (const member of members) {
    const found = await orRefusal(changesOf(service, actor, member));
    if (found instanceof StackyardError) {
      leftOut.push({ stack: member.stack_id, reason: found.message });
      continue;
    }
    const group = groups.get(canonical(found)) ?? { ...found, stacks: [] };
    group.stacks.push(member.stack_id);
    groups.set(canonical(found), group);
  }
  const stacks = members.length - leftOut.length;
  return {
    title: titleOfRollout({ plan: rollout.plan, stacks, isRollback: true }),
    groups: sortBy([...groups.values()], [(group) => -group.stacks.length]),
    leftOut,
    promotes: await promotionsToUndo(store.db, rollout),
    confirmation: { stackCount: members.length },
  };
}

/** Takes the steps that the stack's deployment would take before it runs, and throws what would stop it. */
async function changesOf(service: Service, actor: Actor, member: MemberRow): Promise<Omit<Group, "stacks">> {
  const { store } = service;
  const { undo, change } = wayBackOf(store, member) ?? {};
  const basis = basisAt(await getDeployment(store.db, member.deployment_id ?? ""));
  const work = { operation: "up", origin: "rollout" } as const;
  const request = { ...change, operation: work.operation };
  const submission = { stackId: member.stack_id, request, origin: work.origin, undo, basis };
  const { before, spec, options } = await prepare(service, await authorizeRequest(store, actor, submission));

  const stack = await getStack(store.db, member.stack_id);
  await checkBasis(store, { ...work, basis }, stack, changedPaths(before, spec));
  const { program, profiles, version = null } = spec;
  await checkGuards(store.db, { ...work, actor, options, program, profiles, version }, stack);
  return { program: program ?? "", differences: compareSpecs(before, spec) };
}
