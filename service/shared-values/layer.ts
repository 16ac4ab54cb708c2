// Works out the shared values that a stack gets.
import { mapKeys } from "es-toolkit";
import { traitsOf, type Operation } from "../../model/deployments/operations.js";
import { originTraitsOf, type Origin } from "../../model/deployments/origins.js";
import type { LabelPatch } from "../../model/deployments/request.js";
import { StackyardError } from "../../model/errors.js";
import { parseStackId } from "../../model/names.js";
import { layOver, withoutShared, withShared, type SharedLayer } from "../../model/shared-values/layer.js";
import { qualify } from "../../model/stacks/config.js";
import { isInScope } from "../../model/stacks/selector.js";
import { mergeKeys, type Intent, type Spec } from "../../model/stacks/spec.js";
import { labelsOf } from "../../store/labels.js";
import { getRollout } from "../../store/rollouts.js";
import { readRevision, readSharedSnapshot, type SharedScope } from "../../store/shared-values.js";
import type { Store } from "../../store/store.js";

export type SharedValues = Omit<SharedLayer, "revisions">;

export const noSharedValues: SharedValues = { inputs: {}, secrets: {}, config: {} };

/** A set that a list is about to write carries its values, since the store does not have them yet. */
export type PlannedSet = SharedScope & { values?: SharedValues };

interface SharedReceiver {
  project: string;
  program: string | null;
  labels: Record<string, string>;
}

function isFor(set: SharedScope, { project, program, labels }: SharedReceiver): boolean {
  return (set.program === null || set.program === program) && isInScope(set, project, labels);
}

/** `sets` are in the order of their names, and a later one wins. Undefined if none is for the stack. */
export async function layerOf(
  store: Store,
  sets: PlannedSet[],
  stack: SharedReceiver,
): Promise<SharedLayer | undefined> {
  const matching = sets.filter((set) => isFor(set, stack));
  if (matching.length === 0) return undefined;
  const layer: SharedLayer = { inputs: {}, secrets: {}, config: {}, revisions: {} };
  for (const set of matching) {
    const { inputs, secrets, config } = await valuesOf(store, set);
    layer.inputs = layOver(layer.inputs, inputs);
    layer.secrets = { ...layer.secrets, ...secrets };
    layer.config = { ...layer.config, ...mapKeys(config, (_value, key) => qualify(String(key), stack.project)) };
    layer.revisions[set.name] = set.revision;
  }
  return layer;
}

export async function valuesOf({ db, keys }: Store, set: PlannedSet): Promise<SharedValues> {
  if (set.values) return set.values;
  const sealed = await readRevision(db, set);
  if (sealed !== undefined) return keys.open<SharedValues>(sealed, set.name);
  throw new StackyardError("wrong_status", `The shared values "${set.name}" have just changed. Try again.`);
}

/**
 * The spec with the present shared values, or with those that its rollout recorded when it started. A stack that
 * already has newer ones keeps them. `labels` is merged into the stack's own.
 */
export async function withSharedFor(
  store: Store,
  rolloutId: string | null | undefined,
  stackId: string,
  spec: Spec,
  labels: LabelPatch = {},
): Promise<Spec> {
  const { project } = parseStackId(stackId);
  const rollout = rolloutId ? await getRollout(store.db, rolloutId) : undefined;
  // A rollout's rollback has already restored the earlier values.
  if (rollout?.rollback_of) return spec;
  const fixed = rollout?.shared ?? null;
  if (fixed && fixed.generation < (spec.sharedGeneration ?? 0)) return spec;

  const { generation, sets } = fixed ?? (await readSharedSnapshot(store.db, project));
  const taking = { ...spec, sharedGeneration: generation || undefined };
  if (sets.length === 0) return withoutShared(taking);
  const stack = { project, program: spec.program, labels: mergeKeys(await labelsOf(store.db, stackId), labels) };
  return withShared(taking, await layerOf(store, sets, stack));
}

/** Whether a deployment gives its stack the present shared values. A rollback by hand brings earlier ones instead. */
export function takesSharedValues(operation: Operation, origin: Origin, { changes }: Intent): boolean {
  const bringsEarlier = changes.some(({ revert }) => revert?.shared !== undefined);
  return traitsOf(operation).runsProgram && originTraitsOf(origin).takesShared && !bringsEarlier;
}
