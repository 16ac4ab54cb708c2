import { StackyardError } from "../model/errors.js";
import { isFinal } from "../model/status.js";
import { findStack, getDeployment, stackNotFound } from "../store/rows.js";
import type { DeploymentRow, StackRow } from "../store/tables.js";
import type { Context } from "./context.js";

/** The rows that an activity works on. A final deployment's activities do nothing, however they came to run. */
export async function current({ store }: Context, id: string): Promise<{ row: DeploymentRow; stack: StackRow }> {
  const row = await getDeployment(store.db, id);
  if (isFinal(row.status)) throw new StackyardError("wrong_status", `The deployment ${id} is already over.`);
  const stack = await findStack(store.db, row.stack_id);
  if (!stack) throw stackNotFound(row.stack_id);
  return { row, stack };
}
