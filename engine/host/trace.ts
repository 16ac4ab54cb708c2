import { SourceMap, type SourceMapPayload, type SourceMapping } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf } from "../../model/errors.js";
import { withoutDataUrls, type ModuleSource } from "../../programs/load.js";

const SOURCE_MAP_PREFIX: string = "//# sourceMappingURL=data:application/json;base64,";
/** A line of a stack trace: `at name (url:line:column)` or `at url:line:column`. */
const stackFrame: RegExp = /^ +at (?:.*\()?(\S+):(\d+):(\d+)\)?$/gm;

/**
 * An error's message, followed by the frames that lie in the program's own files, at their lines in the source and not
 * in its bundle. Node's own support for source maps is not used, since it slows the loading of every SDK.
 */
export function traceOf(error: unknown, { file, code }: ModuleSource): string {
  const message = withoutDataUrls(messageOf(error), file);
  if (!code || !(error instanceof Error)) return message;

  const map = sourceMapOf(code);
  const bundleUrl = pathToFileURL(file).href;
  const lines = [message];
  for (const [, url, line, column] of (error.stack ?? "").matchAll(stackFrame)) {
    if (url !== bundleUrl) continue;
    // A source map counts from 0, and a stack trace from 1.
    const entry: Partial<SourceMapping> = map.findEntry(Number(line) - 1, Number(column) - 1);
    const { originalSource, originalLine = 0, originalColumn = 0 } = entry;
    if (!originalSource) continue;
    const path = fileURLToPath(new URL(originalSource, bundleUrl));
    lines.push(`    at ${path}:${originalLine + 1}:${originalColumn + 1}`);
  }
  return lines.join("\n");
}

function sourceMapOf(bundle: string): SourceMap {
  const encoded = bundle.slice(bundle.lastIndexOf(SOURCE_MAP_PREFIX) + SOURCE_MAP_PREFIX.length);
  return new SourceMap(JSON.parse(Buffer.from(encoded, "base64").toString()) as SourceMapPayload);
}
