// A newer list replaces an earlier one that is about the same stacks, and cancels whatever that one has not started.
import { endsStack } from "../../model/deployments/operations.js";
import { isFinal } from "../../model/deployments/status.js";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { isOver } from "../../model/rollouts/rules.js";
import { getDeployment } from "../../store/deployments.js";
import { findMembers, listOpenListMembers, type ListMember } from "../../store/members.js";
import { listUnfinishedRollouts } from "../../store/rollouts.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import { cancelDeployment } from "../deployments/cancel.js";
import { authorizeRollout } from "../identity/access.js";
import { cancelRollout } from "../rollouts/status.js";
import type { Service } from "../service.js";
import { transactOnRollout } from "../transaction.js";

export interface NewerList {
  stacks: Set<string>;
  /** It prunes in these projects, so it concerns all of their stacks. */
  wholeProjects: string[];
}

/** The unfinished rollouts of the lists that the newer one replaces, oldest first. */
export async function findReplaced(db: Db, newer: NewerList): Promise<RolloutRow[]> {
  const unfinished = await listUnfinishedRollouts(db);
  // A signup's stacks are never pruned, so a list that prunes their project does not concern them.
  const signups = new Set(unfinished.filter(({ plan }) => plan.signup).map(({ id }) => id));
  const isConcerned = ({ rollout_id, stack_id, project }: ListMember): boolean =>
    newer.stacks.has(stack_id) || (newer.wholeProjects.includes(project) && !signups.has(rollout_id));
  const concerned = new Set((await listOpenListMembers(db)).filter(isConcerned).map((member) => member.rollout_id));
  // A list's ups and its destroys are called off together.
  for (const { id, after_id } of unfinished) {
    if (after_id !== null && (concerned.has(id) || concerned.has(after_id))) concerned.add(id).add(after_id);
  }
  return unfinished.filter(({ id }) => concerned.has(id));
}

/**
 * A running `up` is left to finish, and the newer list's deployment queues behind it. A destroy is stopped even if it
 * is running.
 */
export async function callOff(service: Service, actor: Actor, rollouts: RolloutRow[]): Promise<void> {
  const { db } = service.store;
  for (const rollout of rollouts) await authorizeRollout(db, actor, "manage", rollout);
  for (const { id } of rollouts.toReversed()) {
    await transactOnRollout(service, id, async (tx, rollout) => {
      if (!isOver(rollout.status)) await cancelRollout(tx, actor, rollout, `${actor.name} applied a newer list`);
    });
    for (const { deployment_id } of await findMembers(db, id, { status: "running" })) {
      const row = await getDeployment(db, deployment_id ?? "");
      const goesOn = row.status === "running" && !endsStack(row.operation);
      if (!goesOn && !isFinal(row.status)) await cancelDeployment(service, actor, row.id, false);
    }
  }
}

/**
 * Throws while an earlier list's destroy of one of the stacks is still stopping, since what that stack needs is not
 * known yet.
 */
export async function requireNoneBeingDestroyed(db: Db, stacks: Set<string>): Promise<void> {
  for (const { stack_id, deployment_id } of await listOpenListMembers(db)) {
    const row = deployment_id !== null && stacks.has(stack_id) ? await getDeployment(db, deployment_id) : undefined;
    if (row?.status !== "running" || !endsStack(row.operation)) continue;
    const message = `An earlier list had begun to destroy ${stack_id}, and ${row.id} is being stopped. Apply this list again when that has ended.`;
    throw new StackyardError("wrong_status", message);
  }
}
