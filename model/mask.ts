import { isObject, type Json } from "./json.js";

export const MASK: string = "[secret]";

/** A shorter secret is masked only where it is a whole value: masking every "1" in a log would give it away. */
const SHORTEST: number = 4;

/** Hides known secret values in text, in the spellings that tools print them in. */
export class Masker {
  private readonly whole: Set<string>;
  private readonly needles: string[];

  constructor(secrets: string[]) {
    this.whole = new Set(secrets.filter((secret) => secret !== ""));
    const long = [...this.whole].filter((secret) => secret.length >= SHORTEST);
    this.needles = [...new Set(long.flatMap(spellings))].filter((needle) => needle.length >= SHORTEST);
  }

  text(text: string): string {
    return render(text, this.spans(text));
  }

  /** Masks every key and value, and replaces Pulumi's own secret wrappers. */
  json(value: Json): Json {
    if (typeof value === "string") return this.whole.has(value) ? MASK : this.text(value);
    if (typeof value === "number") return this.whole.has(String(value)) ? MASK : value;
    if (Array.isArray(value)) return value.map((item) => this.json(item));
    if (!isObject(value)) return value;
    if (isPulumiSecret(value)) return MASK;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.json(item)]));
  }

  /** Masks one stream of chunks. Text that could be the start of a secret is held until the next chunk or `end`. */
  stream(): { write(chunk: string): string; end(): string } {
    let held = "";
    return {
      write: (chunk) => {
        const text = held + chunk;
        const spans = this.spans(text);
        let cut = this.undecidedFrom(text);
        // A secret that ends in the held text may yet overlap a longer one.
        cut = spans.find(([start, end]) => start < cut && end > cut)?.[0] ?? cut;
        held = text.slice(cut);
        return render(
          text.slice(0, cut),
          spans.filter(([start]) => start < cut),
        );
      },
      end: () => {
        const rest = this.text(held);
        held = "";
        return rest;
      },
    };
  }

  /** Where secrets are, in order, with overlapping ones merged. */
  private spans(text: string): [number, number][] {
    const found: [number, number][] = [];
    for (const needle of this.needles) {
      for (let at = text.indexOf(needle); at !== -1; at = text.indexOf(needle, at + 1)) {
        found.push([at, at + needle.length]);
      }
    }
    const merged: [number, number][] = [];
    for (const span of found.sort((a, b) => a[0] - b[0])) {
      const last = merged.at(-1);
      if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1]);
      else merged.push(span);
    }
    return merged;
  }

  /** The start of the longest ending of `text` that more text could turn into a secret. */
  private undecidedFrom(text: string): number {
    let cut = text.length;
    for (const needle of this.needles) {
      let at = text.indexOf(needle.charAt(0), Math.max(0, text.length - needle.length + 1));
      for (; at !== -1 && at < cut; at = text.indexOf(needle.charAt(0), at + 1)) {
        if (needle.startsWith(text.slice(at))) cut = at;
      }
    }
    return cut;
  }
}

export function isPulumiSecret(value: unknown): boolean {
  return isObject(value) && value["4dabf18193072939515e22adb298388d"] === "1b47061264138c4ac30d75fd1eb44270";
}

function render(text: string, spans: [number, number][]): string {
  let [result, from] = ["", 0];
  for (const [start, end] of spans) [result, from] = [result + text.slice(from, start) + MASK, end];
  return result + text.slice(from);
}

function spellings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const escaped = JSON.stringify(secret).slice(1, -1);
  return [
    secret,
    secret.trim(),
    escaped,
    // Go's JSON encoder also escapes these three.
    escaped.replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`),
    encodeURIComponent(bytes.toString()),
    bytes.toString("base64"),
    // The engine indents text of several lines, and a tool may quote only the key inside a credentials file.
    ...(secret.includes("\n") ? secret.split("\n").map((line) => line.trim()) : []).filter(
      (line) => line.length >= 24 || (line.length >= 8 && !/^[- ]*"?[\w.-]+"?:/.test(line)),
    ),
    ...(secret.match(/[A-Za-z0-9+/=]{32,}/g) ?? []),
  ];
}
