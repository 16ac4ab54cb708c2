import { escapeRegExp } from "es-toolkit";
import { canonical, isObject, type Json } from "../json.js";
import type { Difference } from "../stacks/comparison.js";
import type { ResourceDiff } from "./deployment.js";

/** The leaves that differ, by path. A subtree that is added or removed whole is one entry. */
export function differences(before: Json | undefined, after: Json | undefined, path: string = ""): Difference[] {
  if (Array.isArray(before) && Array.isArray(after)) {
    const length = Math.max(before.length, after.length);
    return Array.from({ length }, (_, i) => differences(before[i], after[i], `${path}[${i}]`)).flat();
  }
  if (isObject(before) && isObject(after)) {
    // Providers keep notes of their own under keys that start with two underscores.
    const keys = Object.keys({ ...before, ...after }).filter((key) => !key.startsWith("__"));
    return keys.sort().flatMap((key) => differences(before[key], after[key], childPath(path, key)));
  }
  return canonical(before) === canonical(after) ? [] : [{ path, before, after }];
}

function childPath(path: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path === "" ? key : `${path}.${key}`;
}

/**
 * Text that is equal for equal changes. Given a stack's name, the text leaves out that name and the URNs, so two
 * stacks that change alike have the same text.
 */
export function describeDiff(diff: ResourceDiff[], stack?: string): string {
  const lines = diff.map(({ urn, ...resource }) => {
    const text = canonical({ ...resource, properties: withoutRandomSuffixes(resource) });
    if (stack === undefined) return urn + text;
    return text.replace(new RegExp(`\\b${escapeRegExp(stack)}\\b`, "g"), "*");
  });
  return lines.sort().join("\n");
}

/** Each preview draws a new random suffix for the automatic name of a resource that it would create. */
function withoutRandomSuffixes({ op, name, properties }: Omit<ResourceDiff, "urn">): ResourceDiff["properties"] {
  if (op !== "create" && op !== "replace") return properties;
  const automaticName = new RegExp(`("${escapeRegExp(name)}-?)[0-9a-z]{7,8}"`, "gi");
  return properties.map((property) => {
    const after = canonical(property.after ?? null).replace(automaticName, '$1*"');
    return { ...property, after };
  });
}
