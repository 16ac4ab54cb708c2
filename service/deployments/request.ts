// What a deployment asked for, and what users are told when it was never applied.
import { isEmptyObject, omit, omitBy } from "es-toolkit";
import type { EventBody } from "../../model/deployments/deployment.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { StackyardError } from "../../model/errors.js";
import type { JsonObject } from "../../model/json.js";
import { maskChange } from "../../model/stacks/masked-spec.js";
import type { Intent, Spec } from "../../model/stacks/spec.js";
import { getDeployment } from "../../store/deployments.js";
import type { Store } from "../../store/store.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { notice } from "./events.js";

/** The request's fields, with secrets masked. Null once the request has been pruned or superseded. */
export function maskedRequestOf({ keys }: Store, row: DeploymentRow): JsonObject | null {
  const intent = keys.open<Intent>(row.intent, row.stack_id);
  const spec = keys.open<Spec>(row.spec, row.stack_id);
  if (!intent || !spec) return null;
  const { undo, revert, followedVersion, fallbackVersion, ...change } = intent.changes.at(-1) ?? {};
  const { sameProgram, repairDrift, mayCreate, signup, settling, ...options } = row.options;
  // Only the program knows which inputs are secret, so inputs that it has not seen are not shown.
  const shown = traitsOf(row.operation).runsProgram ? change : { ...change, inputs: undefined, set: undefined };
  // An import's inputs may be secret, and no schema says so.
  const edits = intent.edits?.map((edit) => ("inputs" in edit ? omit(edit, ["inputs"]) : edit));
  return omitBy({ ...maskChange(shown, spec), ...options, edits }, (value) => value === undefined);
}

/** Whether the deployment asks for anything that the stack would remember. */
function asksForChange({ keys }: Store, row: DeploymentRow): boolean {
  const changes = keys.open<Intent>(row.intent, row.stack_id)?.changes ?? [];
  return changes.some(
    ({ inputs, followedVersion, fallbackVersion, ...others }) =>
      inputs || Object.values(others).some((value) => !isEmptyObject(value)),
  );
}

function wasDropped(store: Store, row: DeploymentRow): boolean {
  return traitsOf(row.operation).remembersRequest && !row.applied && asksForChange(store, row);
}

/** Warns in the log of a deployment that ends without having applied its changes. */
export function droppedRequestNotices(store: Store, row: DeploymentRow): EventBody[] {
  if (!wasDropped(store, row)) return [];
  return [notice("the request was not applied, and the stack does not remember it, so send its changes again")];
}

/**
 * For the log of an `up` with no changes that follows such a deployment, since its sender may think that it retries
 * those changes.
 */
export async function earlierRequestNotices(store: Store, row: DeploymentRow, stack: StackRow): Promise<EventBody[]> {
  if (!stack.last_update || !traitsOf(row.operation).remembersRequest || asksForChange(store, row)) return [];
  const earlier = await getDeployment(store.db, stack.last_update);
  if (earlier.status !== "failed" || !wasDropped(store, earlier)) return [];
  return [notice(`the changes that ${earlier.id} asked for were not applied, and this update leaves them out`)];
}

/** What the deployment ran with, or is expected to. Throws once that has been pruned. */
export function specOf({ keys }: Store, row: DeploymentRow): Spec {
  const spec = keys.open<Spec>(row.spec, row.stack_id);
  if (spec) return spec;
  throw new StackyardError("wrong_status", `The inputs of ${row.id} are no longer on record.`);
}
