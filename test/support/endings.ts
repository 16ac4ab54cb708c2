// Takes a desk's deployments to the less usual ends: stopped half way, or with particular changes.
import type { ResourceChange } from "../../model/deployments/changes.js";
import type { Failure } from "../../model/deployments/deployment.js";
import { failure } from "../../model/deployments/status.js";
import type { InventoryEntry } from "../../model/resources/resources.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { finishDeployment } from "../../service/deployments/finish.js";
import { endRun, writeBatch } from "../../service/runs/runs.js";
import { replaceResources } from "../../store/resources.js";
import { getStack, updateStack } from "../../store/stacks.js";
import { changeOf } from "./changes.js";
import type { Desk } from "./desk.js";

export const broke = failure("resource_failed", "The quota is used up.");
export const cancelled = failure("cancelled", "Cancelled on request.");

const urnOf = (name: string) => `urn:pulumi:s::shop::ledger:index:Thing::${name}`;

export function change(op: string, name: string, more = {}): ResourceChange {
  const { diff, ...rest } = changeOf(op, name);
  return { ...rest, diff: { ...diff, ...more } };
}

export function held(name: string, more: Partial<InventoryEntry> = {}): InventoryEntry {
  return { urn: urnOf(name), id: `id-${name}`, parent: null, protect: false, external: false, ...more };
}

/** Starts a deployment's main step, in which it makes these changes. Gives the function that ends it. */
export async function startChanging(desk: Desk, id: string, changes: ResourceChange[] = []) {
  await beginDeployment(desk.service, id, false);
  const { run } = await desk.claim(id);
  await writeBatch(desk.db, run, { number: 1, events: [], started: true, changes });
  return async (error: Failure | null = null) => {
    const outcome = !error ? "succeeded" : error.code === "cancelled" ? "stopped" : "failed";
    await endRun(desk.db, run, { outcome, clean: true });
    await finishDeployment(desk.service, id, error);
  };
}

/** Queues a deployment, by default an `up`, and gives its ID. */
export async function queue(desk: Desk, stackId: string, request: object = {}): Promise<string> {
  return (await desk.ask("admin", `POST /v1/stacks/${stackId}/deployments`, { operation: "up", ...request })).id;
}

/** Queues a deployment that makes these changes, and then ends with the error. */
export async function endAfter(
  desk: Desk,
  stackId: string,
  changes: ResourceChange[],
  error: Failure | null,
  request = {},
) {
  const id = await queue(desk, stackId, request);
  await (
    await startChanging(desk, id, changes)
  )(error);
  return id;
}

/** Makes these the stack's inventory, as a reading of its state would. */
export async function give(desk: Desk, stackId: string, entries: InventoryEntry[]) {
  const stack = await getStack(desk.db, stackId);
  await replaceResources(desk.db, stack, entries);
  await updateStack(desk.db, stack, { inventory_due: null });
}
