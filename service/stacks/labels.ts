import { isEmptyObject, isEqual } from "es-toolkit";
import type { LabelPatch } from "../../model/deployments/request.js";
import { StackyardError } from "../../model/errors.js";
import {
  authorize,
  authorizeRelabelling,
  covers,
  isAllowed,
  refuseFor,
  type Target,
} from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { limits } from "../../model/limits.js";
import { parseStackId } from "../../model/names.js";
import type { Settings } from "../../model/settings.js";
import { isReader } from "../../model/stacks/references.js";
import { permissionToLoosen } from "../../model/stacks/rules.js";
import { isInScope, type StackScope } from "../../model/stacks/selector.js";
import { mergeKeys, sensitiveValues } from "../../model/stacks/spec.js";
import type { StackSettings } from "../../model/stacks/stack.js";
import { keepLabels, labelsOf, mergeLabels } from "../../store/labels.js";
import { listSharedScopes, readSharedUses, type SharedScope } from "../../store/shared-values.js";
import { isUnused, listReadable, settingsOf } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { Db, StackRow } from "../../store/tables.js";
import { audit, beforeAndAfter } from "../audit/record.js";
import { targetOf } from "../identity/access.js";
import { valuesOf, type PlannedSet } from "../shared-values/layer.js";
import { mayReadOutputs } from "./references.js";

/** Merges labels into a stack's. The transaction holds its row. */
export async function changeLabels(
  store: Store,
  settings: Settings,
  actor: Actor,
  stack: StackRow,
  patch: LabelPatch,
): Promise<void> {
  if (isEmptyObject(patch) && stack.listed) return;
  const trx = store.db;
  const before = await labelsOf(trx, stack.id);
  await requireLabelsAllowed(store, settings, actor, stack, before, patch);
  await mergeLabels(trx, stack.id, patch);
  const details = beforeAndAfter({ labels: before }, { labels: mergeKeys(before, patch) });
  if (details.after.labels) await audit(trx, actor, { action: "stack.configure", stackId: stack.id, details });
}

/**
 * For a preview, which runs as if the stack had these labels. An unused stack keeps them, since they decide who may see
 * the preview.
 */
export async function checkPreviewLabels(
  store: Store,
  actor: Actor,
  stack: StackRow,
  patch: LabelPatch,
): Promise<void> {
  if (!isEmptyObject(patch))
    await requireNoNewSecrets(store, actor, stack.project, await labelsOf(store.db, stack.id), patch);
  if (isUnused(stack)) await keepLabels(store.db, stack.id, mergeKeys({}, patch));
}

/** `stack` is only an ID if the stack has no row yet. `sets` stands in for the present sets of shared values. */
export async function requireLabelsAllowed(
  store: Store,
  settings: Settings,
  actor: Actor,
  stack: StackRow | string,
  before: Record<string, string>,
  patch: LabelPatch,
  sets?: PlannedSet[],
): Promise<void> {
  const id = typeof stack === "string" ? stack : stack.id;
  const { project } = parseStackId(id);
  const after = { project, labels: mergeKeys(before, patch) };
  if (!actor.grants.some((grant) => covers(grant, after))) refuseFor(actor, "would lose the stack with these labels");
  if (typeof stack !== "string" && stack.listed)
    authorizeLabelChange(settings, actor, settingsOf(stack), { project, labels: before }, after);

  await requireNoNewSecrets(store, actor, project, before, patch, sets);
  const count = Object.keys(after.labels).length;
  // A stack that is already over the limit can still be changed, as long as it gains no label.
  if (count > Math.max(Object.keys(before).length, limits.labels)) {
    throw new StackyardError(
      "invalid_request",
      `A stack can have at most ${limits.labels} labels, and ${id} would have ${count}.`,
    );
  }
}

/**
 * New labels can take a stack out of a policy, which takes the right to lift a guard. They can also give others rights
 * on it.
 */
export function authorizeLabelChange(
  settings: Settings,
  actor: Actor,
  guards: StackSettings,
  before: Target,
  after: Target,
): void {
  const isLeft = (scope: StackScope): boolean =>
    isInScope(scope, before.project, before.labels) && !isInScope(scope, after.project, after.labels);
  if ([...settings.policies, ...settings.policyPacks].some(isLeft)) {
    authorize(actor, permissionToLoosen(guards), before);
  }
  // A system actor is trusted: a source's labels come from the settings file, and whoever writes to Temporal is an
  // administrator.
  if (actor.kind === "system") return;
  const configured = [...settings.tokens, ...(settings.signIn?.rules ?? []), ...settings.ciRules];
  authorizeRelabelling(actor, configured, before, after);
}

/**
 * New labels can give a stack shared values, or access to another's outputs. Its program could then print their
 * secrets.
 */
async function requireNoNewSecrets(
  store: Store,
  actor: Actor,
  project: string,
  before: Record<string, string>,
  patch: LabelPatch,
  sets?: PlannedSet[],
): Promise<void> {
  if (isEmptyObject(patch) || actor.kind === "system" || isAllowed(actor, "readSharedSecrets")) return;
  // The labels that a grant gives each new stack were chosen by whoever gave the grant.
  const granted = actor.grants.map((grant) => grant.newStacks?.labels ?? {});
  if (isEmptyObject(before) && granted.some((labels) => isEqual(labels, patch))) return;

  const after = mergeKeys(before, patch);
  for (const set of sets ?? (await listSharedScopes(store.db, project))) {
    const isGained = isInScope(set, project, after) && !isInScope(set, project, before);
    if (
      isGained &&
      sensitiveValues(await valuesOf(store, set)).length > 0 &&
      !(await readsSecretsUnder(store.db, actor, set))
    ) {
      refuseFor(actor, "may not set these labels: they give the stack shared secrets that it may not read");
    }
  }
  for (const { id, readable_by: readers } of await listReadable(store.db)) {
    const isGained = isReader(readers, project, after) && !isReader(readers, project, before);
    if (isGained && !(await mayReadOutputs(store.db, actor, id))) {
      refuseFor(actor, "may not set these labels: they let the stack read outputs that it may not read");
    }
  }
}

/** Whether the actor may read the secrets of a stack that has the set already. */
async function readsSecretsUnder(db: Db, actor: Actor, set: SharedScope): Promise<boolean> {
  for (const id of (await readSharedUses(db, set.name)).keys()) {
    if (isAllowed(actor, "readSecrets", await targetOf(db, actor, id))) return true;
  }
  return false;
}
