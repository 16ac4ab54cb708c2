// Keeps a stack's inventory up to date. A complete `up` that succeeds has reported on every resource, so its events are
// enough. After any other run that may have added or removed resources, the state is read.
import type { EngineStep } from "../../model/deployments/plan.js";
import type { Json, JsonObject } from "../../model/json.js";
import type { InventoryEntry } from "../../model/resources/resources.js";
import type { RunResult } from "../../model/runs/run.js";
import { replaceResources } from "../../store/resources.js";
import { findLiveRun } from "../../store/runs.js";
import { updateStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { recordOutputs } from "../graph/outputs.js";
import { recordReferences } from "../graph/references.js";
import type { Service } from "../service.js";
import { transactOnStack } from "../transaction.js";

/** The deployment reads the state itself. If it has not done so after this long, any worker does. */
const LEFT_TO_DEPLOYMENT_MS = 60_000;

async function recordInventory(trx: Db, stack: StackRow, entries: InventoryEntry[]): Promise<void> {
  await replaceResources(trx, stack, entries);
  if (stack.inventory_due !== null) await updateStack(trx, stack, { inventory_due: null });
}

/** What the store keeps from a stack's state, and updates whenever that changes. It is masked. */
export interface StateSummary {
  inventory: InventoryEntry[];
  outputs: JsonObject;
  /** See `RevealedOutputs`. It is not masked, and only digests of it are kept. */
  outputValues: Map<string, Json>;
  /** The names that its stack references give. */
  references: string[];
}

export async function recordSummary({ db: trx, keys }: Store, stack: StackRow, summary: StateSummary): Promise<void> {
  await recordInventory(trx, stack, summary.inventory);
  await recordReferences(trx, stack, summary.references);
  const needsReading = await recordOutputs(trx, stack, summary.outputs, { values: summary.outputValues, keys });
  if (needsReading) await markInventoryDue(trx, stack);
}

export function markInventoryDue(trx: Db, stack: StackRow): Promise<void> {
  return updateStack(trx, stack, { inventory_due: Date.now() + LEFT_TO_DEPLOYMENT_MS });
}

/** Updates the inventory from the result of a run that has written the state, or marks it as due to be read. */
export async function updateInventory(
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  step: EngineStep,
  result: RunResult,
): Promise<void> {
  if (step === "createStack" || step === "removeStack") return;
  const succeeded = result.outcome === "succeeded";
  if (succeeded && step === "refresh" && !result.inventoryChanged) return;
  const isWhole = succeeded && !row.options.targets;
  if (isWhole && step === "destroy") return recordInventory(trx, stack, []);
  if (isWhole && result.inventory) return recordInventory(trx, stack, result.inventory);
  return markInventoryDue(trx, stack);
}

/** Does nothing if the stack has had a run since `stack` was read, or has one now. */
export function recordReadInventory(service: Service, stack: StackRow, summary: StateSummary): Promise<void> {
  return transactOnStack(service, stack.id, async (tx, latest) => {
    const isCurrent = latest.last_run === stack.last_run && latest.inventory_due !== null;
    if (isCurrent && !(await findLiveRun(tx.db, stack.id))) await recordSummary(tx, latest, summary);
  });
}
