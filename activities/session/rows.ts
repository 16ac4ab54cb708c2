import { writesState } from "../../model/deployments/operations.js";
import { isFinal } from "../../model/deployments/status.js";
import { stackNotFound, StackyardError } from "../../model/errors.js";
import { getDeployment } from "../../store/deployments.js";
import { findLiveRun, listStartedSteps } from "../../store/runs.js";
import { findStack } from "../../store/stacks.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { follow } from "../jobs/follow.js";
import type { Context } from "./context.js";

export interface Rows {
  row: DeploymentRow;
  stack: StackRow;
}

/** Reads the deployment and its stack. Throws if the deployment is over, so that a workflow reset repeats no step. */
export async function currentRows({ store }: Context, id: string): Promise<Rows> {
  const row = await getDeployment(store.db, id);
  if (isFinal(row.status)) throw new StackyardError("wrong_status", `The deployment ${id} has already ended.`);
  const stack = await findStack(store.db, row.stack_id);
  if (!stack) throw stackNotFound(row.stack_id);
  return { row, stack };
}

/** Waits until no engine of the deployment's stack is running, and returns the rows as they are then. */
export async function rowsOnceIdle(context: Context, id: string): Promise<Rows> {
  const { stack } = await currentRows(context, id);
  while (true) {
    const liveRun = await findLiveRun(context.store.db, stack.id);
    if (!liveRun) return currentRows(context, id);
    await follow(context, liveRun);
  }
}

/** Asks the store, since a workflow that was started again does not know which steps its predecessor began. */
export async function hasBegunToWrite({ store }: Context, row: DeploymentRow): Promise<boolean> {
  const steps = await listStartedSteps(store.db, row.id);
  return steps.some((step) => writesState(row.operation, step));
}
