// A rollout whose members each send the request of a failed deployment again.
import { compact, difference } from "es-toolkit";
import { traitsOf } from "../../model/deployments/operations.js";
import { refusalAt, StackyardError } from "../../model/errors.js";
import type { ParsedRetryRequest } from "../../model/failures/retry.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Reach } from "../../model/identity/grants.js";
import type { RolloutPlan } from "../../model/rollouts/rollout.js";
import { someOf } from "../../model/text/count.js";
import { lockPurpose } from "../../store/connect.js";
import { getDeployment } from "../../store/deployments.js";
import {
  findLaterUpdate,
  findRollbacksOf,
  listRetriable,
  listStacksOfDeployments,
  type RetriableRow,
} from "../../store/failures.js";
import type { Store } from "../../store/store.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import type { Submission } from "../deployments/authorize.js";
import { basisOfRetry } from "../deployments/basis.js";
import { requestOfRetry } from "../deployments/retry.js";
import { requireDestroyConfirmed } from "../rollouts/mass-destroy.js";
import type { LeftOut, NewMember, NewRollout } from "../rollouts/start.js";

const REASONS_NAMED = 3;

/** In the transaction that stores the rollout, this keeps two requests from taking the same failure. */
export async function checkRetry(
  trx: Db,
  actor: Actor,
  request: ParsedRetryRequest,
  { isProposal = false } = {},
): Promise<NewRollout> {
  const { stacks: stackIds, deployments, destroyCount, ...asked } = request;
  const { operation, project, selector, program, cause } = asked;
  const filter = { ...stackFilterFor(actor, "deploy", project), selector, program, cause };
  if (!isProposal) await lockPurpose(trx, "retry failures");
  const failures = pickShown(await listRetriable(trx, filter), request);
  const rollbacks = await findRollbacksOf(trx, failures.map(firstTryOf));

  const stacks: NewMember[] = [];
  const leftOut: LeftOut[] = [];
  for (const row of failures) {
    const refusal = whyNotRetried(row, operation, rollbacks.get(firstTryOf(row)));
    if (refusal) leftOut.push({ id: row.stack_id, refusal });
    else stacks.push(memberOf(row, selector));
  }
  leftOut.push(...(await findOvertaken(trx, filter.reach, deployments ?? [], failures)));
  if (stacks.length === 0) throw nothingToRetry(leftOut);
  if (traitsOf(operation).destroysStack && !isProposal) {
    const ids = stacks.map(({ id }) => id);
    const isNamed = (stackIds ?? deployments) !== undefined;
    await requireDestroyConfirmed(trx, actor, ids, { isNamed, stated: destroyCount });
  }
  const plan: RolloutPlan = { ...asked, failed: true, dryRun: false, maxFailures: asked.maxFailures ?? stacks.length };
  return { plan, change: {}, versions: {}, stacks, leftOut };
}

/** Throws if a named stack has no such failure, so that it is not left out silently. */
function pickShown(rows: RetriableRow[], { stacks, deployments }: ParsedRetryRequest): RetriableRow[] {
  const failedStacks = new Set(rows.map((row) => row.stack_id));
  const missing = stacks?.find((id) => !failedStacks.has(id));
  if (missing) throw refusalAt("stacks", `${missing} has no failed update that matches, or is not yours to deploy.`);
  const [stackIds, ids] = [stacks && new Set(stacks), deployments && new Set(deployments)];
  return rows.filter((row) => (stackIds?.has(row.stack_id) ?? true) && (ids?.has(row.id) ?? true));
}

/** The stacks whose failure was shown, and is not their last update any more. */
async function findOvertaken(db: Db, reach: Reach, shown: string[], failures: RetriableRow[]): Promise<LeftOut[]> {
  const failedIds = failures.map((row) => row.id);
  const failedStacks = failures.map((row) => row.stack_id);
  const stackIds = difference(await listStacksOfDeployments(db, difference(shown, failedIds), reach), failedStacks);
  const refusal = new StackyardError("superseded", "It has changed since its failure was shown.");
  return stackIds.map((id) => ({ id, refusal }));
}

function whyNotRetried(
  row: RetriableRow,
  operation: ParsedRetryRequest["operation"],
  rollback: string | undefined,
): StackyardError | undefined {
  if (row.operation !== operation) {
    const which = traitsOf(row.operation).destroysStack ? "a destroy" : "an up";
    return new StackyardError("wrong_status", `It failed in ${which}, and ups and destroys are retried separately.`);
  }
  if (row.retried_by) return new StackyardError("superseded", `${row.retried_by} is retrying it already.`);
  if (row.later_update) return laterUpdateError(row.later_update);
  if (rollback) return rolledBackError(rollback);
  if (row.pruned) return new StackyardError("wrong_status", "Its request is no longer on record.");
  return undefined;
}

function memberOf(row: RetriableRow, selector: string | undefined): NewMember {
  const basis = basisOfRetry(row);
  const selectors = compact([basis.selector, selector]).join(",");
  return { id: row.stack_id, basis: { ...basis, selector: selectors || undefined }, kept: { retry_of: row.id } };
}

function nothingToRetry(leftOut: LeftOut[]): StackyardError {
  const [first] = leftOut;
  if (!first) return new StackyardError("invalid_request", "No stack matches whose last update has failed.");
  const reasons = leftOut.map(({ id, refusal }) => `${id}: ${refusal.message}`);
  const lines = someOf(reasons, REASONS_NAMED, (count) => `${count} more are left out too.`);
  return new StackyardError(first.refusal.code, ["None of the failures can be retried.", ...lines].join("\n"));
}

/** What a member asks for: the failed deployment's own request, with the few options that the rollout may give anew. */
export async function retryOf(
  store: Store,
  id: string,
  plan: RolloutPlan,
  stack: StackRow | undefined,
): Promise<Omit<Submission, "stackId">> {
  const { request: own, ...changes } = requestOfRetry(store, await getDeployment(store.db, id));
  const request = {
    ...own,
    // The labels were set when the first request was accepted, and setting them again could undo a later change.
    labels: undefined,
    message: plan.message ?? own.message,
    allowDeletes: plan.allowDeletes ?? own.allowDeletes,
    rollbackOnFailure: plan.rollbackOnFailure ?? own.rollbackOnFailure,
    checks: plan.checks ?? own.checks,
    health: plan.health ?? own.health,
  };
  // A first up may have failed before it gave the stack a program. The basis keeps a stack that is gone from coming back.
  return { ...changes, request, internal: stack?.program ? undefined : { mayCreate: true } };
}

/**
 * A basis knows only of work that has applied. But a retry must not follow a destroy that is queued or has failed, or
 * another retry of the same failure, or the rollback of the rollout that asked for it. The transaction holds the stack.
 */
export async function requireNoLaterUpdate(trx: Db, failedId: string, rolloutId: string): Promise<void> {
  const later = await findLaterUpdate(trx, failedId, rolloutId);
  if (later) throw laterUpdateError(later);
  const [rollback] = (await findRollbacksOf(trx, [firstTryOf(await getDeployment(trx, failedId))])).values();
  if (rollback) throw rolledBackError(rollback);
}

/** The deployment that a chain of retries began with. */
function firstTryOf({ id, basis }: Pick<DeploymentRow, "id" | "basis">): string {
  return basis?.retries ?? id;
}

function laterUpdateError(id: string): StackyardError {
  return new StackyardError("superseded", `It has had a later request, ${id}.`);
}

function rolledBackError(id: string): StackyardError {
  return new StackyardError("superseded", `The rollout that asked for it has been rolled back, by ${id}.`);
}
