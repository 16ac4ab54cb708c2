import { isObject } from "../../../model/json.js";
import { inputError } from "../common/fields.js";
import { manifestSchema, type Manifest, type Override } from "./schema.js";

const maxObjectsInMessage = 20;

/** Applies overrides in order. `origin` names the component in errors. */
export function applyOverrides(manifests: Manifest[], overrides: Override[], origin: string): Manifest[] {
  return overrides.reduce((result, override) => applyOverride(result, override, origin), manifests);
}

/** What an override is matched on. It leaves out the namespace, so that Devtron's override ConfigMaps work unchanged. */
function identityOf({ apiVersion, kind, metadata }: Manifest | Override): string {
  return `${apiVersion} ${kind} ${metadata.name}`;
}

function applyOverride(manifests: Manifest[], override: Override, origin: string): Manifest[] {
  const identity = identityOf(override);
  const matches = (manifest: Manifest): boolean => identityOf(manifest) === identity;
  const refusal = (problem: string): Error => inputError(`${origin}: the override for ${identity} ${problem}`);

  if (!manifests.some(matches)) {
    const sameKind = manifests.filter(({ kind }) => kind === override.kind);
    const shown = (sameKind.length > 0 ? sameKind : manifests).slice(0, maxObjectsInMessage);
    throw refusal(`matches nothing. The component has: ${shown.map(identityOf).join(", ")}`);
  }
  return manifests.map((manifest) => {
    if (!matches(manifest)) return manifest;
    const result = manifestSchema.safeParse(merge(manifest, override.update));
    if (!result.success) throw refusal(`leaves ${result.error.issues[0]?.path.join(".")} invalid`);
    return result.data;
  });
}

/** Objects merge by key, and `null` removes a key. Lists merge by position, and `null` keeps the item that is there. */
function merge(base: unknown, update: unknown): unknown {
  if (Array.isArray(update)) {
    const items: unknown[] = Array.isArray(base) ? base : [];
    const merged = update.map((item, index) => (item === null ? items[index] : merge(items[index], item)));
    return [...merged, ...items.slice(update.length)].filter((item) => item !== undefined);
  }
  if (!isObject(update)) return update;
  const merged = new Map(isObject(base) ? Object.entries(base) : []);
  for (const [key, value] of Object.entries(update)) {
    if (value === null) merged.delete(key);
    else merged.set(key, merge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
