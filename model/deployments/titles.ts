// What people call a deployment and its steps.
import type { Options } from "../stacks/spec.js";
import type { Step } from "./deployment.js";
import type { Operation } from "./operations.js";
import type { Origin } from "./origins.js";

const operationTitles: Record<Operation, string> = {
  up: "Deploy",
  preview: "Preview",
  refresh: "Refresh",
  destroy: "Destroy",
  "detect-drift": "Drift check",
  "preview-destroy": "Destroy preview",
  "edit-state": "State edit",
  "preview-edit": "State edit preview",
  release: "Release",
  "move-state": "State move",
  rekey: "Key change",
  adopt: "Adoption",
  settle: "Orphan check",
  unlock: "Unlock",
  forget: "Removal",
};

interface Titled {
  operation: Operation;
  source?: Origin;
  options?: Pick<Options, "restore" | "restoreVersion">;
}

/** A noun, such as "Rollback" or "Drift check". */
export function titleOf({ operation, source, options = {} }: Titled): string {
  if (source === "rollback") return operation === "up" ? "Rollback" : "Rollback preview";
  if (source === "drift" && operation === "up") return "Drift repair";
  const restores = options.restore !== undefined || options.restoreVersion !== undefined;
  if (restores) return operation === "edit-state" ? "State restore" : "State restore preview";
  return operationTitles[operation];
}

const stepTitles: Record<string, string> = {
  installPlugins: "Prepare",
  createStack: "Create the stack",
  refresh: "Refresh",
  preview: "Preview",
  beforeUp: "Hooks before",
  up: "Apply",
  afterUp: "Hooks after",
  beforeDestroy: "Hooks before",
  destroy: "Destroy",
  removeStack: "Remove the stack",
  verifyHealth: "Checks",
  adopt: "Look in the cloud",
  cancel: "Unlock",
  cleanup: "Clean up",
  forget: "Forget the stack",
  editState: "Write the state",
  release: "Release",
  moveState: "Move the state",
  rekey: "Change the key",
};

export function stepTitleOf(name: string): string {
  return stepTitles[name] ?? name;
}

/** The steps that had something to do. `cancel` and `cleanup` follow every failure, and mostly find nothing. */
export function shownSteps(steps: Step[]): Step[] {
  const isIdle = ({ name, status, note }: Step): boolean =>
    status === "skipped" || ((name === "cancel" || name === "cleanup") && status === "succeeded" && !note);
  return steps.filter((step) => !isIdle(step));
}
