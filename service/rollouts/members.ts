// Starts a rollout's members, and collects their results.
import { chunk, isEqual } from "es-toolkit";
import type { CheckState } from "../../model/checks/measurement.js";
import { dueTimeOf } from "../../model/checks/rules.js";
import { statusAfter } from "../../model/deployments/status.js";
import { isGuardRefusal, orRefusal, StackyardError } from "../../model/errors.js";
import type { Undo } from "../../model/rollbacks/undo.js";
import type { MemberChange, RolloutPlan } from "../../model/rollouts/rollout.js";
import { blocksDependents, memberStatusAfter, operationOf } from "../../model/rollouts/rules.js";
import { reachable, reversed } from "../../model/stacks/graph.js";
import { changeOfMember, countMembers, findEndedMembers, hasMember, updateMembers } from "../../store/members.js";
import { ROWS_PER_STATEMENT } from "../../store/queries.js";
import { findStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { Db, MemberRow, RolloutRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { authorizeRequest, type Submission } from "../deployments/authorize.js";
import { checkBasis } from "../deployments/basis.js";
import { prepare } from "../deployments/prepare.js";
import { accept } from "../deployments/submit.js";
import { requireNoLaterUpdate, retryOf } from "../failures/retry.js";
import { requireStale } from "../graph/references.js";
import { actorOfRollout } from "../identity/actors.js";
import { currentRightsOf } from "../identity/rights.js";
import { wayBackOf } from "../rollbacks/records.js";
import type { Service } from "../service.js";
import { placeStack } from "../stacks/place.js";
import { transactOnRollout, type Transaction } from "../transaction.js";
import { orderOf } from "./order.js";
import { deferIfThrottled, placesOf } from "./throttling.js";
import { versionToShip } from "./versions.js";

/** The error code of a member that was skipped because a stack that had to go before it failed. */
export const BLOCKED = "blocked";

/** Copies the results of the deployments that have ended to their members. The transaction holds the rollout. */
export async function collectResults(trx: Db, rollout: RolloutRow): Promise<void> {
  const failedStacks: string[] = [];
  for (const ended of await findEndedMembers(trx, rollout.id)) {
    if (await deferIfThrottled(trx, rollout, ended)) continue;
    const { error } = ended;
    const status = memberStatusAfter(ended.status);
    if (status === "failed" && blocksDependents(error?.code, rollout.rollback_of !== null))
      failedStacks.push(ended.stack_id);
    // Once any attempt has changed the stack, the member stays marked as applied.
    const applied = ended.applied ? 1 : undefined;
    const result = { status, applied, throttled: 0, error_code: error?.code ?? null, error: error?.message ?? null };
    const watch = watchColumnsOf(rollout, status === "succeeded" ? ended.checks : null);
    await updateMembers(trx, rollout.id, { position: ended.position }, { ...result, ...watch });
  }
  await skipDependents(trx, rollout, failedStacks);
}

/** What a member's row keeps of its checks, so that a query can find those that are due. A rollback watches nothing. */
export function watchColumnsOf(
  rollout: RolloutRow,
  states: CheckState[] | null,
): Pick<MemberRow, "check_due_at" | "checks_passed_at"> {
  if (!states?.length || rollout.rollback_of !== null) return { check_due_at: null, checks_passed_at: null };
  return {
    check_due_at: Math.min(...states.map((state) => dueTimeOf(state, rollout.checks_since))),
    checks_passed_at: Math.min(...states.map(({ passedAt }) => (passedAt ? Date.parse(passedAt) : 0))),
  };
}

export async function skipDependents(trx: Db, rollout: RolloutRow, failedStacks: string[]): Promise<void> {
  if (failedStacks.length === 0) return;
  const followers = reversed(await orderOf(trx, rollout.plan, rollout.rollback_of !== null));
  for (const failed of failedStacks) {
    const blocked = [...reachable(followers, [failed]).keys()];
    const skipped = {
      status: "skipped",
      error_code: BLOCKED,
      error: `${failed} had to go first, and failed.`,
    } as const;
    for (const stackIds of chunk(blocked, ROWS_PER_STATEMENT)) {
      await updateMembers(trx, rollout.id, { status: "pending", stackIds }, skipped);
    }
  }
}

/** Queues a member's deployment, or records why it was refused. Returns whether the member is now running. */
export async function startMember(service: Service, rollout: RolloutRow, member: MemberRow): Promise<boolean> {
  const result = await orRefusal(queueMember(service, rollout, member));
  if (!(result instanceof StackyardError)) return result;

  await ifStillDue(service, rollout, member, async ({ db }) => {
    const status = result.code === "stack_not_found" ? "skipped" : memberStatusAfter(statusAfter(result.code));
    const refused = { status, error_code: result.code, error: result.message } as const;
    await updateMembers(db, rollout.id, { position: member.position }, refused);
    if (status === "failed") await skipDependents(db, rollout, [member.stack_id]);
    if (!isGuardRefusal(result.code)) return;
    const entry = { stackId: member.stack_id, via: `rollout ${rollout.id}`, refusal: result };
    await audit(db, actorOfRollout(rollout), { action: "deployment.request", ...entry });
  });
  return false;
}

/** The deployment is queued in the transaction that marks the member, so a crash starts it neither twice nor never. */
async function queueMember(service: Service, rollout: RolloutRow, member: MemberRow): Promise<boolean> {
  const { store } = service;
  const actor = await currentRightsOf(store.db, actorOfRollout(rollout));
  const plan = rollout.plan;
  const stack = await findStack(store.db, member.stack_id);
  const { undo, change } = workOf(store, rollout, member);
  const { mayCreate, pool, ...asked } = change;
  const version = asked.version ?? (stack && (await versionToShip(store.db, plan, rollout.versions, stack)));
  const request = requestOf(plan, { ...asked, version });
  const basis = member.basis ?? undefined;
  // A stack that no longer matches the selector is skipped, even if its new labels have put it out of the actor's reach.
  if (stack) await checkBasis(store, { basis, operation: request.operation, rolloutId: rollout.id }, stack);
  const internal = { mayCreate, signup: plan.signup };
  // A dry run cannot know which stacks will be stale when their turn comes.
  if (plan.stale && !plan.dryRun) await requireStale(store.db, member.stack_id);
  const retry = member.retry_of === null ? undefined : await retryOf(store, member.retry_of, plan, stack);
  const submission = { stackId: member.stack_id, request, undo, internal, ...retry, basis, rollout };
  const prepared = await prepare(service, await authorizeRequest(store, actor, { ...submission, origin: "rollout" }));
  return ifStillDue(service, rollout, member, async (tx, latest) => {
    if (pool !== undefined) await placeStack(tx.db, actor, member.stack_id, pool);
    const { id } = await accept(tx, service.settings, { ...prepared, rollout: latest });
    if (member.retry_of !== null) await requireNoLaterUpdate(tx.db, member.retry_of, rollout.id);
    const started = { status: "running", deployment_id: id, error: null } as const;
    await updateMembers(tx.db, rollout.id, { position: member.position }, started);
  });
}

function workOf(store: Store, rollout: RolloutRow, member: MemberRow): { undo?: Undo; change: MemberChange } {
  if (rollout.rollback_of === null) return { change: changeOfMember(store, rollout, member) };
  const wayBack = wayBackOf(store, member);
  if (wayBack) return wayBack;
  throw new StackyardError("wrong_status", "The stack's inputs from before the rollout are not on record.");
}

function requestOf(plan: RolloutPlan, change: MemberChange): Submission["request"] {
  const { operation, message, allowDeletes, rollbackOnFailure, health, checks } = plan;
  const request = { operation, ...change, message, allowDeletes, rollbackOnFailure, health, checks };
  if (!plan.dryRun) return request;
  return { ...request, operation: operationOf(plan), refresh: "combined" };
}

/** Runs `work` in a transaction and returns true, unless a person or another worker has moved the rollout meanwhile. */
function ifStillDue(
  service: Service,
  rollout: RolloutRow,
  member: MemberRow,
  work: (tx: Transaction, latest: RolloutRow) => Promise<void>,
): Promise<boolean> {
  return transactOnRollout(service, rollout.id, async (tx, latest) => {
    if (latest.status !== "running" || !isEqual(latest.actor, rollout.actor)) return false;
    if (!(await hasMember(tx.db, rollout.id, { position: member.position, status: "pending" }))) return false;
    const running = await countMembers(tx.db, rollout.id, { status: "running" });
    if (running >= (await placesOf(tx.db, latest, Date.now()))) return false;
    await work(tx, latest);
    return true;
  });
}
