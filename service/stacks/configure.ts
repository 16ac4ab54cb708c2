import { aboutStack, messageOf, orRefusal, stackNotFound, StackyardError } from "../../model/errors.js";
import { authorize, stackFilterFor, requireSomewhere } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { JsonObject } from "../../model/json.js";
import { DEFAULT_POOL, parseStackId } from "../../model/names.js";
import { hasScope } from "../../model/rollouts/rollout.js";
import { expiryAfter, permissionsFor } from "../../model/stacks/rules.js";
import { requireAsShown } from "../../model/stacks/shown-settings.js";
import type { Stack, StackPatch, StackSettings } from "../../model/stacks/stack.js";
import { dependsOnOf, readDeclaredGraph } from "../../store/dependencies.js";
import { findStarted } from "../../store/deployments.js";
import { labelsOf, mergeLabels } from "../../store/labels.js";
import { clearDeferrals } from "../../store/members.js";
import { listStackIds } from "../../store/stack-lists.js";
import { getStack, lockStack, settingsColumns, settingsOf, updateStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { toTime, type Db, type StackRow } from "../../store/tables.js";
import { audit, beforeAndAfter } from "../audit/record.js";
import { forecastOf, rememberedSpec, wakeIfReady } from "../deployments/queue.js";
import { targetOfRequest } from "../identity/access.js";
import { toStoredActor } from "../identity/actors.js";
import type { Service } from "../service.js";
import { transact, transactInBatches, type Transaction } from "../transaction.js";
import { authorizeUpstreams, lockDependsOn, requireNoCycle, setDependsOn } from "./depends-on.js";
import { syncSchedule } from "./drift.js";
import { emptyStack } from "./forget.js";
import { requireLabelsAllowed } from "./labels.js";
import { toStack } from "./views.js";

/** The settings of a stack that nobody has configured: those that a destroy leaves, without the guards that survive it. */
export const defaultSettings: StackSettings = settingsOf({
  ...emptyStack,
  pool: DEFAULT_POOL,
  protected: 0,
  require_approval: null,
  approvers: 1,
  separate_approver: 0,
} as StackRow);

/** Changes a stack's settings. With `create`, they can be given before the first `up`, so that they govern it too. */
export async function configureStack(
  service: Service,
  actor: Actor,
  id: string,
  { ifSettings, ...patch }: StackPatch & { ifSettings?: JsonObject },
  create: boolean,
): Promise<Stack> {
  requireSomewhere(actor, ["manage"], parseStackId(id).project);
  await authorizeUpstreams(service.store.db, actor, patch.dependsOn ?? []);
  return transact(service, async (tx) => {
    if (patch.dependsOn) await lockDependsOn(tx.db);
    const stack = await lockStack(tx.db, id);
    authorize(actor, "manage", await targetOfRequest(tx.db, actor, id, patch.labels));
    if (!stack.listed && !create) throw stackNotFound(id);
    if (ifSettings) requireAsShown(id, ifSettings, await configurationOf(tx.db, stack), patch);
    await configureLocked(service, tx, actor, stack, patch);
    if (patch.drift !== undefined) tx.afterCommit(() => syncOrWarn(service, stack));
    return toStack(tx, actor, stack);
  });
}

/** Changes the settings of every stack that matches, and returns their IDs. Each is checked before any is changed. */
export async function configureStacks(
  service: Service,
  actor: Actor,
  scope: { selector?: string; project?: string; program?: string },
  patch: StackPatch,
): Promise<{ stacks: string[] }> {
  const { store } = service;
  if (!hasScope(scope)) throw new StackyardError("invalid_request", "Give a selector, a project or a program.");
  await authorizeUpstreams(service.store.db, actor, patch.dependsOn ?? []);
  const visible = stackFilterFor(actor, "manage", scope.project);

  const ids = await listStackIds(store.db, { ...visible, selector: scope.selector, program: scope.program });
  if (ids.length === 0)
    throw new StackyardError("invalid_request", "No stack matches the selector, project and program.");

  const graph = new Map(patch.dependsOn ? await readDeclaredGraph(store.db) : []);
  for (const id of ids) {
    const refusal = await orRefusal(requirePatchAllowed(service, store, actor, await getStack(store.db, id), patch));
    if (refusal) throw aboutStack(id, refusal);
    if (patch.dependsOn) await requireNoCycle(store.db, actor, graph.set(id, patch.dependsOn), id);
  }
  await transactInBatches(service, ids, async (tx, batch) => {
    if (patch.dependsOn) await lockDependsOn(tx.db);
    for (const id of batch) {
      const stack = await lockStack(tx.db, id);
      if (stack.listed) await configureLocked(service, tx, actor, stack, patch);
    }
  });
  return { stacks: ids };
}

/** The transaction holds the stack's row. A worker sends a changed drift schedule to Temporal later. */
export async function configureLocked(
  service: Service,
  tx: Transaction,
  actor: Actor,
  stack: StackRow,
  patch: StackPatch,
): Promise<void> {
  await requirePatchAllowed(service, tx, actor, stack, patch);
  await writePatch(tx, actor, stack, patch);
}

/** Changes the settings and audits that. The caller has checked the actor's rights. */
export async function writePatch(tx: Transaction, actor: Actor, stack: StackRow, patch: StackPatch): Promise<void> {
  const before = await configurationOf(tx.db, stack);
  await applyPatch(tx, stack, patch, actor);
  const details = beforeAndAfter(before, await configurationOf(tx.db, stack));
  await audit(tx.db, actor, { action: "stack.configure", stackId: stack.id, details });
  await wakeIfReady(tx, stack.id);
  const waiting = patch.window === undefined ? [] : await clearDeferrals(tx.db, stack.id);
  for (const id of waiting) tx.afterCommit((workflows) => workflows.wakeRollout(id));
}

/** All that a patch can change. None of it is secret. */
async function configurationOf(db: Db, stack: StackRow): Promise<JsonObject> {
  const dependsOn = await dependsOnOf(db, stack.id);
  return { ...settingsOf(stack), labels: await labelsOf(db, stack.id), dependsOn, expiresAt: toTime(stack.expires_at) };
}

/** `given` is only an ID if the stack has no row yet. */
export async function requirePatchAllowed(
  { settings }: Service,
  store: Store,
  actor: Actor,
  given: StackRow | string,
  patch: StackPatch,
): Promise<void> {
  const [id, stack] = typeof given === "string" ? [given] : [given.id, given];
  const forecast = await forecastOf(store, stack);
  const profiles = [...(stack ? rememberedSpec(store, stack).profiles : []), ...forecast.spec.profiles];
  const target = { ...(await targetOfRequest(store.db, actor, id, patch.labels)), profiles };
  const before = stack ? settingsOf(stack) : defaultSettings;
  for (const permission of permissionsFor(patch, before)) authorize(actor, permission, target);
  // A stack that is created again starts without labels, which must not put it out of the actor's reach.
  if (patch.labels || !stack?.listed) {
    await requireLabelsAllowed(store, settings, actor, given, await labelsOf(store.db, id), patch.labels ?? {});
  }
  if (patch.pool !== undefined && patch.pool !== before.pool && (await findStarted(store.db, id))) {
    const message = `${id} has a deployment under way in the pool "${before.pool}". Let it end first.`;
    throw new StackyardError("wrong_status", message);
  }
  requirePatchConsistent(id, stack, patch);
}

export function requirePatchConsistent(id: string, stack: StackRow | undefined, patch: StackPatch): void {
  const isProtected = patch.protected ?? Boolean(stack?.protected);
  if (!isProtected || expiryAfter(patch, stack?.expires_at ?? null, Date.now()) === null) return;
  const message = `${id} cannot be protected and also have a time to live. Remove one of the two.`;
  throw new StackyardError("stack_protected", message);
}

async function applyPatch(tx: Transaction, stack: StackRow, patch: StackPatch, actor: Actor): Promise<void> {
  const { db } = tx;
  const { labels = {}, dependsOn, ttlSeconds, ...given } = patch;
  const settings = { ...settingsOf(stack), ...given };
  const expiresAt = expiryAfter(patch, stack.expires_at, Date.now());
  await updateStack(db, stack, { ...settingsColumns(settings), listed: 1, expires_at: expiresAt });
  // An expiry and a drift check act later, on behalf of whoever set them up.
  if (ttlSeconds !== undefined) {
    await updateStack(db, stack, { expiry_actor: toStoredActor(actor) });
    tx.afterCommit((workflows) => workflows.wakeStack(stack.id));
  }
  if (patch.onStale === "up") await updateStack(db, stack, { stale_actor: toStoredActor(actor), stale_tried: null });
  if (patch.drift !== undefined) {
    await updateStack(db, stack, { drift_actor: toStoredActor(actor), drift_unsynced: stack.drift_unsynced + 1 });
  }
  await mergeLabels(db, stack.id, labels);
  if (dependsOn) await setDependsOn(db, actor, stack.id, dependsOn);
}

/** If Temporal cannot be reached now, a worker syncs the schedule later. */
async function syncOrWarn(service: Service, stack: StackRow): Promise<void> {
  try {
    await syncSchedule(service, stack);
  } catch (error) {
    service.log.warn({ stack: stack.id }, messageOf(error));
  }
}
