// The one way into a stack's queue, for the API, the `deploy` workflow, rollouts, drift checks and expiry.
import { createHash } from "node:crypto";
import { requireProfiles, requireProject, type Caller } from "../model/access.js";
import { StackyardError } from "../model/errors.js";
import { canonical } from "../model/json.js";
import { limits } from "../model/limits.js";
import { Masker } from "../model/mask.js";
import { parseStackId } from "../model/names.js";
import type { Change, DeploymentRequest } from "../model/request.js";
import {
  applyIntent,
  emptySpec,
  sensitiveValues,
  splitRequest,
  type Intent,
  type Options,
  type Spec,
} from "../model/spec.js";
import { unfinishedStatuses, type Operation, type Source } from "../model/status.js";
import { failure, finalize } from "../store/finish.js";
import { countUnfinished, enqueue, headOf } from "../store/queue.js";
import { findStack, getDeployment, lockStack, stackNotFound, updateDeployment } from "../store/rows.js";
import { requireDestroyable } from "../store/stack-settings.js";
import type { Store } from "../store/store.js";
import { fromJson, type DeploymentRow, type StackRow } from "../store/tables.js";
import type { Services } from "./services.js";

export interface Submission {
  stackId: string;
  request: Omit<DeploymentRequest, "operation"> & { operation: Operation };
  caller: Caller;
  source: Source;
  idempotencyKey?: string;
  rolloutId?: string;
  /** Options that no request can set. */
  internal?: Pick<Options, "repairDrift" | "adopt">;
}

/** A submission that has passed every check that needs no lock. */
export interface Checked extends Submission {
  change: Change;
  options: Options;
  /** What the stack will remember when this deployment starts, if all that is ahead of it applies. */
  before: Spec;
  spec: Spec;
}

export async function submit(services: Services, submission: Submission): Promise<DeploymentRow> {
  const { store, temporal } = services;
  requireProject(submission.caller, parseStackId(submission.stackId).project);
  const repeated = await findRepeat(store, submission);
  if (repeated) return repeated;
  const checked = await check(services, submission);
  const { row, wake } = await store.db.transaction().execute((db) => accept({ ...store, db }, checked));
  // The row is the promise. Temporal may be slow or down, and the answer does not wait for it.
  if (wake) void temporal.wakeStack(row.stack_id);
  services.log.info(
    { stack: row.stack_id, deployment: row.id, operation: row.operation, source: row.source },
    "accepted",
  );
  return row;
}

export async function check({ store, registry, settings }: Services, submission: Submission): Promise<Checked> {
  const { stackId, request, caller, source } = submission;
  const name = parseStackId(stackId);
  const { change, options } = splitRequest(request as DeploymentRequest);
  const stack = await findStack(store.db, stackId);
  const { spec: before, exists } = await forecast(store, stack);
  const runsProgram = request.operation === "up" || request.operation === "preview";
  const automatic = source === "rollout" || source === "drift";
  if ((!runsProgram && !exists) || (automatic && stack?.program == null)) throw stackNotFound(stackId);

  const spec = applyIntent(before, { changes: [change] }, name.project);
  requireProfiles(caller.profiles, spec.profiles);
  const unknown = change.profiles?.find((profile) => !Object.hasOwn(settings.profiles, profile));
  if (unknown) {
    const offered = Object.keys(settings.profiles).filter((profile) => caller.profiles?.includes(profile) ?? true);
    throw new StackyardError(
      "unknown_profile",
      `There is no profile "${unknown}". The profiles are: ${offered.join(", ") || "none"}.`,
    );
  }
  if (runsProgram) spec.secretInputs = (await registry.check(spec, name)).secretInputs;
  else if (change.program) await registry.find(change.program);
  return {
    ...submission,
    change,
    before,
    spec,
    options: { ...options, ...submission.internal, allowedProfiles: caller.profiles },
  };
}

/** Queues it, in the transaction that `store.db` is. `wake` says that it is next, so no workflow may be there for it. */
export async function accept(store: Store, checked: Checked): Promise<{ row: DeploymentRow; wake: boolean }> {
  const { db: trx, keys } = store;
  const { stackId, request, spec, idempotencyKey } = checked;
  const stack = await lockStack(trx, stackId);
  const repeated = await findRepeat(store, checked);
  if (repeated) return { row: repeated, wake: false };
  if (request.operation === "destroy") await requireDestroyable(trx, stack);

  const superseded = await supersededBy(store, stack, checked);
  const waiting = await countUnfinished(trx, stackId);
  const repair = request.operation === "adopt" || request.operation === "unlock";
  if (waiting.queued >= limits.queuedPerStack && !repair && !superseded) {
    throw new StackyardError(
      "queue_full",
      `${stackId} has ${limits.queuedPerStack} deployments in its queue, which is the limit.`,
    );
  }
  const earlier = keys.open<Intent>(superseded?.intent ?? null, stackId)?.changes ?? [];
  const { requireApproval } = fromJson<Options>(superseded?.options ?? "{}");
  const row = await enqueue(trx, stack, {
    operation: request.operation,
    source: checked.source,
    requested_by: checked.caller.name,
    message: request.message ? new Masker(sensitiveValues(spec)).text(request.message) : null,
    program: spec.program,
    options: { ...checked.options, ...(requireApproval && { requireApproval }) },
    intent: keys.seal({ changes: [...earlier, checked.change] } satisfies Intent, stackId),
    spec: keys.seal(spec, stackId),
    idempotency_key: idempotencyKey,
    // Sealed, since a plain hash would let a weak secret in the body be guessed.
    body_hash: idempotencyKey && keys.seal(hashOf(checked), stackId),
    rollout_id: checked.rolloutId,
  });
  if (superseded) {
    await updateDeployment(trx, superseded, { intent: null, spec: null });
    await finalize(
      store,
      superseded,
      stack,
      failure("superseded", `${row.id} took its place, and carries its changes.`),
    );
  }
  return { row, wake: (await headOf(trx, stackId))?.id === row.id };
}

/** Each queued `up` carries the spec that it is expected to leave, so the last one answers for the whole queue. */
async function forecast({ db, keys }: Store, stack: StackRow | undefined): Promise<{ spec: Spec; exists: boolean }> {
  if (!stack) return { spec: emptySpec, exists: false };
  const last = await db
    .selectFrom("deployments")
    .select((eb) => eb.fn.max("n").as("n"))
    .where("stack_id", "=", stack.id)
    .where("status", "in", unfinishedStatuses)
    .where("operation", "=", "up")
    .executeTakeFirst();
  const up = last?.n
    ? await db.selectFrom("deployments").select("spec").where("n", "=", last.n).executeTakeFirst()
    : undefined;
  return { spec: keys.open<Spec>(up?.spec ?? stack.spec, stack.id) ?? emptySpec, exists: Boolean(stack.listed || up) };
}

/** Only the last queued deployment can be superseded, so nothing moves past a destroy or a preview. */
async function supersededBy({ db }: Store, stack: StackRow, checked: Checked): Promise<DeploymentRow | undefined> {
  const plainUp = (operation: Operation, source: Source, options: Options): boolean =>
    operation === "up" && (source === "api" || source === "workflow") && !options.targets;
  if (
    !stack.supersede ||
    !stack.last_deployment ||
    !plainUp(checked.request.operation, checked.source, checked.options)
  )
    return undefined;
  const last = await getDeployment(db, stack.last_deployment, true);
  return last.status === "queued" && plainUp(last.operation, last.source, fromJson(last.options)) ? last : undefined;
}

async function findRepeat({ db, keys }: Store, submission: Submission): Promise<DeploymentRow | undefined> {
  const { stackId, idempotencyKey } = submission;
  if (idempotencyKey === undefined) return undefined;
  const query = db
    .selectFrom("deployments")
    .selectAll()
    .where("stack_id", "=", stackId)
    .where("idempotency_key", "=", idempotencyKey);
  const row = await query.executeTakeFirst();
  if (!row || keys.open<string>(row.body_hash, stackId) === hashOf(submission)) return row;
  throw new StackyardError("idempotency_conflict", `This Idempotency-Key made ${row.id}, from another body.`);
}

const hashOf = ({ request, internal }: Submission): string =>
  createHash("sha256")
    .update(canonical([request, internal]))
    .digest("hex");
