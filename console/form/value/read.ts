// Turns what was entered into the JSON that is sent.
import { isEqual } from "es-toolkit";
import type { FieldIssue, Json, JsonObject } from "stackyard/client";
import {
  blank,
  canShow,
  fieldOf,
  isConfigSecret,
  MASK,
  optionFor,
  rowsOf,
  scalarOf,
  type Entry,
  type SecretEntry,
} from "./entry.js";
import { anyValue, isFixed, isMapping, isRequired, shapeOf, type Schema, type ShapeOf } from "./schema.js";

const EMPTY_ROW = "Fill this in, or remove it.";

/** Undefined if nothing was entered. What keeps it from being JSON is added to `issues`. */
export function readEntry(schema: Schema, entry: Entry, path: string, issues: FieldIssue[]): Json | undefined {
  if (entry.kind === "blank") return undefined;
  if (entry.kind === "secret") return readSecret(schema, entry, path, issues);
  const shape = shapeOf(schema);
  if (!canShow(shape, entry)) return readEntry(anyValue, { ...entry, option: undefined }, path, issues);
  if (shape.kind === "options") {
    const option = shape.options[optionFor(shape.options, entry)];
    return option ? readEntry(option, entry, path, issues) : scalarOf(entry);
  }
  if (shape.kind === "mapping" && entry.kind === "mapping") return readMapping(shape, entry, path, issues);
  if (shape.kind !== "list" || entry.kind !== "list") return scalarOf(entry);
  return entry.items.map((item, index) => {
    const value = readEntry(shape.itemAt(index), item, `${path}.${index}`, issues);
    if (value === undefined) issues.push({ path: `${path}.${index}`, message: EMPTY_ROW });
    return value ?? null;
  });
}

function readSecret(schema: Schema, entry: SecretEntry, path: string, issues: FieldIssue[]): Json | undefined {
  const typed = readEntry(schema, entry.typed ?? blank, path, issues);
  if (typed === undefined) return entry.isRemoved ? undefined : entry.stored;
  return entry.isConfigSecret ? { value: typed, secret: true } : typed;
}

/** A name that the schema does not know is left out, so a stack can move to a version that has dropped an input. */
function readMapping(shape: ShapeOf<"mapping">, mapping: Entry, path: string, issues: FieldIssue[]): JsonObject {
  const values = new Map<string, Json>();
  for (const [name, schema] of shape.fields) {
    const given = isFixed(shape, name)
      ? schema.const
      : readEntry(schema, fieldOf(mapping, name), `${path}.${name}`, issues);
    const value = given === undefined && isRequired(shape, name) ? emptyValueOf(schema) : given;
    if (value !== undefined) values.set(name, value);
  }
  const { others } = shape;
  if (!others) return Object.fromEntries(values);

  for (const { name, entry, isTyped } of rowsOf(mapping)) {
    if (shape.fields.has(name) && !isTyped) continue;
    const value = readEntry(others, entry, `${path}.${name}`, issues);
    const key = isTyped ? name.trim() : name;
    if (key === "" && isTyped) {
      if (value !== undefined) issues.push({ path, message: "Give each value a name." });
    } else if (values.has(key)) issues.push({ path, message: `The name ${key} is there twice.` });
    else if (value !== undefined) values.set(key, value);
    else if (others.type === "string" && !others.secret && entry.kind === "blank") values.set(key, "");
    else issues.push({ path: `${path}.${name}`, message: EMPTY_ROW });
  }
  return Object.fromEntries(values);
}

/** A required list or mapping may well be valid when it is empty, and no control would say so. */
function emptyValueOf(schema: Schema): Json | undefined {
  const shape = shapeOf(schema);
  if (shape.kind === "list") return schema.minItems ? undefined : [];
  return shape.kind === "mapping" && !schema.secret ? readMapping(shape, blank, "", []) : undefined;
}

export function isPlainMapping(value: Json | undefined): value is JsonObject {
  return isMapping(value) && !isConfigSecret(value);
}

/** The merge patch from `before` to `after`. Unchanged values are left out, so no mask is sent back for them. */
export function patchBetween(before: JsonObject, after: JsonObject): JsonObject {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const patch = new Map<string, Json>();
  for (const name of new Set([...old.keys(), ...now.keys()])) {
    const [from, to] = [old.get(name), now.get(name)];
    if (isEqual(from, to)) continue;
    patch.set(name, isPlainMapping(from) && isPlainMapping(to) ? patchBetween(from, to) : (to ?? null));
  }
  return Object.fromEntries(patch);
}

/** A patch replaces a list as a whole, so the stored secrets in a list that has changed have to be entered again. */
export function maskIssues(patch: Json, path: string): FieldIssue[] {
  const text = isMapping(patch) && isConfigSecret(patch) ? patch.value : patch;
  if (text === MASK) return [{ path, message: "Enter this secret again, since the list that holds it has changed." }];
  if (typeof patch !== "object" || patch === null) return [];
  return Object.entries(patch).flatMap(([name, inner]) => maskIssues(inner, `${path}.${name}`));
}
