// The private folder in which one Pulumi command runs:
//
//   project/<name>/   the working directory       home/   HOME       tmp/   TMPDIR
//   pulumi/           PULUMI_HOME, in which only the plugin cache is shared
import { execFile } from "node:child_process";
import {
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { copyFile, readdir, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { ProcessId } from "../../model/run.js";
import { isAlive, killTree, MARKER } from "./processes.js";

export interface Layout {
  env: Record<string, string>;
  /** By path from the working directory. */
  files: Record<string, string>;
  pluginsDir: string;
  /** A user's project, which is copied so that nothing writes into it. */
  projectFolder?: string;
}

export interface Workspace {
  cwd: string;
  env: Record<string, string>;
}

/** Installed packages are too large to copy, and a run only reads them. */
const linked: ReadonlySet<string> = new Set(["node_modules", "venv", ".venv", "vendor"]);
const skipped: ReadonlySet<string> = new Set([".git", ".pulumi", ".stackyard"]);

/** The name says whose it is, so that one left behind can be told from one in use. */
export const workDirOf = (root: string, owner: ProcessId, marker: string): string =>
  join(root, `${owner.pid}-${owner.start}-${marker}`);

export async function createWorkspace(dir: string, marker: string, layout: Layout): Promise<Workspace> {
  const { projectFolder, pluginsDir } = layout;
  const cwd = join(dir, "project", projectFolder ? basename(projectFolder) : "inline");
  const [home, tmp, pulumi] = [join(dir, "home"), join(dir, "tmp"), join(dir, "pulumi")];
  for (const folder of [cwd, home, tmp, pulumi]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  mkdirSync(pluginsDir, { recursive: true });
  symlinkSync(pluginsDir, join(pulumi, "plugins"));
  if (projectFolder) {
    await copyProject(projectFolder, cwd);
    linkSurroundings(projectFolder, cwd, dir);
  }
  for (const [path, text] of Object.entries(layout.files)) {
    const file = resolve(cwd, path);
    mkdirSync(dirname(file), { recursive: true });
    // A link in the project would carry the write back to the original.
    if (!realpathSync(dirname(file)).startsWith(realpathSync(dir))) throw new Error(`${path} lies outside the project`);
    rmSync(file, { force: true });
    writeFileSync(file, text, { mode: 0o600 });
  }
  return { cwd, env: { HOME: home, ...layout.env, TMPDIR: tmp, PULUMI_HOME: pulumi, [MARKER]: marker } };
}

async function copyProject(from: string, to: string): Promise<void> {
  mkdirSync(to, { recursive: true });
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (skipped.has(entry.name)) continue;
    if (entry.isSymbolicLink() || linked.has(entry.name)) symlinkSync(source, target);
    else if (entry.isDirectory()) await copyProject(source, target);
    else if (entry.isFile()) await copyFile(source, target, constants.COPYFILE_FICLONE);
  }
}

/** Keeps `../shared` and packages that are installed higher up within the copy's reach. */
function linkSurroundings(folder: string, cwd: string, dir: string): void {
  for (const name of readdirSync(dirname(folder))) {
    if (name !== basename(folder) && !skipped.has(name)) symlinkSync(join(folder, "..", name), join(cwd, "..", name));
  }
  for (let above = resolve(folder, "../.."); above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, "node_modules")))
      return symlinkSync(join(above, "node_modules"), join(dir, "node_modules"));
  }
}

export async function removeWorkspace(dir: string): Promise<void> {
  await rm(dir, { recursive: true, force: true }).catch(async () => {
    // Go makes its module cache read-only.
    await promisify(execFile)("chmod", ["-R", "u+w", dir]).catch(() => undefined);
    await rm(dir, { recursive: true, force: true });
  });
}

/** Ends the processes, and removes the folder, of each command whose owner has died. */
export async function sweepWorkspaces(root: string): Promise<void> {
  for (const name of await readdir(root).catch(() => [])) {
    const [, pid, start = "", marker] = /^(\d+)-(\w+)-([0-9a-f]{16})$/.exec(name) ?? [];
    if (!marker || isAlive({ pid: Number(pid), start })) continue;
    await killTree(marker);
    await removeWorkspace(join(root, name));
  }
}
