// Some files of a checkout name it by its absolute path. Through them, a run in the copy would read and write the
// original. They are rewritten for each run, since the copy is at another path for each stack.
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { linkedGitFolder } from "../../programs/files/checkout.js";
import { asBytes, pathIn, type Entry } from "../../programs/files/listing.js";
import { packagesAbovePlace, type Place } from "../../programs/packages/installed.js";
import type { CopyPlan } from "./originals.js";

/** In a Python virtual environment: its scripts, and the records of packages that are installed in editable mode. */
const namesItsPlace: RegExp =
  /^\/bin\/[^/]+$|\/site-packages\/([^/]+\.(pth|egg-link)|_+editable[^/]+\.py|[^/]+\.dist-info\/direct_url\.json)$/;
const LARGEST_SCRIPT: number = 1024 * 1024;

export function mayNameItsPlace({ path }: Entry): boolean {
  return /\/(bin\/[^/]+|pyvenv\.cfg)$/.test(path) || namesItsPlace.test(path);
}

export function relocate({ layers, fromDisk }: CopyPlan, copy: string, entries: Entry[]): void {
  for (const { folder } of layers.slice(1)) relocateVirtualEnvironments({ folder, at: "" }, copy, entries);
  if (!fromDisk) return;
  const { place, paths } = fromDisk;
  relocateVirtualEnvironments(place, copy, entries);
  if (paths.includes("/.git")) detachWorktree(place.folder, copy);
  const [above] = packagesAbovePlace(place);
  if (above) symlinkSync(above, join(dirname(copy), "node_modules"));
}

function relocateVirtualEnvironments({ folder: original, at }: Place, copy: string, entries: Entry[]): void {
  const environments = entries.filter(({ path }) => path.endsWith("/pyvenv.cfg")).map(({ path }) => dirname(path));
  const escaped = asBytes(original).replace(/[^\w/]/g, "\\$&");
  const wholePath = new RegExp(`(?<![\\w.-])${escaped}(?![\\w.-])`, "g");
  for (const environment of environments) {
    const prefix = environment === "/" ? "" : environment;
    for (const { path, kind, size } of entries) {
      if (kind !== "file" || size > LARGEST_SCRIPT || !path.startsWith(`${prefix}/`)) continue;
      if (!namesItsPlace.test(path.slice(prefix.length))) continue;
      const text = readFileSync(pathIn(copy, path), "latin1");
      const moved = text.replace(wholePath, () => asBytes(copy) + at);
      // A compiled program would break if a path in it changed its length.
      if (moved !== text && !text.includes("\0")) writeFileSync(pathIn(copy, path), moved, "latin1");
    }
  }
}

/** Even `git status` writes the index, so the copy of a git worktree gets its own. It still reads the shared history. */
function detachWorktree(original: string, copy: string): void {
  const gitFolder = linkedGitFolder(original);
  if (!gitFolder || !existsSync(join(gitFolder, "commondir"))) return;
  const shared = resolve(gitFolder, readFileSync(join(gitFolder, "commondir"), "utf8").trim());
  const own = join(dirname(copy), "git");
  cpSync(gitFolder, own, { recursive: true, preserveTimestamps: true });
  writeFileSync(join(own, "commondir"), `${shared}\n`);
  rmSync(join(copy, ".git"), { force: true });
  writeFileSync(join(copy, ".git"), `gitdir: ${own}\n`);
}
