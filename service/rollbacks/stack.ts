// The rollback of one stack that somebody asks for: what it goes back to, and what that would change.
import { revisionOf } from "../../model/deployments/basis.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import type { GuardedWork } from "../../model/deployments/guards.js";
import { traitsOf } from "../../model/deployments/operations.js";
import type { RollbackRequest } from "../../model/deployments/request.js";
import { titleOf } from "../../model/deployments/titles.js";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { goBack, isSameRevert, revertTo } from "../../model/rollbacks/go-back.js";
import type { RollbackPlan } from "../../model/rollbacks/plan.js";
import { compareSpecs } from "../../model/stacks/comparison.js";
import { sensitiveValues, type Spec } from "../../model/stacks/spec.js";
import { getDeployment, listDeployments } from "../../store/deployments.js";
import { getStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { toTime, type DeploymentRow, type StackRow } from "../../store/tables.js";
import type { Submission } from "../deployments/authorize.js";
import { basisAt, basisOf, checkBasis } from "../deployments/basis.js";
import { refusalOfGuards } from "../deployments/destroy-plan.js";
import { rememberedSpec } from "../deployments/queue.js";
import { specOf } from "../deployments/request.js";
import { findRepeat, submitDeployment } from "../deployments/submit.js";
import { toDeployment } from "../deployments/views.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";

/** How many of the newest good ups are searched for the one that a remembered spec came from. */
const UPS_SEARCHED = 50;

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

/** Says what `rollBackStack` would give the stack. */
export async function planRollback(
  { store }: Service,
  actor: Actor,
  stackId: string,
  to?: string,
): Promise<RollbackPlan> {
  await authorizeStack(store.db, actor, "read", stackId);
  const stack = await getStack(store.db, stackId);
  const { spec: earlier, deployment } = await findRollbackTarget(store, stack, to);
  const present = rememberedSpec(store, stack);
  // An input that was secret then comes back with its value, and the present spec no longer knows it as a secret.
  const secretInputs = [...present.secretInputs, ...earlier.secretInputs, ...sensitiveValues(earlier)];
  const after = { ...goBack(present, { revert: revertTo(earlier) }), secretInputs };
  const { program, version = null, profiles } = after;
  const work: GuardedWork = { actor, operation: "up", origin: "rollback", options: {}, program, version, profiles };
  return {
    revision: revisionOf(stack),
    target: deployment ? toTarget(deployment) : null,
    program,
    version,
    differences: compareSpecs(present, after),
    refusal: await refusalOfGuards(store.db, work, stack),
  };
}

function toTarget(row: DeploymentRow): RollbackPlan["target"] {
  const { id, sequence, message, requested_by: requestedBy } = row;
  return { id, sequence, title: titleOf(row), requestedBy, message, createdAt: toTime(row.created_at) };
}

interface RollbackTarget {
  spec: Spec;
  /** Absent if that `up` has been pruned, or lies too far back. */
  deployment?: DeploymentRow;
}

/** Without `to`, the last good `up` before the present one. */
async function findRollbackTarget(store: Store, stack: StackRow, to?: string): Promise<RollbackTarget> {
  if (to !== undefined) return namedTarget(store, stack, to);
  const spec = lastGoodSpec(store, stack);
  const filter = { stackId: stack.id, operation: "up", status: "succeeded" } as const;
  const { items } = await listDeployments(store.db, filter, { limit: UPS_SEARCHED });
  const deployment = items.find((row) => {
    const own = store.keys.open<Spec>(row.spec, stack.id);
    return own && isSameRevert(own, spec);
  });
  return { spec, deployment };
}

/**
 * The newest successful `up` that differs from the present spec. After a failed `up` that is the last one, and
 * otherwise the one before.
 */
function lastGoodSpec(store: Store, stack: StackRow): Spec {
  const present = rememberedSpec(store, stack);
  for (const sealed of [stack.good_spec, stack.earlier_spec]) {
    const spec = store.keys.open<Spec>(sealed, stack.id);
    if (spec && !isSameRevert(spec, present)) return spec;
  }
  const advice = "Choose the deployment to go back to.";
  throw new StackyardError("wrong_status", `${stack.id} has no earlier update with other code or inputs. ${advice}`);
}

async function namedTarget(store: Store, stack: StackRow, id: string): Promise<RollbackTarget> {
  const row = await getDeployment(store.db, id);
  if (row.stack_id !== stack.id)
    throw new StackyardError("invalid_request", `${id} is not a deployment of ${stack.id}`);
  if (!traitsOf(row.operation).remembersRequest || row.status !== "succeeded") {
    throw new StackyardError("wrong_status", `${id} is not a successful update, so the stack cannot go back to it.`);
  }
  await checkBasis(store, { basis: basisAt(row), operation: row.operation }, stack);
  return { spec: specOf(store, row), deployment: row };
}
