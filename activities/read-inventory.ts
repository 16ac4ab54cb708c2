// Reads a stack's inventory and outputs from its state, where the engine's events are not enough.
import { noop } from "es-toolkit";
import { entryOf } from "../engine/events/inventory.js";
import { orRefusal, StackyardError } from "../model/errors.js";
import type { Json, JsonObject } from "../model/json.js";
import { isDefaultProvider } from "../model/names.js";
import { holdsMask, isPulumiSecret, Masker } from "../model/text/mask.js";
import { recordReadInventory, type StateSummary } from "../service/resources/inventory.js";
import { maskedOutputsOf } from "../service/stacks/masking.js";
import { hasSecret, unwrapSecrets } from "../state/secrets/values.js";
import { outputsOf, resourcesOf, type State } from "../state/snapshot.js";
import { hasReaders } from "../store/references.js";
import { takeDueInventory } from "../store/resources.js";
import type { DeploymentRow, StackRow } from "../store/tables.js";
import type { Context, EngineHost, Task } from "./session/context.js";
import { openSession, type Session } from "./session/session.js";
import { readState } from "./state/read.js";
import { referenceNamesIn } from "./state/upstreams.js";

/** How long a worker waits before it tries again to read an inventory. */
const RETRY_MS = 3_600_000;

export function summaryOf({ context, stack, sensitive }: Session, state: State | undefined): StateSummary {
  const masker = new Masker(sensitive);
  const resources = resourcesOf(state).filter(({ urn }) => !isDefaultProvider(urn));
  return {
    inventory: resources.map((resource) => entryOf(resource, masker)),
    outputs: masker.json(maskedOutputsOf(context.store, stack, state)) as JsonObject,
    outputValues: outputValuesOf(state, masker),
    references: referenceNamesIn(state),
  };
}

/** A ciphertext changes while its value does not, so an output that is still encrypted is left out. */
function outputValuesOf(state: State | undefined, masker: Masker): Map<string, Json> {
  const revealed = Object.entries(outputsOf(state)).filter(([, value]) => !hasEncrypted(value));
  // Its readers' resources change when a value becomes secret, so that counts as a change too.
  const comparable = (value: Json): Json => (hasSecret(value) ? { secret: unwrapSecrets(value) } : value);
  return new Map(revealed.map(([name, value]) => [masker.text(name), comparable(value)]));
}

function hasEncrypted(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return isPulumiSecret(value) ? !("plaintext" in value) : Object.values(value).some(hasEncrypted);
}

/** The secrets are revealed only if other stacks may have read one of them. */
async function readForSummary(session: Session): Promise<State> {
  const { context, stack } = session;
  if (!(await hasReaders(context.store.db, stack.id))) return readState(session);
  const expectsSecrets = holdsMask(stack.outputs);
  const state = await readState(session, expectsSecrets);
  return hasEncrypted(outputsOf(state)) ? readState(session, true) : state;
}

/** An unreadable state does not fail the deployment. The inventory stays due, and is read later. */
export async function readInventoryIfDue(context: Context, stack: StackRow, row?: DeploymentRow): Promise<void> {
  if (stack.inventory_due === null) return;
  const read = async (): Promise<StateSummary> => {
    const session = await openSession(context, stack, row);
    return summaryOf(session, await readForSummary(session));
  };
  const summary = await orRefusal(read());
  if (summary instanceof StackyardError)
    context.log.warn({ stack: stack.id }, `Its resources were not read. ${summary.message}`);
  else await recordReadInventory(context, stack, summary);
}

/** Reads one inventory that is due, such as one that its deployment could not read. Returns whether there was one. */
export async function readDueInventory(host: EngineHost): Promise<boolean> {
  const stack = await takeDueInventory(host.store.db, host.settings.worker.pool, Date.now(), Date.now() + RETRY_MS);
  const task: Task = { reportProgress: noop, handOverIfUnwanted: noop };
  if (stack) await readInventoryIfDue({ ...host, task }, stack);
  return stack !== undefined;
}
