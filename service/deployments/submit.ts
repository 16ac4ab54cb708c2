// Accepts a request for a deployment, from a route, the `deploy` workflow or a rollout.
import { changedPaths } from "../../model/deployments/basis.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import { onlyLooks, traitsOf } from "../../model/deployments/operations.js";
import { canSupersede } from "../../model/deployments/queue.js";
import { NO_REVISION } from "../../model/deployments/request.js";
import { failure } from "../../model/deployments/status.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import { ownerOf, type Actor } from "../../model/identity/actor.js";
import type { Json } from "../../model/json.js";
import { limits } from "../../model/limits.js";
import type { Settings } from "../../model/settings.js";
import { requireProfilesOfPool } from "../../model/stacks/pools.js";
import { sensitiveValues, type Intent } from "../../model/stacks/spec.js";
import { Masker } from "../../model/text/mask.js";
import { countQueued, findByIdempotencyKey, lockDeployment, updateDeployment } from "../../store/deployments.js";
import { lockStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { hashOfValue } from "../digest.js";
import type { Service } from "../service.js";
import { lockDependsOn, requestDependsOn } from "../stacks/depends-on.js";
import { changeLabels, checkPreviewLabels } from "../stacks/labels.js";
import { transact, type Transaction } from "../transaction.js";
import { resolveVersionOf } from "../versions/version-of.js";
import { authorizeRequest, type Authorized, type Submission } from "./authorize.js";
import { checkBasis } from "./basis.js";
import { finalize } from "./finish.js";
import { checkDeployment, checkGuards } from "./guards.js";
import { existsError, prepare, type Prepared } from "./prepare.js";
import { enqueue, forecastOf } from "./queue.js";
import { toDeployment } from "./views.js";

/** Queues a deployment. With an idempotency key, a repeat of the request returns the deployment that it made. */
export async function submitDeployment(service: Service, actor: Actor, submission: Submission): Promise<Deployment> {
  const authorized = await authorizeRequest(service.store, actor, submission);
  const repeated = await findRepeat(service.store, authorized);
  if (repeated) return toDeployment(service, repeated);

  const prepared = await prepare(service, await withVersionOf(service, authorized));
  if (prepared.origin === "workflow") requireNoSecrets(prepared);
  const row = await transact(service, (tx) => accept(tx, service.settings, prepared));
  const { stack_id: stack, id: deployment, operation, source } = row;
  service.log.info({ stack, deployment, operation, source }, "accepted");
  return toDeployment(service, row);
}

/** The request is identified as it was sent, so that a repeat finds its deployment whatever the other stack runs by then. */
async function withVersionOf(service: Service, authorized: Authorized): Promise<Authorized> {
  const { actor, request, internal, askedFor = [request, internal] as Json } = authorized;
  if (request.versionOf === undefined && request.withInputs === undefined) return authorized;
  if (!traitsOf(request.operation).runsProgram) {
    throw new StackyardError(
      "invalid_request",
      "Only an update or a preview can take another stack's version or inputs.",
    );
  }
  const resolved = await resolveVersionOf(service, actor, request);
  return authorizeRequest(service.store, actor, { ...authorized, request: resolved, askedFor });
}

/** Applies the guards while it holds the stack's row, and queues the deployment. */
export async function accept(tx: Transaction, settings: Settings, prepared: Prepared): Promise<DeploymentRow> {
  const { stackId, actor, origin, options, before, spec, basis, rollout, idempotencyKey } = prepared;
  const { operation, message, labels = {}, dependsOn } = prepared.request;
  if (dependsOn) await lockDependsOn(tx.db);
  const stack = await lockStack(tx.db, stackId);
  const repeated = await findRepeat(tx, prepared);
  if (repeated) return repeated;

  const profiles = [...before.profiles, ...spec.profiles];
  const code = { program: spec.program, version: spec.version ?? null };
  await checkGuards(tx.db, { actor, operation, origin, options, profiles, ...code }, stack);
  if (options.ifRevision === NO_REVISION && (await forecastOf(tx, stack)).exists) throw existsError(stackId);
  await checkBasis(tx, { basis, operation, rolloutId: rollout?.id }, stack, changedPaths(before, spec));
  requireProfilesOfPool(settings, stack.pool, spec.profiles);
  if (traitsOf(operation).remembersRequest) await changeLabels(tx, settings, actor, stack, labels);
  else await checkPreviewLabels(tx, actor, stack, labels);
  if (dependsOn) await requestDependsOn(tx.db, actor, stackId, dependsOn, { isPreview: onlyLooks(operation) });

  const superseded = await findSuperseded(tx, stack, prepared);
  if (!superseded && !traitsOf(operation).maintenance) await requireQueueNotFull(tx, stackId);
  // The new deployment takes over the changes of the one that it supersedes, and its demand for approval.
  const carried = tx.keys.open<Intent>(superseded?.intent ?? null, stackId)?.changes ?? [];
  const row = await enqueue(tx, stack, {
    actor,
    operation,
    origin,
    message: message ? new Masker(sensitiveValues(spec)).text(message) : undefined,
    options: superseded?.options.requireApproval ? { ...options, requireApproval: true } : options,
    intent: { changes: [...carried, ...(prepared.carried ?? []), prepared.change], edits: prepared.edits },
    spec,
    idempotency: idempotencyKey === undefined ? undefined : { key: idempotencyKey, bodyHash: bodyHashOf(prepared) },
    rollout,
    basis,
  });
  if (superseded) {
    await updateDeployment(tx.db, superseded, { intent: null, spec: null });
    await finalize(tx, superseded, stack, failure("superseded", `${row.id} took its place, and carries its changes.`));
    tx.afterCommit((workflows) => workflows.wakeStack(stackId));
  }
  return row;
}

async function requireQueueNotFull({ db }: Transaction, stackId: string): Promise<void> {
  if ((await countQueued(db, stackId)) < limits.queuedPerStack) return;
  const message = `${stackId} has ${limits.queuedPerStack} deployments in its queue, which is the limit.`;
  throw new StackyardError("queue_full", message);
}

/** Only the last queued deployment can be superseded, so nothing moves past a destroy or a preview. */
async function findSuperseded(
  { db }: Transaction,
  stack: StackRow,
  prepared: Prepared,
): Promise<DeploymentRow | undefined> {
  // A change with a basis has to be checked against that basis, so it is never merged with another.
  if (!stack.supersede || !stack.last_deployment || prepared.basis) return undefined;
  if (!canSupersede(prepared.request.operation, prepared.origin, prepared.options)) return undefined;
  const last = await lockDeployment(db, stack.last_deployment);
  if (last.status !== "queued" || last.basis !== null || !canSupersede(last.operation, last.source, last.options))
    return undefined;
  // Whoever asked for the carried changes could otherwise approve them.
  const hasOtherOwner = ownerOf(last.actor).id !== ownerOf(prepared.actor).id;
  if (stack.separate_approver && hasOtherOwner) return undefined;
  // A request with the scope `signup` must not come to carry changes that this scope does not allow.
  if (prepared.options.signup && !last.options.signup) return undefined;
  // Changes that their own actor may no longer make must not run on somebody else's rights.
  const refusal = await orRefusal(checkDeployment(db, last, stack, prepared.before.profiles));
  return refusal ? undefined : last;
}

/** The deployment that an earlier call with the same idempotency key has made. */
export async function findRepeat({ db, keys }: Store, submission: Submission): Promise<DeploymentRow | undefined> {
  const { stackId, idempotencyKey } = submission;
  if (idempotencyKey === undefined) return undefined;
  const row = await findByIdempotencyKey(db, stackId, idempotencyKey);
  if (!row || keys.open<string>(row.body_hash, stackId) === bodyHashOf(submission)) return row;
  throw new StackyardError(
    "idempotency_conflict",
    `This idempotency key was already used for a different request, ${row.id}. Use a new key.`,
  );
}

function bodyHashOf({ request, internal, askedFor }: Submission): string {
  return hashOfValue(askedFor ?? [request, internal]);
}

function requireNoSecrets({ change, spec }: Prepared): void {
  const givenInputs = JSON.stringify([change.inputs, change.set]);
  const hasSecretInput = spec.secretInputs.some((value) => givenInputs.includes(JSON.stringify(value)));
  if (!hasSecretInput && sensitiveValues(change).length === 0) return;
  throw new StackyardError(
    "invalid_request",
    "deploy takes no secret values, since its argument is kept in Temporal's history. " +
      "Send secrets through the API, and treat any that were given here as disclosed.",
  );
}
