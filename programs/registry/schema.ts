import { z } from "zod";
import type { FieldIssue } from "../../model/errors.js";
import { isObject, type JsonObject } from "../../model/json.js";

const converted: WeakMap<z.ZodType, JsonObject> = new WeakMap();

export function jsonSchemaOf(schema: z.ZodType | undefined): JsonObject | null {
  if (!schema) return null;
  const json = converted.get(schema) ?? (z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as JsonObject);
  converted.set(schema, json);
  return json;
}

/** `z.object` drops a misspelt field in silence, which would deploy the default in its place. */
export function strayFields(schema: unknown, value: unknown, path: string): FieldIssue[] {
  if (!isObject(schema)) return [];
  const options = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(options)) {
    const fitting = options.filter((option) => fits(option, value));
    return fitting.map((option) => strayFields(option, value, path)).sort((a, b) => a.length - b.length)[0] ?? [];
  }
  if (Array.isArray(value)) return value.flatMap((item, index) => strayFields(schema.items, item, `${path}.${index}`));
  if (!isObject(value)) return [];
  const known = isObject(schema.properties) ? schema.properties : undefined;
  return Object.entries(value).flatMap(([key, item]) => {
    if (known && Object.hasOwn(known, key)) return strayFields(known[key], item, `${path}.${key}`);
    if (!known || "additionalProperties" in schema) {
      return strayFields(schema.additionalProperties, item, `${path}.${key}`);
    }
    return [{ path: `${path}.${key}`, message: `unknown field; the fields are ${Object.keys(known).join(", ")}` }];
  });
}

/** Whether a union's option is of the value's type, and has its discriminator. */
function fits(option: unknown, value: unknown): boolean {
  const kind = Array.isArray(value) ? "array" : typeof value;
  if (!isObject(option) || (option.type ?? kind) !== kind) return false;
  const fields = Object.entries(isObject(option.properties) && isObject(value) ? option.properties : {});
  return fields.every(([key, field]) => {
    const given = (value as Record<string, unknown>)[key];
    return !isObject(field) || !("const" in field) || given === undefined || given === field.const;
  });
}
