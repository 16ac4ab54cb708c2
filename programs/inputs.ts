import { z } from "zod";
import type { FieldIssue } from "../model/errors.js";
import { isObject, type JsonObject } from "../model/json.js";
import { secretMark, type Program, type RunContext } from "./define.js";

export type AnyProgram = Program<unknown, unknown>;
export type ParsedInputs = Pick<RunContext<unknown, unknown>, "inputs"> & { secrets: Record<string, unknown> };

export function jsonSchemaOf(schema: z.ZodType | undefined): JsonObject | null {
  return schema ? (z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) as JsonObject) : null;
}

/** Applies a program's schemas. Inputs marked with `secret()` come back wrapped: see `replaceMarked`. */
export async function parseInputs(
  program: AnyProgram,
  given: { inputs: JsonObject; secrets: Record<string, string> },
): Promise<ParsedInputs | { issues: FieldIssue[] }> {
  const issues: FieldIssue[] = [];
  const parse = async (root: string, schema: z.ZodType | undefined, value: JsonObject): Promise<unknown> => {
    if (!schema) return value;
    const result = await schema.safeParseAsync(value);
    for (const issue of result.error?.issues ?? []) {
      issues.push({ path: [root, ...issue.path.map(String)].join("."), message: issue.message });
    }
    return result.data;
  };
  const inputs = await parse("inputs", program.inputs, given.inputs);
  const secrets = await parse("secrets", program.secrets, given.secrets);
  issues.unshift(...strayFields(cachedSchema(program.inputs), given.inputs, "inputs"));
  return issues.length > 0 ? { issues } : { inputs, secrets: secrets as Record<string, unknown> };
}

/** Copies parsed inputs, with each value that `secret()` marked passed through `replace`. */
export function replaceMarked(value: unknown, replace: (plain: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => replaceMarked(item, replace));
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  if (secretMark in value) return replace(value[secretMark]);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceMarked(item, replace)]));
}

const schemas = new WeakMap<z.ZodType, JsonObject | null>();

function cachedSchema(schema: z.ZodType | undefined): JsonObject | null {
  if (!schema) return null;
  if (!schemas.has(schema)) schemas.set(schema, jsonSchemaOf(schema));
  return schemas.get(schema) ?? null;
}

/** `z.object` drops a misspelt field in silence, which would deploy the default in its place. */
function strayFields(schema: unknown, value: unknown, path: string): FieldIssue[] {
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
