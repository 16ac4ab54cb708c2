import type { ResourceDiff } from "./deployment.js";
import { canonical, isObject, type Json } from "./json.js";

type Property = Omit<ResourceDiff["properties"][number], "replaces">;

/** The leaves that differ, by path. A subtree that is added or removed whole is one entry. */
export function differences(before: Json | undefined, after: Json | undefined, path: string = ""): Property[] {
  if (Array.isArray(before) && Array.isArray(after)) {
    const length = Math.max(before.length, after.length);
    return Array.from({ length }, (_, i) => differences(before[i], after[i], `${path}[${i}]`)).flat();
  }
  if (isObject(before) && isObject(after)) {
    // Providers keep notes of their own under keys that start with two underscores.
    const keys = Object.keys({ ...before, ...after }).filter((key) => !key.startsWith("__"));
    return keys.sort().flatMap((key) => differences(before[key], after[key], child(path, key)));
  }
  return canonical(before) === canonical(after) ? [] : [{ path, before, after }];
}

function child(path: string, key: string): string {
  return /^[\w-]+$/.test(key) ? `${path}${path && "."}${key}` : `${path}[${JSON.stringify(key)}]`;
}

/**
 * Text that is equal for equal changes. Each preview draws a new random suffix for an automatic name, so that is left
 * out. Given a stack's name, so are that name and the URNs, and two stacks that change alike have the same text.
 */
export function describeDiff(diff: ResourceDiff[], stack?: string): string {
  const lines = diff.map(({ urn, ...resource }) => {
    const automatic = new RegExp(`("${escape(resource.name)}-?)[0-9a-z]{7,8}"`, "gi");
    const properties = resource.properties.map((property) => ({
      ...property,
      after: creates(resource.op) ? canonical(property.after ?? null).replace(automatic, '$1*"') : property.after,
    }));
    const text = canonical({ ...resource, properties });
    return stack === undefined ? urn + text : text.replace(new RegExp(`\\b${escape(stack)}\\b`, "g"), "*");
  });
  return lines.sort().join("\n");
}

const creates = (op: string): boolean => op === "create" || op === "replace";
const escape = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
