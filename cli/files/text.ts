import { createReadStream } from "node:fs";
import { messageOf, StackyardError } from "../../model/errors.js";

export const maxFileBytes = 8 * 1024 * 1024;

export interface TextFile {
  /** What messages call it. */
  name: string;
  /** With no byte order mark, and with "\n" line ends. */
  text: string;
}

export function fileError(name: string, line: number | undefined, cause: string): StackyardError {
  return new StackyardError("invalid_file", `${name}${line ? `, line ${line}` : ""}: ${cause}`);
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}

const reasons: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "this is a folder, not a file",
  EACCES: "no permission to read it",
};

/** Reads a file, or standard input for "-", in any Unicode encoding that editors and shells write. */
export async function readText(path: string): Promise<TextFile> {
  const name = path === "-" ? "standard input" : path;
  if (path === "-" && process.stdin.readableEnded) throw fileError(name, undefined, 'only one file can be "-"');
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === "-" ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxFileBytes) throw new Error(`it is larger than the limit of ${maxFileBytes / 1024 ** 2} MiB`);
    }
  } catch (error) {
    throw fileError(name, undefined, reasons[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error));
  }

  // Joining files with `cat` leaves their byte order marks at the starts of lines.
  const text = decode(name, Buffer.concat(chunks))
    .replace(/\r{0,2}\n|\r/g, "\n")
    .replace(/^\uFEFF+/gm, "");
  const nul = text.indexOf("\0");
  if (nul >= 0) throw fileError(name, lineAt(text, nul), "this is not text, or it mixes encodings; save it as UTF-8");
  return { name, text };
}

function decode(name: string, bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  if (encoding === "utf-32") throw fileError(name, 1, "this is UTF-32, or not text; save it as UTF-8");
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    const line = lineAt(lenient, lenient.indexOf("\uFFFD"));
    throw fileError(name, line, `this is not valid ${encoding.toUpperCase()}; save the file as UTF-8`);
  }
}

/** With no byte order mark, UTF-16 shows by the zero byte beside each ASCII character. */
function encodingOf(bytes: Buffer): string {
  const start = bytes.subarray(0, 4).toString("hex");
  if (/^(fffe0000|0000....|..000000)$/.test(start)) return "utf-32";
  if (start.startsWith("fffe")) return "utf-16le";
  if (start.startsWith("feff")) return "utf-16be";
  const zero = bytes.subarray(0, 4).indexOf(0);
  if (zero < 0) return "utf-8";
  return zero % 2 === 1 ? "utf-16le" : "utf-16be";
}
