// Reads a JSON Schema as the controls that a person fills in.
import type { Json, JsonObject } from "stackyard/client";

export interface Schema {
  $ref?: string;
  type?: string | string[];
  title?: string;
  description?: string;
  default?: Json;
  examples?: Json[];
  /** The program has marked it with `secret()`. */
  secret?: boolean;
  /** It is sent as `{ value, secret: true }`, which is how Pulumi config marks a secret. */
  isConfigSecret?: boolean;
  /** Its `default` is a shared value. */
  isShared?: boolean;
  const?: Json;
  enum?: Json[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: boolean | Schema;
  items?: Schema;
  prefixItems?: Schema[];
  minItems?: number;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

export type Shape =
  | { kind: "text"; takesText: boolean; takesNumber: boolean }
  | { kind: "choice"; choices: Json[] }
  | { kind: "list"; itemAt: (index: number) => Schema }
  | { kind: "mapping"; fields: Map<string, Schema>; required: string[]; others: Schema | undefined }
  | { kind: "options"; options: Schema[] };

export type ShapeOf<Kind> = Extract<Shape, { kind: Kind }>;

function anyValueOr(more: Schema[]): Schema {
  const any: Schema = {};
  any.anyOf = [
    { type: "string" },
    ...more,
    { type: "number" },
    { type: "boolean" },
    { type: "array", items: any },
    { type: "object", additionalProperties: any },
    { type: "null" },
  ];
  return any;
}

export const anyValue = anyValueOr([]);
export const anyMapping: Schema = { type: "object", additionalProperties: anyValue };
/** For Pulumi config, and for the inputs of a Pulumi project, where any text can be marked as a secret. */
export const configMapping: Schema = {
  type: "object",
  additionalProperties: anyValueOr([{ title: "Secret", type: "string", secret: true, isConfigSecret: true }]),
};

export function isMapping(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A copy in which each `$ref` has what it points to. The copy of a recursive schema has cycles. */
export function withoutRefs(given: JsonObject): Schema {
  const root = structuredClone(given);
  const refsIn = (node: Json): JsonObject[] => {
    if (typeof node !== "object" || node === null) return [];
    const inner = Object.values(node).flatMap(refsIn);
    return isMapping(node) && typeof node.$ref === "string" ? [node, ...inner] : inner;
  };
  for (const node of refsIn(root)) {
    const keys = (node.$ref as string).split("/").slice(1);
    const target = keys.reduce<Json | undefined>((parent, key) => (isMapping(parent) ? parent[key] : undefined), root);
    Object.assign(node, { ...(isMapping(target) && target), ...node });
  }
  return root;
}

/** The schema with each of its named fields changed. */
export function mapFields(schema: Schema, change: (field: Schema, name: string) => Schema): Schema {
  if (!schema.properties) return schema;
  const fields = Object.entries(schema.properties).map(([name, field]) => [name, change(field, name)] as const);
  return { ...schema, properties: Object.fromEntries(fields) };
}

/** Makes the shared values that apply, where a stack has none of its own, the fields' defaults. */
export function withInherited(schema: Schema, effective: JsonObject, own: JsonObject): Schema {
  return mapFields(schema, (field, name) => {
    if (!Object.hasOwn(effective, name)) return field;
    const [applied, ownValue] = [effective[name], Object.hasOwn(own, name) ? own[name] : undefined];
    const inner = isMapping(applied) ? withInherited(field, applied, isMapping(ownValue) ? ownValue : {}) : field;
    return ownValue === undefined ? { ...inner, default: applied, isShared: true } : inner;
  });
}

/** Gives each field its part of the program's example. A secret's example would look like a value to use. */
export function withExample(schema: Schema, example: Json | undefined): Schema {
  if (example === undefined || example === null || schema.secret) return schema;
  if (Array.isArray(example)) return { ...schema, items: schema.items && withExample(schema.items, example[0]) };
  if (!isMapping(example)) return { examples: [example], ...schema };
  const given = new Map(Object.entries(example));
  return mapFields(schema, (field, name) => withExample(field, given.get(name)));
}

function optionsOf(schema: Schema): Schema[] | undefined {
  const options = Array.isArray(schema.type)
    ? schema.type.map((type) => ({ ...schema, type }))
    : (schema.anyOf ?? schema.oneOf);
  return options?.flatMap((option) => optionsOf(option) ?? option);
}

/** The schema that a control is made for. Null is what an empty control stands for, so it is no option of its own. */
export function withoutNull(schema: Schema): Schema {
  const [only, other] = optionsOf(schema)?.filter(({ type }) => type !== "null") ?? [];
  if (!only || other) return schema;
  const { anyOf, oneOf, type, ...notes } = schema;
  return { ...only, ...notes };
}

export function shapeOf(given: Schema): Shape {
  const schema = withoutNull(given);
  const options = optionsOf(schema);
  if (options) return shapeOfOptions(options);
  if (schema.const !== undefined) return { kind: "choice", choices: [schema.const] };
  if (schema.enum) return { kind: "choice", choices: schema.enum };
  switch (schema.type) {
    case "null":
      return { kind: "choice", choices: [null] };
    case "boolean":
      return { kind: "choice", choices: [true, false] };
    case "string":
      return { kind: "text", takesText: true, takesNumber: false };
    case "number":
    case "integer":
      return { kind: "text", takesText: false, takesNumber: true };
    case "array":
      return { kind: "list", itemAt: (index) => schema.prefixItems?.[index] ?? schema.items ?? anyValue };
    case "object":
      return mappingOf([schema]);
    default:
      return schema.allOf?.every(({ type }) => type === "object") ? mappingOf(schema.allOf) : shapeOf(anyValue);
  }
}

function mappingOf(parts: Schema[]): Shape {
  const othersOf = ({ properties, additionalProperties = !properties }: Schema): Schema | undefined =>
    additionalProperties === true ? anyValue : additionalProperties || undefined;
  return {
    kind: "mapping",
    fields: new Map(parts.flatMap(({ properties = {} }) => Object.entries(properties))),
    required: parts.flatMap(({ required = [] }) => required),
    others: parts.map(othersOf).find(Boolean),
  };
}

/** Options that one control can hold, such as a number or a percentage, need no choice between them. */
function shapeOfOptions(options: Schema[]): Shape {
  const given = options.filter(({ type }) => type !== "null");
  const shapes = given.map(shapeOf);
  if (given.some(({ secret }) => secret)) return { kind: "options", options };
  if (shapes.every((shape) => shape.kind === "choice")) {
    return { kind: "choice", choices: shapes.flatMap(({ choices }) => choices) };
  }
  const types = given.map(({ type }) => (type === "integer" ? "number" : type));
  if (!types.every((type) => type === "string" || type === "number")) return { kind: "options", options };
  return { kind: "text", takesText: types.includes("string"), takesNumber: types.includes("number") };
}

export function isRequired(shape: ShapeOf<"mapping">, name: string): boolean {
  return shape.required.includes(name) && shape.fields.get(name)?.default === undefined;
}

/** Whether the field can have only one value, as the field that tells a union's options apart has. */
export function isFixed(shape: ShapeOf<"mapping">, name: string): boolean {
  return shape.required.includes(name) && shape.fields.get(name)?.const !== undefined;
}
