export type Json = string | number | boolean | null | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * RFC 7396 merge patch: objects merge, `null` deletes a key, anything else replaces. An object that `isMapping` rejects
 * is treated as a single value.
 */
export function mergePatch(
  target: Json | undefined,
  patch: JsonObject,
  isMapping: (value: unknown) => boolean = isObject,
): JsonObject {
  const merged = new Map<string, Json>(isMapping(target) ? Object.entries(target as JsonObject) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, isMapping(value) ? mergePatch(merged.get(key), value as JsonObject, isMapping) : value);
  }
  return Object.fromEntries(merged);
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) => (isObject(item) ? withSortedKeys(item) : item));
}

function withSortedKeys(object: Record<string, unknown>): Record<string, unknown> {
  const keys = Object.keys(object).sort();
  return Object.fromEntries(keys.map((key) => [key, object[key]]));
}

/** Stops counting at `limit`, so that a hostile value cannot overflow the stack. */
export function deeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return limit === 0 || Object.values(value).some((item) => deeperThan(item, limit - 1));
}

/** Every string inside a value. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** Every string and number inside a value, as text. */
export function scalarsIn(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(scalarsIn) : [];
}

/** The value's own property, so that a key such as `constructor` finds nothing inherited. */
export function ownValue(value: Json | undefined, key: string): Json | undefined {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** The keys that were added, removed or given another value. */
export function changedKeys(before: JsonObject, after: JsonObject): string[] {
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].filter((key) => canonical(ownValue(before, key)) !== canonical(ownValue(after, key)));
}

/** The fields of a dotted path: `a.b` is two fields, and `a\.b` is one with a dot in its name. */
export function fieldsOf(path: string): string[] {
  return path.split(/(?<!\\)\./).map((field) => field.replaceAll("\\.", "."));
}
