import { onlyLooks } from "../../model/deployments/operations.js";
import type { FinalStatus } from "../../model/deployments/status.js";
import { withoutPlanned } from "../../model/hooks/rules.js";
import { updateDeployment } from "../../store/deployments.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { forgetInterruptions } from "./runs.js";

/** For the transaction that ends a deployment. A preview's hooks stay planned, since that is what it shows. */
export async function closeHooks(trx: Db, row: DeploymentRow, stack: StackRow, status: FinalStatus): Promise<void> {
  if (row.hooks.length === 0 || onlyLooks(row.operation)) return;
  await updateDeployment(trx, row, { hooks: withoutPlanned(row.hooks) });
  if (status === "succeeded") await forgetInterruptions(trx, stack, row.options.skipHooks ?? []);
}
