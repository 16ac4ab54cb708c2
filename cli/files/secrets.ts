// No message here quotes the file, not even a key: in a broken file, what looks like a key can be part of a secret.
import { isAlias, isMap, isScalar, type Node } from "yaml";
import { type Entry, isDotenv, parseDotenv } from "./dotenv.js";
import { onlyTree, type Tree } from "./syntax.js";
import { fileError, readText } from "./text.js";
import { keyOf } from "./values.js";

/** Reads YAML, JSON or KEY=value lines. Each value is the text written; `null` in YAML or JSON deletes a secret. */
export async function readSecrets(path: string): Promise<Record<string, string | null>> {
  const file = await readText(path);
  const entries = isDotenv(file.text) ? parseDotenv(file) : entriesOf(onlyTree(file, true));
  const lines = new Map<string, number>();
  for (const { key, line } of entries) {
    if (lines.has(key)) throw fileError(file.name, line, `duplicate key, which line ${lines.get(key)} has too`);
    lines.set(key, line);
  }
  return Object.fromEntries(entries.map(({ key, value }) => [key, value]));
}

function entriesOf(tree: Tree | undefined): Entry[] {
  if (!tree) return [];
  if (!isMap(tree.root)) return tree.fail(tree.root, 'expected "name: value" or NAME=value lines, or a JSON object');
  const aliased = new Set(tree.targets.values());

  return tree.root.items.map((pair) => {
    const key = pair.key as Node;
    const node = isAlias(pair.value) ? tree.targets.get(pair.value) : pair.value;
    if (!isScalar(node)) return tree.fail(key, "a secret must be text; put it in quotes");
    // YAML would drop the first word of "&abc def" or "!abc def".
    if ((node.tag && !node.tag.endsWith(":str")) || (node.anchor && !aliased.has(node))) {
      tree.fail(key, "a secret that starts with ! or & needs quotes");
    }
    const plain = node.type === "PLAIN" && !node.tag;
    const text = node.source ?? "";
    if (plain && text === "") tree.fail(key, 'no value; quote one that starts with #, or write "" or null');
    return { key: keyOf(tree, key), value: plain && text === "null" ? null : text, line: tree.lineOf(key) };
  });
}
