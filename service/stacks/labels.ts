import { isEmptyObject } from "es-toolkit";
import type { Actor } from "../../model/access.js";
import { StackyardError } from "../../model/errors.js";
import { limits } from "../../model/limits.js";
import { parseStackId } from "../../model/names.js";
import type { LabelPatch } from "../../model/request.js";
import type { Settings } from "../../model/settings.js";
import { mergeKeys } from "../../model/spec.js";
import { labelsOf, mergeLabels } from "../../store/labels.js";
import type { Db, StackRow } from "../../store/tables.js";
import { authorizeLabels } from "../policies/scopes.js";

/** Merges labels into a stack's. The transaction holds its row. */
export async function changeLabels(
  trx: Db,
  settings: Settings,
  actor: Actor,
  stack: StackRow,
  patch: LabelPatch,
): Promise<void> {
  if (isEmptyObject(patch)) return;
  requireLabelsAllowed(settings, actor, stack.id, await labelsOf(trx, stack.id), patch);
  await mergeLabels(trx, stack.id, patch);
}

export function requireLabelsAllowed(
  settings: Settings,
  actor: Actor,
  id: string,
  before: Record<string, string>,
  patch: LabelPatch,
): void {
  authorizeLabels(settings, actor, parseStackId(id).project, before, patch);
  const count = Object.keys(mergeKeys(before, patch)).length;
  // A stack that an earlier release let have more can still be changed, as long as it gains none.
  if (count > Math.max(Object.keys(before).length, limits.labels)) {
    throw new StackyardError(
      "invalid_request",
      `labels: a stack has at most ${limits.labels}, and ${id} would have ${count}`,
    );
  }
}
