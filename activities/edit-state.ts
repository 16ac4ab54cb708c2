// The two steps of a state edit. `planEdit` computes and saves the whole new state, and `applyEdit` imports it.
import { intersection, isEqual } from "es-toolkit";
import { changeOf, type StepMetadata } from "../engine/events/diff.js";
import type { ResourceChange } from "../model/deployments/changes.js";
import { differences } from "../model/deployments/diff.js";
import { endsStack, traitsOf } from "../model/deployments/operations.js";
import { stackNotFound, StackyardError } from "../model/errors.js";
import type { JsonObject } from "../model/json.js";
import { isDefaultProvider, parseUrn } from "../model/names.js";
import type { Intent } from "../model/stacks/spec.js";
import { Masker } from "../model/text/mask.js";
import { printable } from "../model/text/printable.js";
import { recordStep } from "../service/deployments/steps.js";
import { beginEdit, finishEdit, recordPlan } from "../service/state/edit-steps.js";
import { markDirty } from "../service/state/readings.js";
import { findFlaw } from "../state/integrity.js";
import { readStateVersion } from "../state/read.js";
import { headerOf, outputsOf, resourcesOf, STACK_TYPE, type Resource, type State } from "../state/snapshot.js";
import { readState, type StateRole } from "../store/states.js";
import type { DeploymentRow } from "../store/tables.js";
import { importState } from "./jobs/pulumi-command.js";
import { readInventoryIfDue, summaryOf } from "./read-inventory.js";
import type { Context } from "./session/context.js";
import { currentRows, rowsOnceIdle } from "./session/rows.js";
import { openSession, type Session } from "./session/session.js";
import {
  applyEdits,
  changesBetween,
  fingerprintOf,
  nameSome,
  refusal,
  type EditChange,
  type Edited,
} from "./state/edit.js";
import { importerFor } from "./state/import.js";
import { findState, revealStored } from "./state/read.js";

export async function planEdit(context: Context, id: string): Promise<void> {
  const startedAt = Date.now();
  const { row, stack } = await rowsOnceIdle(context, id);
  // A workflow that was reset repeats this step while it waits for approval, or after the edit has been applied.
  if (row.status !== "running" || row.applied) return;
  const session = await openSession(context, stack, row);
  const masker = new Masker(session.sensitive);
  try {
    const before = await exportSettledState(session);
    const { resources, changes, rest = before } = await editedOf(session, row, before);
    const after = { ...rest, deployment: { ...rest.deployment, resources } };
    const shown = changes.filter(({ resource }) => !isBookkeeping(resource)).map((change) => toChange(change, masker));
    if (!endsStack(row.operation)) shown.push(...changeOfOutputs(session, before, after));
    const states = traitsOf(row.operation).mainStep === "editState" ? { before, after } : undefined;
    await recordPlan(context, id, stack, { changes: shown, states }, startedAt);
  } catch (error) {
    if (!(error instanceof StackyardError)) throw error;
    await recordStep(context, id, { name: "preview", status: "failed", startedAt });
    throw new StackyardError(error.code, printable(masker.text(error.message)));
  }
}

/** Returns false if the edit must be planned and reviewed again, because the state or the guards have changed. */
export async function applyEdit(context: Context, id: string): Promise<boolean> {
  const { row, stack } = await rowsOnceIdle(context, id);
  const session = await openSession(context, stack, row);
  const { before, after } = await statesOf(context, id);
  const isAsPlanned =
    fingerprintOf(resourcesOf(await exportSettledState(session))) === fingerprintOf(resourcesOf(before));
  if (!isAsPlanned && !row.applied) return false;
  if (!(await beginEdit(context, id))) return false;
  // If the state has changed by now, an earlier try of this step has written it.
  if (isAsPlanned) await importState(session, id, after);
  await finishEdit(context, id, summaryOf(session, after));
  // The edit left the secrets encrypted, and a stack's readers have to know if one has changed.
  await readInventoryIfDue(context, (await currentRows(context, id)).stack, row);
  return true;
}

/**
 * Refuses a state with pending operations, which an import would drop. Ours have been cleaned up by now, so they belong
 * to somebody else's engine.
 */
async function exportSettledState(session: Session): Promise<State> {
  const state = await findState(session);
  if (!state) throw stackNotFound(session.stack.id);
  if (state.deployment?.pending_operations?.length) {
    await markDirty(session.context, session.stack);
    throw refusal("The state has pending operations. If nothing else is updating the stack, try the edit again.");
  }
  return state;
}

async function statesOf({ store }: Context, id: string): Promise<Record<StateRole, State>> {
  const before = await readState<State>(store, id, "before");
  const after = await readState<State>(store, id, "after");
  if (!before || !after) throw refusal(`The state from before ${id} is no longer on record.`);
  return { before, after };
}

async function editedOf(session: Session, row: DeploymentRow, state: State): Promise<Edited> {
  const { context, options } = session;
  const present = resourcesOf(state);
  if (endsStack(row.operation)) return { resources: [], changes: changesBetween(present, []) };
  if (options.restore !== undefined) {
    const { before, after } = await statesOf(context, options.restore);
    return restored(session, state, { before: await readableWith(session, state, before), after });
  }
  if (options.restoreVersion !== undefined) return restoredStateVersion(session, state, options.restoreVersion);
  const edits = context.store.keys.open<Intent>(row.intent, row.stack_id)?.edits ?? [];
  return applyEdits(present, edits, importerFor(session));
}

/** Pending creates are not restored, since they are already on record as possible orphans. */
async function restoredStateVersion(session: Session, state: State, stateVersion: number): Promise<Edited> {
  if (!session.stored) throw refusal("Only a state in Stackyard's store has versions.");
  const earlier = await readStateVersion(session.stored.states, session.stack.id, stateVersion);
  const before = await readableWith(session, state, earlier);
  const flaw = findFlaw(before);
  if (flaw) throw refusal(`Version ${stateVersion} of the state is damaged: ${flaw}.`);
  const { secrets_providers } = state.deployment ?? {};
  const rest = { ...before, deployment: { ...before.deployment, secrets_providers, pending_operations: undefined } };
  return { ...restored(session, state, { before, after: before }), rest };
}

/** If the secrets provider has changed, this decrypts the earlier state, and the import encrypts it again. */
async function readableWith(session: Session, present: State, earlier: State): Promise<State> {
  const readable = isEqual(headerOf(present), headerOf(earlier)) ? earlier : await revealStored(session, earlier);
  if (readable) return readable;
  throw refusal("The stack's secrets provider has changed since then, so the earlier secrets could not be read.");
}

function restored({ options }: Session, state: State, { before, after }: Record<StateRole, State>): Edited {
  const present = resourcesOf(state);
  const madeSince = changesBetween(resourcesOf(after), present)
    .filter(({ op, resource }) => op === "import" && !isBookkeeping(resource))
    .map(({ resource }) => resource);
  const changes = changesBetween(present, resourcesOf(before));
  const removed = changes.filter(({ op }) => op === "remove").map(({ resource }) => resource);
  const dropped = intersection(removed, madeSince);
  if (dropped.length > 0 && !options.allowDeletes) {
    throw refusal(
      `These resources were created since, and Stackyard would lose track of them: ${nameSome(dropped)}. To restore it anyway, allow it to forget them.`,
    );
  }
  return { resources: resourcesOf(before), changes };
}

/** Other stacks read the outputs, so a plan that changes them says so. */
function changeOfOutputs(session: Session, before: State, after: State): ResourceChange[] {
  const root = [...resourcesOf(after), ...resourcesOf(before)].find(({ type }) => type === STACK_TYPE);
  if (!root || isEqual(outputsOf(before), outputsOf(after))) return [];
  const sideOf = (state: State): StepMetadata["old"] => ({ outputs: summaryOf(session, state).outputs });
  const step = { op: "update", urn: root.urn, old: sideOf(before), new: sideOf(after) };
  return [changeOf(step, "outputs", new Masker(session.sensitive))];
}

function isBookkeeping({ urn, type }: Resource): boolean {
  return type === STACK_TYPE || isDefaultProvider(urn);
}

function toChange({ op, resource, earlier }: EditChange, masker: Masker): ResourceChange {
  const ownFields = (of: Resource): JsonObject => ({ name: parseUrn(of.urn).name, protect: Boolean(of.protect) });
  const old = op === "remove" ? resource : earlier;
  const step = { op, urn: resource.urn, old, new: op === "remove" ? undefined : resource } as StepMetadata;
  const change = changeOf(step, "inputs", masker);
  let properties = change.diff.properties;
  if (op === "remove") properties = [{ path: "id", before: masker.json(resource.id ?? null), replaces: false }];
  if (op === "import")
    properties = [{ path: "id", after: masker.json(resource.id ?? null), replaces: false }, ...properties];
  if (earlier && op !== "update") {
    properties = differences(masker.json(ownFields(earlier)), masker.json(ownFields(resource))).map((found) => ({
      ...found,
      replaces: false,
    }));
  }
  return { ...change, diff: { ...change.diff, destructive: op === "remove", properties } };
}
