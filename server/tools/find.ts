import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve, sep } from "node:path";
import which from "which";
import type { Tool } from "./installer.js";

/** The file that an install writes last, so that one that was cut off is never used. */
export const completeMarker = ".complete";

export function cacheDirectory(): string {
  const { STACKYARD_TOOLS_DIR: chosen, XDG_CACHE_HOME: xdg } = process.env;
  if (chosen) return resolve(chosen);
  const cacheHome = xdg && isAbsolute(xdg) ? xdg : join(homedir(), ".cache");
  return join(cacheHome, "stackyard", "tools");
}

export async function isExecutable(path: string): Promise<boolean> {
  return (await which(path, { nothrow: true })) !== null;
}

/**
 * Whether an absolute path is an executable file that did not come from npm. npm's launcher for `pulumi` does not
 * forward signals, so a cancel would never reach the engine.
 */
async function isProgram(path: string): Promise<boolean> {
  if (!(await isExecutable(path))) return false;
  const target = await realpath(path);
  return !target.split(sep).includes("node_modules");
}

/** The absolute path of the first program with this name in the directories. */
export async function findIn(directories: string[], name: string): Promise<string | undefined> {
  for (const directory of directories) {
    const path = resolve(directory, name);
    if (await isProgram(path)) return path;
  }
  return undefined;
}

export function findOnPath(name: string): Promise<string | undefined> {
  // An empty entry would stand for the working directory, which nobody means to search.
  const directories = (process.env.PATH ?? "").split(delimiter).filter((directory) => directory !== "");
  return findIn(directories, name);
}

/** A setting is a path, or a name to look for on PATH. */
export function findSetting(setting: string): Promise<string | undefined> {
  return setting.includes(sep) ? findIn(["."], setting) : findOnPath(setting);
}

export async function findInCache({ name, installers }: Tool): Promise<string | undefined> {
  for (const installer of installers) {
    const directory = join(cacheDirectory(), installer.folder);
    const path = join(directory, "bin", name);
    if (existsSync(join(directory, completeMarker)) && (await isExecutable(path))) return path;
  }
  return undefined;
}
