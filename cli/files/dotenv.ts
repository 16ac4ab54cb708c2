// Node's own parseEnv passes over lines that it cannot read, and cuts a value at any "#", both in silence.
import { fileError, type TextFile } from "./text.js";

export interface Entry {
  key: string;
  value: string | null;
  line: number;
}

const assignment = /^\s*(?:export\s+)?(\w(?:[\w.:/-]*\w)?)\s*=(.*)$/s;
const ignored = /^\s*(#|$)/;

export function isDotenv(text: string): boolean {
  return assignment.test(text.split("\n").find((line) => !ignored.test(line)) ?? "");
}

/** Reads KEY=value lines. Nothing is expanded, and a quoted value may span lines. No message quotes the file. */
export function parseDotenv({ name, text }: TextFile): Entry[] {
  const lines = text.split("\n");
  const entries: Entry[] = [];
  for (let index = 0; index < lines.length; index++) {
    const line = index + 1;
    if (ignored.test(lines[index] ?? "")) continue;
    const [, key, rest = ""] = assignment.exec(lines[index] ?? "") ?? [];
    if (!key) throw fileError(name, line, "expected KEY=value; a value of several lines needs quotes");

    const quote = /^\s*(["'])/.exec(rest)?.[1];
    if (!quote) {
      entries.push({ key, value: rest.replace(/\s#.*/s, "").trim(), line });
      continue;
    }
    const parts = [rest.trimStart().slice(1)];
    while (!parts.at(-1)?.includes(quote)) {
      const next = lines[++index];
      if (next === undefined) throw fileError(name, line, "this quote is never closed");
      parts.push(next);
    }
    const quoted = parts.join("\n");
    const value = quoted.slice(0, quoted.indexOf(quote));
    if (quote === '"' && value.includes("\\")) {
      const fix = "use single quotes, with real line breaks in place of \\n";
      throw fileError(name, line, `tools disagree on what a backslash in double quotes means; ${fix}`);
    }
    if (!ignored.test(quoted.slice(value.length + 1))) {
      throw fileError(name, line, "there is text after the closing quote; use the other kind of quote, or YAML");
    }
    entries.push({ key, value, line });
  }
  return entries;
}
