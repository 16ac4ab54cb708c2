// Rollbacks that somebody asks for: of one stack, or of a rollout.
import { omit, pick } from "es-toolkit";
import type { Deployment } from "../../model/deployments/deployment.js";
import { traitsOf } from "../../model/deployments/operations.js";
import type { RollbackRequest } from "../../model/deployments/request.js";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { revertTo } from "../../model/rollbacks/go-back.js";
import type { Steering } from "../../model/rollouts/rollout.js";
import { isOver } from "../../model/rollouts/rules.js";
import { getDeployment } from "../../store/deployments.js";
import { findMembers, hasMember } from "../../store/members.js";
import { findRolloutsBy } from "../../store/rollouts.js";
import { getStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { MemberRow, RolloutRow } from "../../store/tables.js";
import type { Submission } from "../deployments/authorize.js";
import { basisAt, basisOf } from "../deployments/basis.js";
import { findRepeat, submitDeployment } from "../deployments/submit.js";
import { toDeployment } from "../deployments/views.js";
import { authorizeStack } from "../identity/access.js";
import { collectResults } from "../rollouts/members.js";
import { createRollout, type NewMember } from "../rollouts/start.js";
import { cancelRollout } from "../rollouts/status.js";
import { undoPromotion } from "../rollouts/versions.js";
import type { Service } from "../service.js";
import type { Transaction } from "../transaction.js";
import { wayBackOf } from "./records.js";
import { findRollbackTarget } from "./target.js";

/** Queues an `up` with the version, the inputs and the config of an earlier one. It goes ahead of the stack's queue. */
export async function rollBackStack(
  service: Service,
  actor: Actor,
  stackId: string,
  request: RollbackRequest,
  idempotencyKey?: string,
): Promise<Deployment> {
  const { store } = service;
  await authorizeStack(store.db, actor, "deploy", stackId);
  const { to, dryRun, ...options } = request;
  const submission: Submission = {
    stackId,
    request: { ...options, operation: dryRun ? "preview" : "up" },
    origin: "rollback",
    idempotencyKey,
    askedFor: ["rollback", request],
  };
  const repeated = await findRepeat(store, submission);
  if (repeated) return toDeployment(service, repeated);

  const stack = await getStack(store.db, stackId);
  const { spec, deployment } = await findRollbackTarget(store, stack, to);
  submission.request.message ??= deployment && `Back to #${deployment.sequence}`;
  return submitDeployment(service, actor, { ...submission, revert: revertTo(spec), basis: basisOf(stack) });
}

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
export async function membersToRollBack(store: Store, rollout: RolloutRow): Promise<MemberRow[]> {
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
