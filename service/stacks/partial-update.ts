// Keeps track of whether a stack is left between two versions of itself.
import type { ResourceDiff } from "../../model/deployments/deployment.js";
import { traitsOf } from "../../model/deployments/operations.js";
import type { FinalStatus } from "../../model/deployments/status.js";
import { updateStack } from "../../store/stacks.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";

/** Call this as a deployment ends. `diff` is its final one. */
export async function notePartialUpdate(
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  status: FinalStatus,
  diff: ResourceDiff[] | null,
): Promise<void> {
  const { changesResources, mainStep, remembersRequest } = traitsOf(row.operation);
  const step = row.steps.find(({ name }) => name === mainStep);
  if (!changesResources || !step) return;

  const gotThrough = step.status === "succeeded";
  const hasChanged = Boolean(diff?.length) || row.possible_orphans.length > 0;
  // An `up` that has begun to apply has already given the stack its version and inputs. If it fails, the stack says so.
  // If it is cancelled, nothing else would show that the resources may not match them.
  const isAbandoned = status !== "succeeded" && status !== "failed" && Boolean(row.applied);
  if (isAbandoned || (!gotThrough && hasChanged)) {
    await updateStack(trx, stack, { partial_update: row.id });
  } else if (gotThrough && remembersRequest && !row.options.targets && stack.partial_update !== null) {
    await updateStack(trx, stack, { partial_update: null });
  }
}
