// Describes a program from the JSON Schemas of its inputs and secrets.
import { uniq } from "es-toolkit/array/uniq";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import type { ProgramInfo } from "../../model/stacks/stack.js";
import { declarationLines } from "./declarations.js";
import { indent, shorten, table } from "./text.js";

const longestDefault = 28;

/** One row of the table of fields. */
interface Field {
  /** Such as `servers[].port`, or `labels.*` for the values of a map. */
  path: string;
  type: string;
  /** "required", "optional", or the default. */
  need: string;
  description: string;
}

export function programLines(program: ProgramInfo): string[] {
  const { name, kind, description, inputs, secrets } = program;
  const lines = [description ? `${name}: ${description}` : name];
  if (kind === "project") lines.push("", "A Pulumi project. Its inputs and secrets reach it as config.");
  lines.push(...section("Inputs:", inputs));
  lines.push(...section("Secrets (--secrets, --secret-env or --secret-file):", secrets));
  return [...lines, ...declarationLines(program)];
}

function section(title: string, schema: JsonObject | null): string[] {
  // The branches of a union can have the same field, which is shown once.
  const fieldsByPath = new Map(fieldsOf(schema, "").map((field) => [field.path, field]));
  const rows = [...fieldsByPath.values()].map(({ path, type, need, description }) => [path, type, need, description]);
  return rows.length === 0 ? [] : ["", title, ...indent(table(rows))];
}

/** Every field under a schema, at any depth. */
function fieldsOf(schema: Json | undefined, parentPath: string): Field[] {
  if (!isObject(schema)) return [];
  const fields: Field[] = [];
  for (const [key, field] of Object.entries(propertiesOf(schema))) {
    if (!isObject(field)) continue;
    const path = parentPath ? `${parentPath}.${key}` : key;
    const need = needOf(field, requiredKeys(schema).includes(key));
    const description = typeof field.description === "string" ? field.description : "";
    fields.push({ path, type: typeOf(field), need, description }, ...fieldsOf(field, path));
  }
  fields.push(...fieldsOf(schema.items, `${parentPath}[]`));
  fields.push(...fieldsOf(schema.additionalProperties, `${parentPath}.*`));
  for (const branch of branchesOf(schema)) fields.push(...fieldsOf(branch, parentPath));
  return fields;
}

function needOf(field: JsonObject, required: boolean): string {
  if ("default" in field) return `default ${shorten(JSON.stringify(field.default), longestDefault)}`;
  return required ? "required" : "optional";
}

function typeOf(schema: JsonObject): string {
  const choices = "const" in schema ? [schema.const] : schema.enum;
  if (Array.isArray(choices)) {
    return choices.map((choice) => (typeof choice === "string" ? choice : JSON.stringify(choice))).join("|");
  }
  return schema.secret ? `secret ${typeName(schema)}` : typeName(schema);
}

function typeName(schema: JsonObject): string {
  if (schema.type === "array") return "list";
  if (typeof schema.type === "string") return schema.type;
  return uniq(branchesOf(schema).map(typeOf)).join("|") || "any";
}

const placeholders: Record<string, Json> = { number: 1, integer: 1, boolean: false, array: [] };

/** A value with only the required fields, for a program that gives no example. */
export function outlineOf(schema: JsonObject): Json {
  const suggested = schema.default ?? schema.const ?? [...listOf(schema.examples), ...listOf(schema.enum)][0];
  const [firstBranch] = branchesOf(schema);
  if (firstBranch) return suggested ?? outlineOf(firstBranch);
  if (suggested !== undefined) return suggested;
  if (schema.type !== "object") return placeholders[schema.type as string] ?? "example";

  const properties = propertiesOf(schema);
  const entries = requiredKeys(schema).map((key): [string, Json] => {
    const field = properties[key];
    return [key, outlineOf(isObject(field) ? field : {})];
  });
  return Object.fromEntries(entries);
}

function propertiesOf(schema: JsonObject): JsonObject {
  return isObject(schema.properties) ? schema.properties : {};
}

function requiredKeys(schema: JsonObject): string[] {
  return listOf(schema.required).filter((key) => typeof key === "string");
}

/** The alternatives of a union. */
function branchesOf(schema: JsonObject): JsonObject[] {
  return listOf(schema.anyOf ?? schema.oneOf).filter((branch) => isObject(branch));
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}
