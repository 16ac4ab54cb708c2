// Describes a program: its inputs and secrets, from their JSON Schemas, and its hooks and checks.
import { uniq } from "es-toolkit/array/uniq";
import type { Check } from "../../model/checks/check.js";
import type { Hook } from "../../model/hooks/hook.js";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import { describeCommand } from "../../model/runs/command.js";
import type { ProgramInfo } from "../../model/stacks/stack.js";
import { asText, indent, shorten, table } from "./text.js";

const longestDefault = 28;

export function programLines({ name, kind, description, inputs, secrets, hooks, checks }: ProgramInfo): string[] {
  const hookRows = hooks.map((hook) => [hook.name, hook.when, describeCommand(hook.run), describeTraits(hook)]);
  const checkRows = checks.map((check) => [check.name, `every ${check.intervalSeconds} s`, describeCheck(check)]);
  return [
    description ? `${name}: ${description}` : name,
    ...(kind === "project" ? ["", "A Pulumi project. Its inputs and secrets reach it as config."] : []),
    ...paragraph("Inputs:", fieldRows(inputs)),
    ...paragraph("Secrets (--secrets, --secret-env or --secret-file):", fieldRows(secrets)),
    ...paragraph("Hooks:", hookRows),
    ...paragraph("Checks:", checkRows),
  ];
}

function paragraph(title: string, rows: string[][]): string[] {
  return rows.length === 0 ? [] : ["", title, ...indent(table(rows))];
}

function describeTraits({ timeoutSeconds, repeatable, onlyOnVersionChange }: Hook): string {
  const traits = [`at most ${timeoutSeconds} s`];
  if (repeatable) traits.push("repeatable");
  if (onlyOnVersionChange) traits.push("only when the version changes");
  return traits.join(", ");
}

function describeCheck({ http, run, query = "", min, max }: Check): string {
  if (http !== undefined) return `GET ${http}`;
  if (run !== undefined) return describeCommand(run);
  const bounds = [min !== undefined && `at least ${min}`, max !== undefined && `at most ${max}`];
  return `${query.trim().replace(/\s+/g, " ")} is ${bounds.filter(Boolean).join(" and ")}`;
}

/** A path is like `servers[].port`, or `labels.*` for a map's values. A need is "required", "optional" or the default. */
type Field = [path: string, type: string, need: string, description: string];

/** The branches of a union can have the same field, which is shown once. */
function fieldRows(schema: JsonObject | null): Field[] {
  const fieldsByPath = new Map(fieldsOf(schema, "").map((field) => [field[0], field]));
  return [...fieldsByPath.values()];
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
    fields.push([path, typeOf(field), need, description], ...fieldsOf(field, path));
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
  if (Array.isArray(choices)) return choices.map(asText).join("|");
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
