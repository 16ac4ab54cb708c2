// The console's controls for a program's inputs, without a browser.
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { blank, entryOf, rebase, withoutSecrets, type Entry } from "../../console/form/value/entry.js";
import { labelOf, optionNameOf } from "../../console/form/value/names.js";
import { maskIssues, patchBetween, readEntry } from "../../console/form/value/read.js";
import { anyMapping, shapeOf, withInherited, withoutRefs, type Schema } from "../../console/form/value/schema.js";
import { fieldIssuesOf, inPlainWords } from "../../model/text/validation.js";
import { loadCatalogue } from "../../programs/catalogue.js";
import { jsonSchemaOf } from "../../programs/loader/schema.js";

const programs = [...(await loadCatalogue()).values()].map((entry) => entry as typeof entry & { kind: "catalogue" });
const schemaOf = (schema: z.ZodType) => withoutRefs(jsonSchemaOf(schema));

function read(schema: Schema, entry: Entry) {
  const issues = [];
  return { value: readEntry(schema, entry, "inputs", issues), issues };
}

/** Every schema that the form can come to, with its path. */
function* walk(schema: Schema, path: string, seen = new Set<object>()): Generator<[string, Schema]> {
  if (seen.has(schema)) return;
  seen.add(schema);
  yield [path, schema];
  const shape = shapeOf(schema);
  if (shape.kind === "list") yield* walk(shape.itemAt(0), `${path}.0`, seen);
  if (shape.kind === "options") for (const option of shape.options) yield* walk(option, path, seen);
  if (shape.kind !== "mapping") return;
  for (const [name, field] of shape.fields) yield* walk(field, `${path}.${name}`, seen);
  if (shape.others) yield* walk(shape.others, `${path}.*`, seen);
}

/** Copies of the value, each with one part of it made wrong. */
function* spoilt(value: unknown): Generator<unknown> {
  yield* ["", "Not So!", -1, [], {}];
  if (typeof value !== "object" || value === null) return;
  for (const [key, inner] of Object.entries(value)) {
    for (const bad of spoilt(inner)) yield Object.assign(structuredClone(value), { [key]: bad });
  }
}

describe.each(programs.map((entry) => [entry.info.name, entry] as const))("%s", (_name, { info, program }) => {
  const schema = withoutRefs(info.inputs);

  test("its example comes out of the form as it went in", () => {
    expect(read(schema, entryOf(info.example))).toEqual({ value: info.example, issues: [] });
  });

  test("its fields and options have names for people, each its own", () => {
    for (const [path, part] of walk(schema, "inputs")) {
      const shape = shapeOf(part);
      const labels = shape.kind === "mapping" ? [...shape.fields].map(([name, field]) => labelOf(name, field)) : [];
      const names = shape.kind === "options" ? shape.options.map(optionNameOf) : labels;
      expect([...new Set(names)], path).toEqual(names);
      for (const name of names) expect(name, path).toMatch(/^[A-Z](?!.*[a-z][A-Z])[\w ]*$/);
      if (shape.kind === "choice") expect(shape.choices.length, path).toBeGreaterThan(0);
    }
  });

  test("none of its patterns is without a message", () => {
    const messages = [...spoilt(info.example)].flatMap((inputs) => {
      const { error } = program.inputs.safeParse(inputs, inPlainWords);
      return error ? fieldIssuesOf(error).map(({ path, message }) => `${path}: ${message}`) : [];
    });
    expect(messages.length).toBeGreaterThan(5);
    expect(
      messages.filter((message) => /regular expression|Invalid|is not allowed$|in the format/.test(message)),
    ).toEqual([]);
  });
});

test("an input that the version has dropped is removed, at any depth", () => {
  const before = { seats: 2, old: 1, db: { size: 1, old: true } };
  const { value } = read(schemaOf(z.object({ seats: z.int(), db: z.object({ size: z.int() }) })), entryOf(before));
  expect(patchBetween(before, value as never)).toEqual({ old: null, db: { old: null } });
});

test("values that no control shows as they are stay as they are", () => {
  const schema = schemaOf(z.object({ a: z.string().nullable(), b: z.string(), c: z.int(), d: z.any(), e: z.string() }));
  const before = { a: null, b: "", c: [1], d: { x: [null, "1", 1, {}] }, e: "[secret]" };
  expect(read(schema, entryOf(before))).toEqual({ value: before, issues: [] });
});

test("a recursive schema is read to any depth", () => {
  const node = z.object({
    name: z.string(),
    get children() {
      return z.array(node).optional();
    },
  });
  const tree = { name: "a", children: [{ name: "b", children: [{ name: "c" }] }] };
  const withStray = { name: "a", children: [{ name: "b", children: [{ name: "c", stray: 1 }] }] };
  expect(read(schemaOf(node), entryOf(withStray)).value).toEqual(tree);
});

test("a row that is half filled in is refused, and not dropped", () => {
  const row = (name: string, entry: Entry) => ({ name, entry, isTyped: true });
  const rows = [row("a", entryOf(1)), row("a", entryOf(2)), row("", entryOf(3)), row("b", blank), row("", blank)];
  expect(read(anyMapping, { kind: "mapping", rows }).issues).toEqual([
    { path: "inputs", message: "The name a is there twice." },
    { path: "inputs", message: "Give each value a name." },
    { path: "inputs.b", message: "Fill this in, or remove it." },
  ]);
});

test("a stored secret is never sent back as its mask", () => {
  const before = { key: "[secret]", hosts: [{ key: "[secret]", port: 1 }], token: { value: "[secret]", secret: true } };
  expect(patchBetween(before, { ...before, more: 1 })).toEqual({ more: 1 });
  const patch = patchBetween(before, { ...before, hosts: [{ key: "[secret]", port: 2 }] });
  expect(maskIssues(patch, "inputs")).toMatchObject([{ path: "inputs.hosts.0.key" }]);
});

test("a draft has no secret, and the stored one stays when the typed one is lost", () => {
  const base = entryOf({ key: "[secret]" });
  const typed: Entry = { kind: "secret", stored: "[secret]", typed: entryOf("hunter2") };
  const kept = withoutSecrets({ kind: "mapping", rows: [{ name: "key", entry: typed }] });
  expect(JSON.stringify(kept)).not.toContain("hunter2");
  expect(read(anyMapping, rebase(base, kept, base)).value).toEqual({ key: "[secret]" });
});

test("edits are carried over to newer values, and undo none of the others", () => {
  const base = { mine: 1, theirs: 1, iRemove: 1, theyRemove: 1, db: { mine: 1, theirs: 1 } };
  const edited = { mine: 2, theirs: 1, theyRemove: 1, iAdd: 1, db: { mine: 2, theirs: 1 } };
  const latest = { mine: 1, theirs: 3, iRemove: 1, theyAdd: 1, db: { mine: 1, theirs: 3 } };
  const { value } = read(anyMapping, rebase(entryOf(base), entryOf(edited), entryOf(latest)));
  expect(value).toEqual({ mine: 2, theirs: 3, iAdd: 1, theyAdd: 1, db: { mine: 2, theirs: 3 } });
});

test("a shared value is shown as the default, and is not overridden by an empty list", () => {
  const schema = withInherited(schemaOf(z.object({ zones: z.array(z.string()) })), { zones: ["a"] }, {});
  expect(schema.properties.zones.default).toEqual(["a"]);
  expect(read(schema, entryOf({})).value).toEqual({});
});
