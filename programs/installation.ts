// Where Stackyard's own files are. Its code also runs from bundles, so no file may work that out from its own path.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** The folder with Stackyard's `package.json`. */
export const installation: string = dirname(createRequire(import.meta.url).resolve("stackyard/package.json"));

/** The full path of something that the build has made. */
export function built(path: string): string {
  return join(installation, "dist", path);
}
