// An earlier release, built from this repository's own history.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { output } from "./process.js";
import { root } from "./service.js";

export const LAST_RELEASE = "69956b9";

/**
 * Builds the release in a new folder under `dir`, with today's dependencies, and gives that folder. A package that only
 * the release still imports, such as dotenv, is among the devDependencies for this.
 */
export async function buildRelease(dir: string, commit: string = LAST_RELEASE): Promise<string> {
  const archive = join(dir, "release.tar");
  const folder = join(dir, "release");
  await output("git", ["archive", "--output", archive, commit], { cwd: root }).catch((cause) => {
    throw new Error(`This test needs a clone whose history has the commit ${commit}.`, { cause });
  });
  mkdirSync(folder);
  await output("tar", ["-xf", archive], { cwd: folder });
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  await output(process.execPath, ["--import", "tsx", "scripts/build.ts"], { cwd: folder });
  return folder;
}
