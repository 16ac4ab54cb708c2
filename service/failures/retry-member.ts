// What a member of a rollout of retries asks for, when its turn comes.
import { StackyardError } from "../../model/errors.js";
import type { RolloutPlan } from "../../model/rollouts/rollout.js";
import { getDeployment } from "../../store/deployments.js";
import { findLaterUpdate, findRollbacksOf } from "../../store/failures.js";
import type { Store } from "../../store/store.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import type { Submission } from "../deployments/authorize.js";
import { requestOfRetry } from "../deployments/retry.js";

/** The failed deployment's own request, with the few options that the rollout may give anew. */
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
export function firstTryOf({ id, basis }: Pick<DeploymentRow, "id" | "basis">): string {
  return basis?.retries ?? id;
}

export function laterUpdateError(id: string): StackyardError {
  return new StackyardError("superseded", `It has had a later request, ${id}.`);
}

export function rolledBackError(id: string): StackyardError {
  return new StackyardError("superseded", `The rollout that asked for it has been rolled back, by ${id}.`);
}
