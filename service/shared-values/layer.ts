// Works out the shared values that a stack gets.
import { mapKeys } from "es-toolkit";
import { parseStackId } from "../../model/names.js";
import type { LabelPatch } from "../../model/request.js";
import { isInScope } from "../../model/selector.js";
import { layOver, withoutShared, withShared, type SharedLayer } from "../../model/shared-layer.js";
import { mergeKeys, qualify, type Spec } from "../../model/spec.js";
import type { SharedRow } from "../../store/fleet-tables.js";
import { Keyring } from "../../store/keyring.js";
import { labelsOf } from "../../store/labels.js";
import { listSharedValues } from "../../store/shared-values.js";
import type { Store } from "../../store/store.js";

export type SharedValues = Omit<SharedLayer, "revisions">;

export const noSharedValues: SharedValues = { inputs: {}, secrets: {}, config: {} };

export interface SharedReceiver {
  project: string;
  program: string | null;
  labels: Record<string, string>;
}

export function isFor(set: SharedRow, { project, program, labels }: SharedReceiver): boolean {
  return (set.program === null || set.program === program) && isInScope(set, project, labels);
}

/** `sets` are in the order of their names, and a later one wins. Undefined if none is for the stack. */
export function layerOf(keys: Keyring, sets: SharedRow[], stack: SharedReceiver): SharedLayer | undefined {
  const matching = sets.filter((set) => isFor(set, stack));
  if (matching.length === 0) return undefined;
  const layer: SharedLayer = { inputs: {}, secrets: {}, config: {}, revisions: {} };
  for (const { name, sealed, revision } of matching) {
    const { inputs, secrets, config } = keys.open<SharedValues>(sealed, name);
    layer.inputs = layOver(layer.inputs, inputs);
    layer.secrets = { ...layer.secrets, ...secrets };
    layer.config = { ...layer.config, ...mapKeys(config, (_value, key) => qualify(String(key), stack.project)) };
    layer.revisions[name] = revision;
  }
  return layer;
}

/** The spec with the shared values as they are now. `labels` is laid over the stack's own. */
export async function withPresentShared(
  { db, keys }: Store,
  stackId: string,
  spec: Spec,
  labels: LabelPatch = {},
): Promise<Spec> {
  const sets = await listSharedValues(db);
  if (sets.length === 0) return withoutShared(spec);
  const { project } = parseStackId(stackId);
  const stack = { project, program: spec.program, labels: mergeKeys(await labelsOf(db, stackId), labels) };
  return withShared(spec, layerOf(keys, sets, stack));
}
