// Deployments that are made from earlier ones: a retry, and a stack's rollback by hand.
import { omit } from "es-toolkit";
import type { Actor } from "../../model/actor.js";
import type { Deployment } from "../../model/deployment.js";
import { StackyardError } from "../../model/errors.js";
import { permissionToRun } from "../../model/guards.js";
import { traitsOf } from "../../model/operations.js";
import type { RollbackRequest } from "../../model/request.js";
import { isSameRevert, revertTo, type Intent, type Options, type Spec } from "../../model/spec.js";
import { isFinal } from "../../model/status.js";
import { getDeployment } from "../../store/deployments.js";
import { getStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { fromJson, type StackRow } from "../../store/tables.js";
import { authorizeDeployment, authorizeStack } from "../access.js";
import { basisAt, basisOf, basisOfRetry, checkBasis } from "../basis.js";
import type { Service } from "../service.js";
import { rememberedSpec } from "./queue.js";
import { findRepeat, submitDeployment, type Submission } from "./submit.js";
import { toDeployment } from "./views.js";

const internalOptions = [
  "ifRevision",
  "settling",
  "allowedProfiles",
  "sameProgram",
  "repairDrift",
  "adopt",
  "adoption",
  "mayCreate",
  "signup",
] as const;

/**
 * Queues the same request again, with the same version. It runs on the rights of whoever asks for the retry, and only
 * while the stack has had no later `up`.
 */
export async function retryDeployment(
  service: Service,
  actor: Actor,
  id: string,
  idempotencyKey?: string,
): Promise<Deployment> {
  const { db, keys } = service.store;
  const row = await getDeployment(db, id);
  await authorizeDeployment(db, actor, permissionToRun(row.operation), row);
  const refusal = (why: string): StackyardError =>
    new StackyardError("wrong_status", `${id} cannot be retried: ${why}.`);
  if (!isFinal(row.status)) throw refusal("it has not ended");
  if (!traitsOf(row.operation).requestable) throw refusal(`it is a ${row.operation}, which has a command of its own`);
  const intent = keys.open<Intent>(row.intent, row.stack_id);
  if (!intent) throw refusal("its request is no longer on record");

  const { undo, revert, followedVersion, fallbackVersion, ...change } = intent.changes.at(-1) ?? {};
  const options = omit(fromJson<Options>(row.options), internalOptions);
  const code = row.version === null ? {} : { program: row.program ?? undefined, version: row.version };
  return submitDeployment(service, actor, {
    stackId: row.stack_id,
    request: { ...options, ...change, ...code, operation: row.operation, message: row.message ?? `Retry of ${id}` },
    carried: intent.changes.slice(0, -1),
    undo,
    revert: intent.restore ? revertTo(intent.restore) : revert,
    source: "api",
    idempotencyKey,
    askedFor: ["retry", id],
    basis: basisOfRetry(row),
  });
}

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
  const { to, message = to === undefined ? "Rollback" : `Rollback to ${to}`, ...options } = request;
  const submission: Submission = {
    stackId,
    request: { ...options, operation: "up", message },
    source: "rollback",
    idempotencyKey,
    askedFor: ["rollback", request],
  };
  const repeated = await findRepeat(store, submission);
  if (repeated) return toDeployment(service, repeated);

  const stack = await getStack(store.db, stackId);
  const target = to === undefined ? lastGoodSpec(store, stack) : await specOfUp(store, stack, to);
  return submitDeployment(service, actor, { ...submission, revert: revertTo(target), basis: basisOf(stack) });
}

/** After an `up` that failed, that is the last one that succeeded. Otherwise it is the one before. */
function lastGoodSpec(store: Store, stack: StackRow): Spec {
  const present = rememberedSpec(store, stack);
  for (const sealed of [stack.good_spec, stack.earlier_spec]) {
    const spec = store.keys.open<Spec>(sealed, stack.id);
    if (spec && !isSameRevert(spec, present)) return spec;
  }
  const advice = "To go back to a particular up, name it with --to.";
  throw new StackyardError("wrong_status", `${stack.id} has no earlier up with other code or inputs. ${advice}`);
}

async function specOfUp(store: Store, stack: StackRow, id: string): Promise<Spec> {
  const row = await getDeployment(store.db, id);
  if (row.stack_id !== stack.id)
    throw new StackyardError("invalid_request", `to: ${id} is not a deployment of ${stack.id}`);
  if (!traitsOf(row.operation).remembersRequest || row.status !== "succeeded") {
    throw new StackyardError("wrong_status", `${id} is not an up that succeeded.`);
  }
  await checkBasis(store, { basis: basisAt(row), operation: row.operation, rolloutId: null }, stack, []);
  const spec = store.keys.open<Spec>(row.spec, stack.id);
  if (spec) return spec;
  throw new StackyardError("wrong_status", `The inputs of ${id} are no longer on record.`);
}
