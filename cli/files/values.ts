import { isAlias, isMap, isScalar, isSeq, type Node, type Scalar, type YAMLMap } from "yaml";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import { isExact, scalarOf, UnclearValue } from "./scalars.js";
import { fieldOf, typesOf } from "./schema.js";
import type { Tree } from "./syntax.js";

export interface ReadOptions {
  /** A JSON Schema, which decides whether `1.10` or `no` is text. */
  schema?: JsonObject | null;
  /** Keeps every scalar but null as the text written. */
  allStrings?: boolean;
}

export interface Located<T> {
  value: T;
  /** The line of the key or list item at a path, or else of the nearest one above it. */
  lineOf(this: void, path: (string | number)[]): number | undefined;
}

export const maxDepth = 64;
/** How much text aliases may stand for: a few lines of them can stand for gigabytes. */
const maxAliasedCharacters = 1024 * 1024;
const standardTag = /^(!|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq))$/;
const jsonLiteral = /^(true|false|null|-?\d+(\.\d+)?([eE][-+]?\d+)?)$/;

/** Gives a document's scalars their types, and expands its aliases and merge keys. */
export function valueOf(tree: Tree, { schema: rootSchema, allStrings }: ReadOptions = {}): Located<Json> {
  const lines = new Map<string, number>();
  let aliased = 0;

  function convert(node: Node | null, schema: JsonObject | undefined, path: string[], depth: number): Json {
    if (!node) return null;
    if (isAlias(node)) {
      const target = tree.targets.get(node) ?? null;
      const [start = 0, end = 0] = target?.range ?? [];
      aliased += end - start + 1;
      if (aliased > maxAliasedCharacters) tree.fail(node, "its aliases expand to more than the limit of 1 MiB");
      return convert(target, schema, path, depth);
    }
    if (node.tag && !standardTag.test(node.tag)) {
      tree.fail(node, "YAML tags are not supported; quote text that starts with !");
    }
    if (isScalar(node)) return scalar(node, allStrings ? new Set(["string"]) : typesOf(schema));
    if (depth >= maxDepth) tree.fail(node, `it is nested more than ${maxDepth} levels deep, or an alias holds itself`);
    if (isMap(node)) return mapping(node, schema, path, depth);
    return (node.items as Node[]).map((item, index) => {
      const at = [...path, String(index)];
      lines.set(JSON.stringify(at), tree.lineOf(item));
      return convert(item, fieldOf(schema, String(index)), at, depth + 1);
    });
  }

  function mapping(node: YAMLMap, schema: JsonObject | undefined, path: string[], depth: number): JsonObject {
    const entries = new Map<string, Json>();
    const written = new Map<string, number>();
    for (const pair of node.items) {
      const [keyNode, value] = [pair.key as Node, pair.value as Node | null];
      const key = keyOf(tree, keyNode);
      const first = written.get(key);
      if (first) tree.fail(keyNode, `duplicate key "${key}", which line ${first} has too`);
      written.set(key, tree.lineOf(keyNode));
      if (!value && node.flow) tree.fail(keyNode, 'expected "key: value", with a space after the colon');

      if (key === "<<" && isScalar(keyNode) && keyNode.type === "PLAIN") {
        for (const part of isSeq(value) ? (value.items as Node[]) : [value]) {
          const merged = convert(part, schema, path, depth + 1);
          if (!isObject(merged)) tree.fail(keyNode, "<< takes a mapping, or a list of mappings");
          for (const [name, item] of Object.entries(merged)) if (!entries.has(name)) entries.set(name, item);
        }
      } else {
        entries.set(key, convert(value, fieldOf(schema, key), [...path, key], depth + 1));
      }
    }
    // Last, so that a key's own line wins over that of a merged one.
    for (const [key, line] of written) lines.set(JSON.stringify([...path, key]), line);
    return Object.fromEntries(entries);
  }

  function scalar(node: Scalar, types: Set<string> | undefined): Json {
    const text = node.source ?? "";
    const plain = node.type === "PLAIN" && node.tag !== "!" && !node.tag?.endsWith(":str");
    if (plain && tree.json && !jsonLiteral.test(text)) {
      tree.fail(node, "this is not a JSON value; a comma or double quotes may be missing");
    }
    if (plain && /^(~|null|Null|NULL|)$/.test(text)) return null;
    if (!plain && (types?.has("string") ?? true)) return text;
    if (plain && tree.json && (types?.has("number") ?? true) && isExact(text) && !/^-?0\d/.test(text))
      return Number(text);
    try {
      return scalarOf(text, types);
    } catch (error) {
      if (error instanceof UnclearValue) tree.fail(node, error.message);
      throw error;
    }
  }

  function lineOf(path: (string | number)[]): number | undefined {
    if (path.length === 0) return undefined;
    return lines.get(JSON.stringify(path.map(String))) ?? lineOf(path.slice(0, -1));
  }

  return { value: convert(tree.root, rootSchema ?? undefined, [], 0), lineOf };
}

/** A key is always the text written. */
export function keyOf(tree: Tree, node: Node): string {
  const key = isAlias(node) ? tree.targets.get(node) : node;
  if (!isScalar(key)) return tree.fail(node, "a key must be text; quote a value that starts with {{");
  const text = key.source ?? "";
  // Text pasted from a web page or a word processor would otherwise give a key that only looks right.
  if (key.type === "PLAIN" && /^[\s\u200B]|[\s\u200B]$/.test(text)) {
    tree.fail(node, "there is a no-break or zero-width space beside this key; use ordinary spaces");
  }
  if (key.type === "PLAIN" && /^[“‘]/.test(text)) tree.fail(node, "these are curly quotes; use straight ones");
  return text;
}
