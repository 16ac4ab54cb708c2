import { StackyardError } from "../../../model/errors.js";
import { isObject } from "../../../model/json.js";
import { manifestSchema, type Manifest, type Override } from "./schema.js";

/** Matches on apiVersion, kind and name, but not namespace, so that Devtron's override ConfigMaps work as they are. */
export function applyOverrides(manifests: Manifest[], overrides: Override[], origin: string): Manifest[] {
  const label = ({ apiVersion, kind, metadata }: Manifest | Override): string =>
    `${apiVersion} ${kind} ${metadata.name}`;
  return overrides.reduce((current, override) => {
    const refuse = (problem: string): Error =>
      new StackyardError("invalid_inputs", `${origin}: the override for ${label(override)} ${problem}`);
    if (!current.some((manifest) => label(manifest) === label(override))) {
      const alike = current.filter(({ kind }) => kind === override.kind);
      const offered = (alike.length > 0 ? alike : current).slice(0, 20).map(label);
      throw refuse(`matches nothing. The component has: ${offered.join(", ")}`);
    }
    return current.map((manifest) => {
      if (label(manifest) !== label(override)) return manifest;
      const result = manifestSchema.safeParse(merge(manifest, override.update));
      if (!result.success) throw refuse(`leaves ${result.error.issues[0]?.path.join(".")} invalid`);
      return result.data;
    });
  }, manifests);
}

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
