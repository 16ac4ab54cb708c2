import { isEmptyObject } from "es-toolkit";
import { authorize, authorizeRelabelling, covers, refuseFor, type Target } from "../../model/access.js";
import type { Actor } from "../../model/actor.js";
import { StackyardError } from "../../model/errors.js";
import { limits } from "../../model/limits.js";
import { parseStackId } from "../../model/names.js";
import type { LabelPatch } from "../../model/request.js";
import { isInScope, type StackScope } from "../../model/selector.js";
import type { Settings } from "../../model/settings.js";
import { mergeKeys } from "../../model/spec.js";
import { permissionToLoosen } from "../../model/stack-rules.js";
import { labelsOf, mergeLabels } from "../../store/labels.js";
import { settingsOf } from "../../store/stacks.js";
import type { Db, StackRow } from "../../store/tables.js";
import { audit, beforeAndAfter } from "../audit/record.js";

/** Merges labels into a stack's. The transaction holds its row. */
export async function changeLabels(
  trx: Db,
  settings: Settings,
  actor: Actor,
  stack: StackRow,
  patch: LabelPatch,
): Promise<void> {
  if (isEmptyObject(patch) && stack.listed) return;
  const before = await labelsOf(trx, stack.id);
  requireLabelsAllowed(settings, actor, stack, before, patch);
  await mergeLabels(trx, stack.id, patch);
  const details = beforeAndAfter({ labels: before }, { labels: mergeKeys(before, patch) });
  if (details.after.labels) await audit(trx, actor, { action: "stack.configure", stackId: stack.id, details });
}

/** `stack` is only an ID if the stack has no row yet. */
export function requireLabelsAllowed(
  settings: Settings,
  actor: Actor,
  stack: StackRow | string,
  before: Record<string, string>,
  patch: LabelPatch,
): void {
  const id = typeof stack === "string" ? stack : stack.id;
  const { project } = parseStackId(id);
  const after = { project, labels: mergeKeys(before, patch) };
  if (!actor.grants.some((grant) => covers(grant, after))) refuseFor(actor, "would lose the stack with these labels");
  if (typeof stack !== "string" && stack.listed)
    authorizeMove(settings, actor, stack, { project, labels: before }, after);

  const count = Object.keys(after.labels).length;
  // A stack that an earlier release let have more can still be changed, as long as it gains none.
  if (count > Math.max(Object.keys(before).length, limits.labels)) {
    throw new StackyardError(
      "invalid_request",
      `labels: a stack has at most ${limits.labels}, and ${id} would have ${count}`,
    );
  }
}

/** Labels can take a stack out of a policy, which is like lifting any other guard. They can also give somebody rights. */
function authorizeMove(settings: Settings, actor: Actor, stack: StackRow, before: Target, after: Target): void {
  const isLeft = (scope: StackScope): boolean =>
    isInScope(scope, stack.project, before.labels) && !isInScope(scope, stack.project, after.labels);
  if ([...settings.policies, ...settings.policyPacks].some(isLeft)) {
    authorize(actor, permissionToLoosen(settingsOf(stack)), before);
  }
  // The settings file itself names a source's labels, and whoever writes to Temporal is an administrator.
  if (actor.kind === "system") return;
  const configured = [...settings.tokens, ...(settings.signIn?.rules ?? []), ...settings.ciRules];
  authorizeRelabelling(actor, configured, before, after);
}
