import { access, constants, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve, sep } from "node:path";
import type { Source, Tool } from "./source.js";

/** Written last, so that an install that was cut off is never used. */
export const completeMarker = ".complete";

export function cacheDirectory(): string {
  const { STACKYARD_TOOLS_DIR: chosen, XDG_CACHE_HOME: xdg } = process.env;
  if (chosen) return resolve(chosen);
  return join(xdg && isAbsolute(xdg) ? xdg : join(homedir(), ".cache"), "stackyard", "tools");
}

/** Passes over npm launchers: the one for `pulumi` does not forward signals, so a cancel would never reach the engine. */
export async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile() && !(await realpath(path)).split(sep).includes("node_modules");
  } catch {
    return false;
  }
}

export async function findIn(directories: string[], name: string): Promise<string | undefined> {
  for (const directory of directories) {
    const path = resolve(directory, name);
    if (await isProgram(path)) return path;
  }
  return undefined;
}

export function findOnPath(name: string): Promise<string | undefined> {
  return findIn((process.env.PATH ?? "").split(delimiter).filter(Boolean), name);
}

/** A setting is a path, or a name to look for on PATH. */
export function findSetting(setting: string): Promise<string | undefined> {
  return setting.includes(sep) ? findIn(["."], setting) : findOnPath(setting);
}

async function findInSource(source: Source, name: string): Promise<string | undefined> {
  const directory = join(cacheDirectory(), source.folder);
  const complete = await stat(join(directory, completeMarker)).catch(() => undefined);
  return complete && findIn([join(directory, "bin")], name);
}

export async function findInCache(tool: Tool): Promise<string | undefined> {
  const found = await Promise.all(tool.sources.map((source) => findInSource(source, tool.name)));
  return found.find(Boolean);
}
