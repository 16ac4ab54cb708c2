// The API and the worker read a version's files outside any sandbox, to compile a module or to find a stack's config.
// So with a sandbox, a version must not be able to lead them to a file of the host.
import { existsSync, realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import { StackyardError } from "../../model/errors.js";
import { asText, pathIn } from "../files/listing.js";
import { isWithin } from "../files/paths.js";
import type { UnpackedTree } from "../versions/unpack.js";

export function requireLinksInside({ folder, entries }: UnpackedTree): void {
  for (const { path, target = "" } of entries.filter(({ kind }) => kind === "link")) {
    const link = pathIn(folder, path);
    // A link that leads nowhere now must not be able to lead outside later.
    const isInside = existsSync(link)
      ? isWithin(realpathSync.native(link), folder)
      : !isAbsolute(target) && !target.split("/").includes("..");
    if (!isInside) {
      const message = `With engine.sandbox, a link must lead to a file of the source, and ${asText(path.slice(1))} does not.`;
      throw new StackyardError("sync_failed", message);
    }
  }
}
