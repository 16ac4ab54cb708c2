// A request for a deployment: from a route, the `deploy` workflow or a rollout.
import { createHash } from "node:crypto";
import { authorize, mayUseProfile, type Actor } from "../../model/access.js";
import type { Deployment } from "../../model/deployment.js";
import { mustExistError, stackNotFound, StackyardError } from "../../model/errors.js";
import { canonical, type Json } from "../../model/json.js";
import { limits } from "../../model/limits.js";
import { Masker } from "../../model/mask.js";
import { requireNoMasks } from "../../model/masks-sent-back.js";
import { parseStackId, requireOwnUrn } from "../../model/names.js";
import { traitsOf, type Operation } from "../../model/operations.js";
import { canSupersede } from "../../model/queue.js";
import type { DeploymentRequest } from "../../model/request.js";
import type { Settings } from "../../model/settings.js";
import { sourceTraitsOf, type Source } from "../../model/sources.js";
import {
  applyIntent,
  sensitiveValues,
  splitRequest,
  type Intent,
  type Options,
  type Revert,
  type Spec,
  type StoredChange,
} from "../../model/spec.js";
import type { StateEdit } from "../../model/state-request.js";
import { failure } from "../../model/status.js";
import type { Undo } from "../../model/undo.js";
import { countQueued, findByIdempotencyKey, lockDeployment, updateDeployment } from "../../store/deployments.js";
import { findStack, lockStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { fromJson, type DeploymentRow, type RolloutRow, type StackRow } from "../../store/tables.js";
import { checkDeployment, checkGuards } from "../guards.js";
import { orRefusal } from "../refusal.js";
import type { Service } from "../service.js";
import { withPresentShared } from "../shared-values/layer.js";
import { changeLabels } from "../stacks/labels.js";
import { transact, type Transaction } from "../transaction.js";
import { chooseVersion } from "../versions/choose.js";
import { checkProgram } from "../versions/open.js";
import { finalize } from "./finish.js";
import { enqueue, forecastOf } from "./queue.js";
import { toDeployment } from "./views.js";

export interface Submission {
  stackId: string;
  request: Omit<DeploymentRequest, "operation"> & { operation: Operation };
  source: Source;
  idempotencyKey?: string;
  rollout?: RolloutRow;
  /** For a state edit. */
  edits?: StateEdit[];
  /** For a member of a rollout's rollback. */
  undo?: Undo;
  /** For a stack's rollback by hand. */
  revert?: Revert;
  /** For a retry: the changes that came before the request's own. */
  carried?: StoredChange[];
  /** What the route was asked, if `request` was worked out from it and may differ when the call is repeated. */
  askedFor?: Json;
  /** Options that no deployment request can set. */
  internal?: Pick<Options, "adopt" | "restore" | "mayCreate">;
}

/** A submission whose inputs its program has accepted. */
export interface Prepared extends Submission {
  actor: Actor;
  change: StoredChange;
  options: Options;
  /** What the stack is expected to remember when this deployment starts. */
  before: Spec;
  /** The same, with the request's change applied. */
  spec: Spec;
}

/** Queues a deployment. With an idempotency key, a repeat of the request returns the deployment that it made. */
export async function submitDeployment(service: Service, actor: Actor, submission: Submission): Promise<Deployment> {
  authorize(actor, "deploy", { projects: [parseStackId(submission.stackId).project] });
  const repeated = await findRepeat(service.store, submission);
  if (repeated) return toDeployment(service, repeated);
  return submitPrepared(service, await prepare(service, actor, submission));
}

export async function submitPrepared(service: Service, prepared: Prepared): Promise<Deployment> {
  const row = await transact(service, (tx) => accept(tx, service.settings, prepared));
  service.log.info(
    { stack: row.stack_id, deployment: row.id, operation: row.operation, source: row.source },
    "accepted",
  );
  return toDeployment(service, row);
}

/** Has the program check the request. That runs users' code and can be slow, so it comes before the transaction. */
export async function prepare(service: Service, actor: Actor, submission: Submission): Promise<Prepared> {
  const { store, settings } = service;
  const { stackId, request, source } = submission;
  const name = parseStackId(stackId);
  const { runsProgram } = traitsOf(request.operation);

  const stack = await findStack(store.db, stackId);
  const { spec: before, exists } = await forecastOf(store, stack);
  const { needsDeployedStack, takesShared } = sourceTraitsOf(source);
  requireFitting(stackId, request);
  if (!exists && !runsProgram) throw stackNotFound(stackId);
  if (!stack?.program && needsDeployedStack && !submission.internal?.mayCreate) throw stackNotFound(stackId);
  if (request.mustExist && before.program === null) throw mustExistError(stackId);

  const { change: requested, options } = splitRequest(request);
  const { undo, revert, carried = [] } = submission;
  const own = { ...requested, version: undefined, undo, revert };
  const asked = applyIntent(before, { changes: [...carried, own] }, name.project);
  // An actor without the rights gets no word from the program about the stack's inputs.
  authorize(actor, "deploy", { projects: [name.project], profiles: [...before.profiles, ...asked.profiles] });
  requireNoMasks(requested, before);
  requireKnownProfiles(requested.profiles ?? [], settings, actor);

  const choice = await chooseVersion(service, {
    operation: request.operation,
    program: requested.program,
    version: requested.version,
    spec: asked,
    mayFollow: sourceTraitsOf(source).direct && !stack?.pinned && !revert,
  });
  const change = { ...own, ...choice };
  let spec = applyIntent(before, { changes: [...carried, change] }, name.project);
  if (runsProgram && takesShared) spec = await withPresentShared(store, stackId, spec, request.labels);
  if (runsProgram) spec = (await checkProgram(service, { ...spec, check: undefined }, name)).spec;
  return { ...submission, actor, change, options: { ...options, ...submission.internal }, before, spec };
}

function requireFitting(stackId: string, { operation, labels, replace }: Submission["request"]): void {
  if ((labels || replace) && !traitsOf(operation).runsProgram) {
    throw new StackyardError("invalid_request", `${labels ? "labels" : "replace"}: goes with up and preview`);
  }
  for (const [index, urn] of (replace ?? []).entries()) requireOwnUrn(stackId, urn, `replace.${index}`);
}

export function requireKnownProfiles(profiles: string[], settings: Settings, actor: Actor): void {
  const unknown = profiles.find((profile) => !Object.hasOwn(settings.profiles, profile));
  if (unknown === undefined) return;
  const offered = Object.keys(settings.profiles).filter((profile) => mayUseProfile(actor, profile));
  const message = `There is no profile "${unknown}". The profiles are: ${offered.join(", ") || "none"}.`;
  throw new StackyardError("unknown_profile", message);
}

/** Applies the guards, and queues the deployment. */
export async function accept(tx: Transaction, settings: Settings, prepared: Prepared): Promise<DeploymentRow> {
  const { stackId, actor, source, before, spec, idempotencyKey } = prepared;
  const { operation, message } = prepared.request;
  const stack = await lockStack(tx.db, stackId);
  const repeated = await findRepeat(tx, prepared);
  if (repeated) return repeated;
  const profiles = [...before.profiles, ...spec.profiles];
  await checkGuards(tx.db, { actor, operation, source, profiles, version: spec.version ?? null }, stack);

  if (traitsOf(operation).remembersRequest)
    await changeLabels(tx.db, settings, actor, stack, prepared.options.labels ?? {});

  const superseded = await findSuperseded(tx, stack, prepared);
  if (!superseded && !traitsOf(operation).maintenance) await requireRoom(tx, stackId);
  // The new deployment carries the changes of the one that it supersedes, and its demand for approval.
  const carried = tx.keys.open<Intent>(superseded?.intent ?? null, stackId)?.changes ?? [];
  const demandsApproval = superseded && fromJson<Options>(superseded.options).requireApproval;

  const row = await enqueue(tx, stack, {
    actor,
    operation,
    source,
    message: message ? new Masker(sensitiveValues(spec)).text(message) : null,
    options: demandsApproval ? { ...prepared.options, requireApproval: true } : prepared.options,
    intent: { changes: [...carried, ...(prepared.carried ?? []), prepared.change], edits: prepared.edits },
    spec,
    idempotency: idempotencyKey === undefined ? undefined : { key: idempotencyKey, bodyHash: hashOf(prepared) },
    rollout: prepared.rollout,
  });
  if (superseded) {
    await updateDeployment(tx.db, superseded, { intent: null, spec: null });
    await finalize(tx, superseded, stack, failure("superseded", `${row.id} took its place, and carries its changes.`));
    tx.afterCommit((workflows) => workflows.wakeStack(stackId));
  }
  return row;
}

async function requireRoom({ db }: Transaction, stackId: string): Promise<void> {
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
  if (!stack.supersede || !stack.last_deployment) return undefined;
  if (!canSupersede(prepared.request.operation, prepared.source, prepared.options)) return undefined;
  const last = await lockDeployment(db, stack.last_deployment);
  if (last.status !== "queued" || !canSupersede(last.operation, last.source, fromJson(last.options))) return undefined;
  // Changes that their own actor may no longer make must not ride along on someone else's rights.
  const refusal = await orRefusal(checkDeployment(db, last, stack, prepared.before.profiles));
  return refusal ? undefined : last;
}

export async function findRepeat({ db, keys }: Store, submission: Submission): Promise<DeploymentRow | undefined> {
  const { stackId, idempotencyKey } = submission;
  if (idempotencyKey === undefined) return undefined;
  const row = await findByIdempotencyKey(db, stackId, idempotencyKey);
  if (!row || keys.open<string>(row.body_hash, stackId) === hashOf(submission)) return row;
  throw new StackyardError("idempotency_conflict", `This Idempotency-Key made ${row.id}, from another body.`);
}

function hashOf({ request, internal, askedFor }: Submission): string {
  const body = canonical(askedFor ?? [request, internal]);
  return createHash("sha256").update(body).digest("hex");
}
