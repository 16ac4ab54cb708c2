// A JSON Schema only tells the reader how to take an unquoted value. Checking values against it is the API's job.
import { isObject, type Json, type JsonObject } from "../../model/json.js";

/** A field's schema can hold a `$ref`, which means something only in the schema that the field came from. */
const roots = new WeakMap<JsonObject, JsonObject>();

/** The schema of the field at a path, where a list's index is a step too. Undefined when the schema does not say. */
export function schemaAt(schema: JsonObject | null | undefined, path: string[]): JsonObject | undefined {
  return path.reduce(fieldOf, schema ?? undefined);
}

export function fieldOf(schema: JsonObject | undefined, key: string): JsonObject | undefined {
  if (!schema) return undefined;
  const fields = branchesOf(schema).flatMap(({ properties, prefixItems, items, additionalProperties }) => {
    if (isObject(properties) && Object.hasOwn(properties, key)) return [properties[key]];
    if (!/^\d+$/.test(key)) return [additionalProperties];
    return [(Array.isArray(prefixItems) ? prefixItems[Number(key)] : undefined) ?? items ?? additionalProperties];
  });
  const known = fields.filter(isSchema);
  if (known.length === 0) return undefined;
  const field = known.length === 1 ? { ...known[0] } : { anyOf: known };
  roots.set(field, roots.get(schema) ?? schema);
  return field;
}

/** The JSON types that a schema allows, with "integer" as "number". Undefined when it allows any. */
export function typesOf(schema: JsonObject | undefined): Set<string> | undefined {
  const lists = (schema ? branchesOf(schema) : []).map((branch) => {
    if (branch.type) return [branch.type].flat().map((type) => (type === "integer" ? "number" : (type as string)));
    const values = "const" in branch ? [branch.const] : branch.enum;
    return Array.isArray(values) ? values.map((value) => (value === null ? "null" : typeof value)) : undefined;
  });
  return lists.length > 0 && lists.every((list) => list !== undefined) ? new Set(lists.flat()) : undefined;
}

/** Flattens references and unions. */
function branchesOf(schema: JsonObject, root = roots.get(schema) ?? schema, seen = new Set<unknown>()): JsonObject[] {
  if (seen.has(schema)) return [];
  seen.add(schema);
  const target = typeof schema.$ref === "string" ? follow(root, schema.$ref) : undefined;
  const parts = [target, schema.anyOf, schema.oneOf, schema.allOf].flat().filter(isSchema);
  const own = parts.length === 0 || "type" in schema ? [schema] : [];
  return [...own, ...parts.flatMap((part) => branchesOf(part, root, seen))];
}

function follow(root: JsonObject, reference: string): Json | undefined {
  if (!reference.startsWith("#")) return undefined;
  const steps = reference.split("/").slice(1);
  return steps.reduce<Json | undefined>(
    (node, step) => (isSchema(node) ? node[step.replaceAll("~1", "/").replaceAll("~0", "~")] : undefined),
    root,
  );
}

function isSchema(value: unknown): value is JsonObject {
  return isObject(value);
}
