// Works out the shared values that a stack gets.
import { mapKeys } from "es-toolkit";
import { SHARED_PATH } from "../../model/basis.js";
import { StackyardError } from "../../model/errors.js";
import { parseStackId } from "../../model/names.js";
import type { LabelPatch } from "../../model/request.js";
import { isInScope } from "../../model/selector.js";
import { layOver, withoutShared, withShared, type SharedLayer } from "../../model/shared-layer.js";
import { mergeKeys, qualify, type Spec } from "../../model/spec.js";
import { labelsOf } from "../../store/labels.js";
import { getRollout } from "../../store/rollouts.js";
import { listSharedScopes, readRevision, type SharedScope } from "../../store/shared-values.js";
import type { Store } from "../../store/store.js";
import { fromJson, type RolloutRow } from "../../store/tables.js";
import { laterWorkOf, type BasedWork } from "../basis.js";

export type SharedValues = Omit<SharedLayer, "revisions">;

export const noSharedValues: SharedValues = { inputs: {}, secrets: {}, config: {} };

export interface SharedReceiver {
  project: string;
  program: string | null;
  labels: Record<string, string>;
}

export function isFor(set: SharedScope, { project, program, labels }: SharedReceiver): boolean {
  return (set.program === null || set.program === program) && isInScope(set, project, labels);
}

/** `sets` are in the order of their names, and a later one wins. Undefined if none is for the stack. */
export async function layerOf(
  store: Store,
  sets: SharedScope[],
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

export async function valuesOf({ db, keys }: Store, set: SharedScope): Promise<SharedValues> {
  const sealed = await readRevision(db, set);
  if (sealed !== undefined) return keys.open<SharedValues>(sealed, set.name);
  throw new StackyardError("wrong_status", `The shared values "${set.name}" have changed meanwhile. Ask again.`);
}

/** The spec with the shared values as they are now, or as its rollout has fixed them. `labels` is laid over the stack's own. */
export async function withSharedFor(
  store: Store,
  work: BasedWork,
  stackId: string,
  spec: Spec,
  labels: LabelPatch = {},
): Promise<Spec> {
  const { project } = parseStackId(stackId);
  const rollout = work.rolloutId ? await getRollout(store.db, work.rolloutId) : undefined;
  if (rollout && (await keepsOwnShared(store, rollout, work, stackId))) return spec;
  const sets = fromJson<SharedScope[]>(rollout?.shared ?? null) ?? (await listSharedScopes(store.db, project));
  if (sets.length === 0) return withoutShared(spec);
  const stack = { project, program: spec.program, labels: mergeKeys(await labelsOf(store.db, stackId), labels) };
  return withShared(spec, await layerOf(store, sets, stack));
}

/** A stack that has taken newer values keeps them. A rollback has brought its own, or leaves them as they are. */
async function keepsOwnShared(store: Store, rollout: RolloutRow, work: BasedWork, stackId: string): Promise<boolean> {
  if (rollout.rollback_of !== null) return true;
  const later = await laterWorkOf(store, work, stackId);
  return later.some(({ changed }) => changed?.some(([part]) => part === SHARED_PATH));
}
