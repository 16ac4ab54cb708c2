// The one place that reads users' files. Every failure is an `invalid_file` error with the file, line and cause.
import { StackyardError } from "../../model/errors.js";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import { scalarOf, UnclearValue } from "./scalars.js";
import { typesOf } from "./schema.js";
import { onlyTree, parseTrees } from "./syntax.js";
import { readText } from "./text.js";
import { type Located, type ReadOptions, valueOf } from "./values.js";

export { schemaAt } from "./schema.js";
export { readSecrets } from "./secrets.js";
export type { Located, ReadOptions };

/** Every document of a YAML or JSON file that is not blank. "-" is standard input. */
export async function readDocuments(path: string, options?: ReadOptions): Promise<Json[]> {
  return parseTrees(await readText(path)).map((tree) => valueOf(tree, options).value);
}

/** A file that holds one mapping. An empty file gives `{}`. */
export async function readDocument(path: string, options?: ReadOptions): Promise<JsonObject> {
  return (await readLocated(path, options)).value;
}

/** As `readDocument`, for a caller that checks the values and wants to name the line of a wrong one. */
export async function readLocated(path: string, options?: ReadOptions): Promise<Located<JsonObject>> {
  const tree = onlyTree(await readText(path));
  if (!tree) return { value: {}, lineOf: () => undefined };
  const { value, lineOf } = valueOf(tree, options);
  if (isObject(value)) return { value, lineOf };
  const found = Array.isArray(value) ? "a list" : "a single value";
  return tree.fail(tree.root, `expected "key: value" lines or a JSON object, but found ${found}`);
}

/**
 * The value of `--set key=value`, given that field's schema. `null` deletes the key, `[…]` and `{…}` are YAML where the
 * field can hold them, and the rest is one scalar, in which quotes, `#` and spaces are just characters.
 */
export function parseValue(text: string, schema?: JsonObject | null): Json {
  if (text === "null") return null;
  const types = typesOf(schema ?? undefined);
  const collection = { "[": "array", "{": "object" }[text.charAt(0)];
  if (collection && (types?.has(collection) ?? true)) {
    const tree = onlyTree({ name: "the value", text });
    if (tree) return valueOf(tree, { schema }).value;
  }
  try {
    return scalarOf(text, types);
  } catch (error) {
    throw error instanceof UnclearValue ? new StackyardError("invalid_file", `the value: ${error.message}`) : error;
  }
}
