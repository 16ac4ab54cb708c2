import { stringify } from "yaml";
import { all } from "../../client/sdk/client.js";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import type { ProgramInfo } from "../../model/stack.js";
import { connect, type ApiFlags } from "../connect.js";
import { plain, printJson, say, table } from "../view/text.js";

export async function programs(name: string | undefined, flags: ApiFlags & { example?: boolean }): Promise<void> {
  const client = connect(flags);
  if (name === undefined) {
    const items = await all((cursor) => client.programs({ cursor, limit: 500 }));
    const rows = items.map((item) => [
      item.name,
      item.kind,
      item.error ? `CANNOT BE LOADED: ${item.error}` : (item.description ?? ""),
    ]);
    return flags.json ? printJson(items) : say(...table([["NAME", "KIND", "DESCRIPTION"], ...rows]));
  }
  const program = await client.program(name);
  const example = program.example ?? (sampleOf(program.inputs ?? { type: "object" }) as JsonObject);
  if (flags.json) return printJson(flags.example ? example : program);
  const file = stringify(example, { lineWidth: 0 }).trimEnd();
  if (flags.example) return say(file);
  // The description is in comments, so the whole output is an inputs file too.
  const lines = [
    ...describe(program),
    "",
    program.example ? "An example inputs file:" : "An outline of an inputs file:",
  ];
  say(...lines.flatMap((line) => line.split("\n")).map((line) => `# ${plain(line)}`.trimEnd()), file);
}

function describe({ name, kind, description, inputs, secrets }: ProgramInfo): string[] {
  const section = (title: string, schema: JsonObject | null): string[] => {
    const rows = [...new Map(fieldsOf(schema, "").map((row) => [row[0], row])).values()];
    return rows.length === 0 ? [] : ["", title, ...table(rows).map((line) => `  ${line}`)];
  };
  return [
    `${name}${description ? `: ${description}` : ""}`,
    ...(kind === "project" ? ["", "A Pulumi project. Its inputs and secrets reach it as config."] : []),
    ...section("Inputs:", inputs),
    ...section("Secrets (--secrets, --secret-env or --secret-file):", secrets),
  ];
}

const optionsOf = (schema: JsonObject): JsonObject[] =>
  ((schema.anyOf ?? schema.oneOf ?? []) as Json[]).filter((o): o is JsonObject => isObject(o));

function fieldsOf(schema: Json | undefined, path: string): string[][] {
  if (!isObject(schema)) return [];
  const own = Object.entries(isObject(schema.properties) ? schema.properties : {}).flatMap(([key, field]) => {
    if (!isObject(field)) return [];
    const name = path ? `${path}.${key}` : key;
    const required = Array.isArray(schema.required) && schema.required.includes(key);
    const need =
      "default" in field
        ? `default ${JSON.stringify(field.default).replace(/^(.{28}).+/, "$1…")}`
        : required
          ? "required"
          : "optional";
    const about = typeof field.description === "string" ? field.description : "";
    return [[name, typeOf(field), need, about], ...fieldsOf(field, name)];
  });
  const inner = [...fieldsOf(schema.items, `${path}[]`), ...fieldsOf(schema.additionalProperties, `${path}.*`)];
  return [...own, ...inner, ...optionsOf(schema).flatMap((option) => fieldsOf(option, path))];
}

function typeOf(schema: JsonObject): string {
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values))
    return values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join("|");
  const type = schema.type === "array" ? "list" : typeof schema.type === "string" ? schema.type : "";
  return (schema.secret ? "secret " : "") + (type || [...new Set(optionsOf(schema).map(typeOf))].join("|") || "any");
}

/** The required fields, for a program that gives no example. */
function sampleOf(schema: JsonObject): Json {
  const [option] = optionsOf(schema);
  const given =
    schema.default ??
    schema.const ??
    [schema.examples, schema.enum].flatMap((list) => (Array.isArray(list) ? list : []))[0];
  if (given !== undefined || option) return given ?? sampleOf(option ?? {});
  if (schema.type !== "object")
    return { number: 1, integer: 1, boolean: false, array: [] }[schema.type as string] ?? "example";
  const fields = (schema.properties ?? {}) as Record<string, JsonObject>;
  return Object.fromEntries(((schema.required ?? []) as string[]).map((key) => [key, sampleOf(fields[key] ?? {})]));
}
