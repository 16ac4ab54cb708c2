import { isObject, type Json } from "../json.js";
import { TextSearch, type Span } from "./search.js";

export const MASK = "[secret]";

/** Whether a value has a mask anywhere in it. */
export function holdsMask(value: Json | undefined): boolean {
  return JSON.stringify(value ?? null).includes(MASK);
}

/** A shorter secret is masked only where it is a whole value. Masking every "1" in a log would give it away. */
const SHORTEST_IN_TEXT = 4;

/** Pulumi marks each value that is more than JSON with this key, and a secret with the value that follows. */
export const SIGNATURE_KEY = "4dabf18193072939515e22adb298388d";
const SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270";

export function isPulumiSecret(value: unknown): boolean {
  return isObject(value) && value[SIGNATURE_KEY] === SECRET_SIGNATURE;
}

/** A secret as a state holds it once it has been decrypted. */
export function plainSecret(value: Json): Json {
  return { [SIGNATURE_KEY]: SECRET_SIGNATURE, plaintext: JSON.stringify(value) };
}

/** A user name in a URL that is at least this long is treated as a token, as in `https://TOKEN@host`. */
const SHORTEST_TOKEN_AS_USER = 20;

/** The passwords and tokens of all URLs in the text, both as they are written and decoded. */
export function secretsInUrls(text: string): string[] {
  const logins = [...text.matchAll(/\w:\/\/([^/:\s]*)(?::([^/\s]*))?@/g)];
  const inLogins = logins.flatMap(([, user = "", password]) => [
    user.length >= SHORTEST_TOKEN_AS_USER ? user : undefined,
    password,
  ]);
  const inQueries = [...text.matchAll(/[?&](?:ssl)?password=([^&\s]+)/g)].map(([, password]) => password);
  return [...inLogins, ...inQueries].flatMap((secret) => (secret ? [secret, decoded(secret)] : []));
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Masks text that arrives in chunks. Together the results are what masking the whole text would give. */
interface MaskingStream {
  /** Text that could be the start of a secret is held back until a later chunk decides it. */
  write: (chunk: string) => string;
  /** Returns what was still held back. */
  end: () => string;
}

/** Hides known secrets in text, in each of the spellings that tools print them in. */
export class Masker {
  private readonly secrets: Set<string>;
  private readonly searches: TextSearch[];

  constructor(secrets: string[]) {
    this.secrets = new Set(secrets.filter((secret) => secret !== ""));
    const isLongEnough = (text: string): boolean => text.length >= SHORTEST_IN_TEXT;
    const spellings = [...this.secrets].filter(isLongEnough).flatMap(spellingsOf).filter(isLongEnough);
    this.searches = [...new Set(spellings)].map((spelling) => new TextSearch(spelling));
  }

  text(text: string): string {
    const candidates = this.searches.filter((search) => search.mayOccurIn(text));
    if (candidates.length === 0) return text;
    const stream = new SecretFilter(candidates);
    return stream.write(text) + stream.end();
  }

  /** Masks every key and value, and replaces what Pulumi itself has marked as secret. */
  json(value: Json): Json {
    if (typeof value === "string") return this.secrets.has(value) ? MASK : this.text(value);
    if (typeof value === "number") return this.secrets.has(String(value)) ? MASK : value;
    if (Array.isArray(value)) return value.map((item) => this.json(item));
    if (!isObject(value)) return value;
    if (isPulumiSecret(value)) return MASK;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.text(key), this.json(item)]));
  }

  stream(): MaskingStream {
    return new SecretFilter(this.searches);
  }
}

/** Reads each character once for each spelling, whatever the chunks. Positions count from the start of the stream. */
class SecretFilter implements MaskingStream {
  /** Each search, with how much of its secret the text so far ends in. */
  private readonly cursors: { search: TextSearch; matched: number }[];
  private position: number = 0;
  /** The text that has been received, and neither returned nor masked yet. */
  private held: string = "";
  /** Secrets that were found but not yet masked, since a longer secret that starts earlier may still enclose them. */
  private spans: Span[] = [];

  constructor(searches: TextSearch[]) {
    this.cursors = searches.map((search) => ({ search, matched: 0 }));
  }

  write = (chunk: string): string => {
    let undecidedLength = 0;
    for (const cursor of this.cursors) {
      const { spans, matched } = cursor.search.scan(chunk, cursor.matched);
      for (const { start, end } of spans) this.spans.push({ start: this.position + start, end: this.position + end });
      cursor.matched = matched;
      undecidedLength = Math.max(undecidedLength, matched);
    }
    this.position += chunk.length;
    this.held += chunk;
    return this.emitUpTo(this.position - undecidedLength);
  };

  end = (): string => this.emitUpTo(this.position);

  /** Returns the masked text before `limit`. No secret that is still to be found can start before it. */
  private emitUpTo(limit: number): string {
    const decided = this.spans.filter(({ start }) => start < limit).sort((a, b) => a.start - b.start);
    this.spans = this.spans.filter(({ start }) => start >= limit);

    const heldStart = this.position - this.held.length;
    let emitted = "";
    let emittedEnd = heldStart;
    for (const { start, end } of decided) {
      // A secret that overlaps the one before it shares that one's mask.
      if (start >= emittedEnd) emitted += this.held.slice(emittedEnd - heldStart, start - heldStart) + MASK;
      emittedEnd = Math.max(emittedEnd, end);
    }
    if (limit > emittedEnd) {
      emitted += this.held.slice(emittedEnd - heldStart, limit - heldStart);
      emittedEnd = limit;
    }
    if (emittedEnd > heldStart) this.held = this.held.slice(emittedEnd - heldStart);
    return emitted;
  }
}

function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inJson = JSON.stringify(secret).slice(1, -1);
  // Go's JSON encoder also escapes these three characters.
  const inGoJson = inJson.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  // Going through bytes replaces a lone surrogate, which `encodeURIComponent` refuses.
  const inUrl = encodeURIComponent(bytes.toString());
  // A tool may quote only the key that is inside a credentials file.
  const keysInside = secret.match(/[A-Za-z0-9+/=]{32,}/g) ?? [];
  const inBase64 = bytes.toString("base64");
  return [secret, secret.trim(), inJson, inGoJson, inUrl, inBase64, ...secretLinesOf(secret), ...keysInside];
}

const SHORTEST_SECRET_LINE = 8;
const SHORTEST_SECRET_FIELD = 24;

/**
 * The engine indents text of several lines, so each line of a secret is masked by itself too. Short lines are left
 * out, above all those of the form `name: value`: a secret file shares them with much other text.
 */
function secretLinesOf(secret: string): string[] {
  if (!secret.includes("\n")) return [];
  const lines = secret.split("\n").map((line) => line.trim());
  const isField = (line: string): boolean => /^[- ]*"?[\w.-]+"?:/.test(line);
  return lines.filter(
    (line) => line.length >= SHORTEST_SECRET_FIELD || (line.length >= SHORTEST_SECRET_LINE && !isField(line)),
  );
}
