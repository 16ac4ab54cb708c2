import { z } from "zod";
import type { FieldIssue } from "../../model/errors.js";
import { isObject, type JsonObject } from "../../model/json.js";
import { unknownFieldMessage } from "../../model/text/validation.js";

const converted = new WeakMap<z.ZodType, JsonObject>();

/** The JSON Schema of what a Zod schema accepts. Each schema is converted once. */
export function jsonSchemaOf(schema: z.ZodType | undefined): JsonObject | null {
  if (!schema) return null;
  let json = converted.get(schema);
  if (!json) {
    json = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as JsonObject;
    converted.set(schema, json);
  }
  return json;
}

/**
 * Finds the fields of `value` that a JSON Schema does not name. `z.object` drops a misspelt field without an error,
 * and the default would then be deployed in its place.
 */
export function strayFields(schema: unknown, value: unknown, path: string): FieldIssue[] {
  if (!isObject(schema)) return [];
  const options = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(options)) return strayFieldsInUnion(options, value, path);
  if (Array.isArray(value)) return value.flatMap((item, index) => strayFields(schema.items, item, `${path}.${index}`));
  if (!isObject(value)) return [];

  const named = isObject(schema.properties) ? schema.properties : undefined;
  return Object.entries(value).flatMap(([key, item]) => {
    const itemPath = `${path}.${key}`;
    if (named && Object.hasOwn(named, key)) return strayFields(named[key], item, itemPath);
    const takesAnyKey = !named || "additionalProperties" in schema;
    if (takesAnyKey) return strayFields(schema.additionalProperties, item, itemPath);
    return [{ path: itemPath, message: unknownFieldMessage(Object.keys(named)) }];
  });
}

/** The user probably meant the option that leaves the fewest fields unknown. */
function strayFieldsInUnion(options: unknown[], value: unknown, path: string): FieldIssue[] {
  const candidates = options.filter((option) => fits(option, value)).map((option) => strayFields(option, value, path));
  candidates.sort((a, b) => a.length - b.length);
  return candidates[0] ?? [];
}

/** Whether a union's option has the value's type, and no constant field that the value contradicts. */
function fits(option: unknown, value: unknown): boolean {
  if (!isObject(option)) return false;
  const type = Array.isArray(value) ? "array" : typeof value;
  if (option.type !== undefined && option.type !== type) return false;
  if (!isObject(option.properties) || !isObject(value)) return true;
  return Object.entries(option.properties).every(([key, field]) => {
    const isConstant = isObject(field) && "const" in field;
    return !isConstant || value[key] === undefined || value[key] === field.const;
  });
}
