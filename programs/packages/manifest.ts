// Reads the parts of a `package.json` that decide how its packages are installed.
import { existsSync, readFileSync, type PathLike } from "node:fs";
import { isObject } from "../../model/json.js";
import { peek } from "../registry/project.js";

export interface Manifest {
  /** The names of the packages that it cannot do without. */
  dependencies: string[];
  /** The name in its `packageManager` field. */
  manager?: string;
  /** Whether an install runs a script of its own, which may read any file and build any other. */
  hasInstallScript: boolean;
}

const installScripts: RegExp = /^((pre|post)?(install|prepare)|prepublish|dependencies|pnpm:devPreinstall)$/;

/** Undefined if there is no such file. Whether it is valid is for the package manager to say. */
export function readManifest(file: PathLike): Manifest | undefined {
  if (!existsSync(file)) return undefined;
  const { dependencies, devDependencies, scripts, packageManager } = peek(readFileSync(file)).value;
  return {
    dependencies: [...keysOf(dependencies), ...keysOf(devDependencies)],
    manager: typeof packageManager === "string" ? packageManager.split("@")[0] : undefined,
    hasInstallScript: keysOf(scripts).some((name) => installScripts.test(name)),
  };
}

function keysOf(value: unknown): string[] {
  return isObject(value) ? Object.keys(value) : [];
}
