import { SourceMap, type SourceMapPayload, type SourceMapping } from "node:module";
import { messageOf } from "../../model/errors.js";
import { compiledCodeOf } from "./require-hook.js";

/** A line of a stack trace: `at name (file:line:column)` or `at file:line:column`. */
const stackFrame = /^ +at (?:async )?(?:[^(\n]*\()?(\/.+):(\d+):(\d+)\)?$/gm;
const inlineSourceMap = /\/\/# sourceMappingURL=data:application\/json;base64,([\w+/=]+)$/;

/**
 * An error's message, followed by the frames that lie in the program's own files, at their lines in the source.
 * Node's own support for source maps is not used, since it slows the loading of every SDK.
 */
export function traceOf(error: unknown): string {
  const lines = [messageOf(error)];
  const stack = error instanceof Error ? (error.stack ?? "") : "";
  for (const [, file = "", line, column] of stack.matchAll(stackFrame)) {
    const code = compiledCodeOf(file);
    const position = code && positionInSource(code, Number(line), Number(column));
    if (position) lines.push(`    at ${file}:${position}`);
  }
  return lines.join("\n");
}

function positionInSource(code: string, line: number, column: number): string | undefined {
  const encoded = inlineSourceMap.exec(code)?.[1];
  if (!encoded) return `${line}:${column}`;
  const map = new SourceMap(JSON.parse(Buffer.from(encoded, "base64").toString()) as SourceMapPayload);
  // A source map counts from 0, and a stack trace from 1.
  const { originalLine, originalColumn = 0 }: Partial<SourceMapping> = map.findEntry(line - 1, column - 1);
  return originalLine === undefined ? undefined : `${originalLine + 1}:${originalColumn + 1}`;
}
