// A loaded program, and the rules for finding programs in a folder.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf, StackyardError } from "../model/errors.js";
import { limits, nameRule } from "../model/limits.js";
import type { ProgramInfo } from "../model/stacks/stack.js";
import type { AnyProgram } from "./inputs.js";
import type { ModuleCode } from "./loader/load.js";
import { projectFileIn, type Project } from "./project.js";

export type ProgramEntry = { info: ProgramInfo; path: string } & (
  | { kind: "catalogue"; moduleCode: ModuleCode; program: AnyProgram }
  | { kind: "module"; moduleCode: ModuleCode }
  | { kind: "project"; project: Project }
);

/** Whether a file may hold a program: JavaScript or TypeScript that is not hidden, a test or type declarations. */
export function isModule(name: string): boolean {
  return /\.m?[jt]s$/i.test(name) && !name.startsWith(".") && !/\.(d|test|spec)\.m?[jt]s$/.test(name);
}

/** The modules of a folder, and the `Pulumi.yaml` of each of its subfolders. */
export function candidatesIn(folder: string): string[] {
  let names: string[];
  try {
    names = readdirSync(folder).sort();
  } catch (error) {
    throw new StackyardError("invalid_settings", `Cannot read the programs folder: ${messageOf(error)}`);
  }
  return names.flatMap((name) => {
    const path = join(folder, name);
    if (isModule(name)) return [path];
    return projectFileIn(path) ?? [];
  });
}

export function checkName(name: string): void {
  if (!limits.name.test(name)) throw new Error(`"${name}" cannot be a program's name: ${nameRule}`);
}

export function bareInfo(name: string, kind: ProgramInfo["kind"]): ProgramInfo {
  return {
    name,
    kind,
    description: null,
    inputs: null,
    secrets: null,
    example: null,
    hooks: [],
    checks: [],
    error: null,
  };
}

export function brokenError(name: string, reason: string | null): StackyardError {
  return new StackyardError("program_broken", `The program "${name}" cannot be loaded. ${reason}`);
}
