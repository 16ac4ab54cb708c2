// Which of a stack's outputs a preview would change. Its readers would then be stale.
import { isEqual, union } from "es-toolkit";
import { meantOperation, traitsOf } from "../../model/deployments/operations.js";
import { ownValue, type JsonObject } from "../../model/json.js";
import { holdsMask } from "../../model/text/mask.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";

/**
 * `previewed` is masked, and has the engine's marker for each value that is not known yet. Two secrets look the same, so
 * an output that holds one counts as not known.
 */
export function outputChangesOf(row: DeploymentRow, stack: StackRow, previewed: JsonObject | undefined): string[] {
  const before = stack.outputs ?? {};
  const destroysAll = traitsOf(meantOperation(row.operation)).destroysStack && !row.options.targets;
  const after = destroysAll ? {} : (previewed ?? before);
  const mayChange = (name: string): boolean =>
    holdsMask(ownValue(after, name)) || !isEqual(ownValue(before, name) ?? null, ownValue(after, name) ?? null);
  return union(Object.keys(before), Object.keys(after)).filter(mayChange).sort();
}
