// Says what rolling a rollout back would do to each stack as it is now, and stores nothing.
import { sortBy } from "es-toolkit";
import { changedPaths } from "../../model/deployments/basis.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { canonical } from "../../model/json.js";
import type { RolloutRollback } from "../../model/rollouts/proposal.js";
import { requireActionFits } from "../../model/rollouts/rules.js";
import { titleOfRollout } from "../../model/rollouts/title.js";
import { compareSpecs } from "../../model/stacks/comparison.js";
import { getDeployment } from "../../store/deployments.js";
import { getStack } from "../../store/stacks.js";
import type { MemberRow } from "../../store/tables.js";
import { authorizeRequest } from "../deployments/authorize.js";
import { basisAt, checkBasis } from "../deployments/basis.js";
import { checkGuards } from "../deployments/guards.js";
import { prepare } from "../deployments/prepare.js";
import { authorizeRollout, authorizeStacks, getVisibleRollout } from "../identity/access.js";
import { promotionsToUndo } from "../rollouts/versions.js";
import type { Service } from "../service.js";
import { wayBackOf } from "./records.js";
import { membersToRollBack } from "./requests.js";

type Group = RolloutRollback["groups"][number];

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
  const submission = { stackId: member.stack_id, request: { ...change, operation: work.operation }, undo, basis };
  const authorized = await authorizeRequest(store, actor, { ...submission, origin: work.origin });
  const { before, spec, options } = await prepare(service, authorized);

  const stack = await getStack(store.db, member.stack_id);
  await checkBasis(store, { ...work, basis }, stack, changedPaths(before, spec));
  const { program, profiles, version = null } = spec;
  await checkGuards(store.db, { ...work, actor, options, program, profiles, version }, stack);
  return { program: program ?? "", differences: compareSpecs(before, spec) };
}
