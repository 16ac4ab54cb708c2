import { type Alias, isAlias, LineCounter, type Node, parseAllDocuments, visit, type YAMLError } from "yaml";
import { fileError, lineAt, type TextFile } from "./text.js";

/** One document as written, before its scalars have types. */
export interface Tree {
  root: Node;
  /** JSON tells text from numbers by its quotes, so nothing in it is a matter of taste. */
  json: boolean;
  /** What each alias stands for. */
  targets: Map<Alias, Node>;
  lineOf(node: Node): number;
  fail(node: Node, cause: string): never;
}

const jsonStart = /^\s*(\/[/*]|[{[])/;
// Strings are matched only to be passed over. A comment's slashes never follow a colon, as those of a URL do.
const stringOrComment = /"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(?<![:/])(\/\/.*|\/\*[^]*?(?:\*\/|$))/g;

/** The documents that are not blank. JSON is YAML too, so one parser gives both the same messages and lines. */
export function parseTrees({ name, text: written }: TextFile, secret = false): Tree[] {
  const text = jsonStart.test(written) ? withoutComments(name, written) : written;
  const json = jsonStart.test(text) && (/\.jsonc?$/i.test(name) || text !== written || isJson(text));
  const lineCounter = new LineCounter();
  const lineOf = (node: Node): number => lineCounter.linePos(node.range?.[0] ?? 0).line;
  const fail = (node: Node, cause: string): never => {
    throw fileError(name, lineOf(node), cause);
  };
  // Every scalar stays text here. Duplicate keys are found later, in linear time and with both lines.
  const options = { schema: "failsafe", uniqueKeys: false, prettyErrors: false, lineCounter };

  try {
    const documents = parseAllDocuments(text, options);
    const [error] = "empty" in documents ? documents.errors : documents.flatMap(({ errors }) => errors);
    if (error) {
      const line = lineAt(text, Math.min(error.pos[0], text.trimEnd().length));
      throw fileError(name, line, explain(error, text.split("\n")[line - 1] ?? "", secret));
    }
    return documents.flatMap(({ contents: root }) => {
      if (!root || root.range[0] === root.range[1]) return [];
      return [{ root, json, targets: resolveAliases(root, fail), lineOf, fail }];
    });
  } catch (error) {
    throw error instanceof RangeError ? fileError(name, undefined, "it is nested too deeply") : error;
  }
}

/** The document of a file that may hold only one. */
export function onlyTree(file: TextFile, secret = false): Tree | undefined {
  const [first, second] = parseTrees(file, secret);
  second?.fail(second.root, "a second document starts here, and this file may hold only one");
  return first;
}

/** Blanks JSON's comments, so that every line keeps its number. */
function withoutComments(name: string, text: string): string {
  return text.replace(stringOrComment, (match, comment: string | undefined, offset: number) => {
    if (comment === undefined) return match;
    if (comment.startsWith("/*") && !comment.endsWith("*/")) {
      throw fileError(name, lineAt(text, offset), "this comment is never closed");
    }
    return comment.replace(/[^\n]/g, " ");
  });
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function resolveAliases(root: Node, fail: Tree["fail"]): Map<Alias, Node> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node>();
  visit(root, {
    Node(_key, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      if (!isAlias(node)) return;
      const target = anchors.get(node.source);
      targets.set(node, target ?? fail(node, "this alias has no anchor before it; quote text that starts with *"));
    },
  });
  return targets;
}

const causes: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "YAML does not allow tabs as indentation; use spaces",
  BLOCK_AS_IMPLICIT_KEY: 'either the indentation is uneven, or a value that holds ": " needs quotes',
  MULTILINE_IMPLICIT_KEY: 'expected "key: value", with a space after the colon, indented like its neighbours',
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an escape; double it, or use single quotes",
  BAD_SCALAR_START: "a value that starts with this character needs quotes",
  RESOURCE_EXHAUSTION: "it is nested too deeply",
};

function explain({ code, message }: YAMLError, line: string, secret: boolean): string {
  if (line.startsWith("```")) return "this is a Markdown code fence; remove it";
  if (/(^\s*-?|:)\u00A0/.test(line)) return "there is a no-break space here; use ordinary spaces";
  // Some of the parser's own messages quote the file.
  const fallback = secret ? "this is not valid YAML or JSON; check the quotes, commas and indentation" : message;
  return causes[code] ?? fallback;
}
