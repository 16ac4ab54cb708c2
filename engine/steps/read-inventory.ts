// Reads a stack's inventory from its state, where the engine's events are not enough.
import { noop } from "es-toolkit";
import { StackyardError } from "../../model/errors.js";
import { Masker } from "../../model/mask.js";
import { isDefaultProvider } from "../../model/names.js";
import type { InventoryEntry } from "../../model/resources.js";
import { orRefusal } from "../../service/refusal.js";
import { recordReadInventory } from "../../service/resources/inventory.js";
import { resourcesOf, type State } from "../../state/snapshot.js";
import { takeDueInventory } from "../../store/resources.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import type { Context, EngineHost, Task } from "../context.js";
import { entryOf } from "../inventory.js";
import { openSession, type Session } from "../session.js";
import { runExport } from "../state.js";

/** After a reading has failed, a worker tries again this much later. */
const RETRY_MS: number = 3_600_000;

export function inventoryOf({ sensitive }: Session, state: State | undefined): InventoryEntry[] {
  const masker = new Masker(sensitive);
  return resourcesOf(state)
    .filter(({ urn }) => !isDefaultProvider(urn))
    .map((resource) => entryOf(resource, masker));
}

/** A state that cannot be read fails no deployment. Its inventory stays due. */
export async function readInventoryIfDue(context: Context, stack: StackRow, row?: DeploymentRow): Promise<void> {
  if (stack.inventory_due === null) return;
  const read = async (): Promise<InventoryEntry[]> => {
    const session = await openSession(context, stack, row);
    return inventoryOf(session, await runExport(session));
  };
  const entries = await orRefusal(read());
  if (entries instanceof StackyardError)
    context.log.warn({ stack: stack.id }, `Its resources were not read. ${entries.message}`);
  else await recordReadInventory(context, stack, entries);
}

/** For stacks from an earlier release, and those whose deployment could not read theirs. Returns whether there was one. */
export async function readDueInventory(host: EngineHost): Promise<boolean> {
  const stack = await takeDueInventory(host.store.db, host.settings.worker.pool, Date.now(), Date.now() + RETRY_MS);
  const task: Task = { reportProgress: noop, handOverIfUnwanted: noop };
  if (stack) await readInventoryIfDue({ ...host, task }, stack);
  return stack !== undefined;
}
