import { constants, copyFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { installation } from "../../programs/installation.js";
import { say } from "../view/text.js";

// This file runs from dist/cli/commands/.
const examples = join(installation, "examples");

/** Copies the starter program and settings into a folder. It never overwrites a file. */
export function init(folder: string = "."): void {
  for (const name of ["stackyard.yaml", join("programs", "tenant-site.ts")]) {
    const target = join(folder, name);
    if (existsSync(target)) {
      say(`Kept ${target}`);
      continue;
    }
    mkdirSync(dirname(target), { recursive: true });
    copyFileSync(join(examples, name), target, constants.COPYFILE_EXCL);
    say(`Wrote ${target}`);
  }
  say(
    "",
    folder === "." ? "Next:" : `Next, in ${folder}:`,
    "  npx stackyard dev",
    "and in a second terminal:",
    "  npx stackyard up shop/acme --program tenant-site --set title=Acme",
  );
}
