import { SourceMap, type SourceMapPayload, type SourceMapping } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf } from "../../../model/errors.js";
import { withoutDataUrls, type ModuleSource } from "../../../programs/load.js";

/**
 * An error with the frames of the program's own files, at their lines in the source. Node's source-map support is not
 * used, since it slows the loading of every SDK.
 */
export function traceOf(error: unknown, { file, code }: ModuleSource): string {
  const message = withoutDataUrls(messageOf(error), file);
  const encoded = code?.split("//# sourceMappingURL=data:application/json;base64,").at(-1);
  if (!encoded || !(error instanceof Error)) return message;
  const map = new SourceMap(JSON.parse(Buffer.from(encoded, "base64").toString()) as SourceMapPayload);
  const own = pathToFileURL(file).href;
  const frames = [...(error.stack ?? "").matchAll(/^ +at (?:.*\()?(\S+):(\d+):(\d+)\)?$/gm)].flatMap(
    ([, url, line, column]) => {
      const entry: Partial<SourceMapping> = url === own ? map.findEntry(Number(line) - 1, Number(column) - 1) : {};
      const { originalSource, originalLine = 0, originalColumn = 0 } = entry;
      if (!originalSource) return [];
      return `    at ${fileURLToPath(new URL(originalSource, own))}:${originalLine + 1}:${originalColumn + 1}`;
    },
  );
  return [message, ...frames].join("\n");
}
