import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { messageOf, StackyardError } from "../../model/errors.js";
import { limits, nameRule } from "../../model/limits.js";
import type { ProgramInfo } from "../../model/stack.js";
import type { AnyProgram } from "../inputs.js";
import { loadProgram, type ModuleSource } from "../load.js";
import { bundle, placeFiles } from "./bundle.js";
import { describeProgram } from "./describe.js";
import type { Inspectors } from "./inspectors.js";
import { projectFileIn, readProject, type Project } from "./project.js";

/** A program that the registry knows. A `module` and a `project` are the operator's. */
export type Entry = { info: ProgramInfo; path: string } & (
  | { kind: "catalogue"; source: ModuleSource; program: AnyProgram }
  | { kind: "module"; source: ModuleSource; digest: string; files: string[] }
  | { kind: "project"; project: Project }
  | { kind: "broken" }
);

const catalogueFolder: string = join(import.meta.dirname, "..", "..", "catalogue", "programs");

/** Whether a file may hold a program: JavaScript or TypeScript that is not hidden, a test or type declarations. */
export function isModule(name: string): boolean {
  return /\.m?[jt]s$/i.test(name) && !name.startsWith(".") && !/\.(d|test|spec)\.m?[jt]s$/.test(name);
}

export async function scanCatalogue(): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const path of candidatesIn(catalogueFolder)) {
    const source = { file: path };
    const program = await loadProgram(source);
    if (!program) continue;
    entries.push({ kind: "catalogue", path, source, program, info: describeProgram(program, "catalogue") });
  }
  return entries;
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

/** A text that changes when any of the files is edited, added or removed. It reads no file's content. */
export function fingerprint(files: string[]): string {
  const states = files.map((file) => statSync(file, { throwIfNoEntry: false }));
  return JSON.stringify([files, states.map((state) => [state?.mtimeMs, state?.ctimeMs, state?.size])]);
}

export interface Scanned {
  /** Absent for a module that exports no program. */
  entry?: Entry;
  /** The files to watch: a change to one of them may change the entry. */
  files: string[];
}

/** Reads one of `candidatesIn`. One that cannot be loaded becomes a broken entry, so that the others still work. */
export function scanCandidate(path: string, inspector: Inspectors): Promise<Scanned> {
  return isModule(basename(path)) ? scanModule(path, inspector) : scanProject(path);
}

async function scanModule(path: string, inspector: Inspectors): Promise<Scanned> {
  let files = [path];
  try {
    const built = await bundle(path);
    files = built.files;
    const source = { file: path, code: placeFiles(built) };
    const info = await inspector.ask<ProgramInfo | null>({ source });
    if (!info) return { files };
    checkName(info.name);
    return { files, entry: { kind: "module", path, source, digest: built.digest, files, info } };
  } catch (error) {
    return { files, entry: brokenEntry(path, bareInfo(parse(path).name, "module"), error) };
  }
}

async function scanProject(path: string): Promise<Scanned> {
  const folder = dirname(path);
  const info = bareInfo(basename(folder), "project");
  const files = [path];
  try {
    const project = await readProject(folder, path);
    checkName(info.name);
    return { files, entry: { kind: "project", path, project, info: { ...info, description: project.description } } };
  } catch (error) {
    return { files, entry: brokenEntry(path, info, error) };
  }
}

export function checkName(name: string): void {
  if (!limits.name.test(name)) throw new Error(`"${name}" cannot be a program's name: ${nameRule}`);
}

export function bareInfo(name: string, kind: ProgramInfo["kind"]): ProgramInfo {
  return { name, kind, description: null, inputs: null, secrets: null, example: null, error: null };
}

function brokenEntry(path: string, info: ProgramInfo, error: unknown): Entry {
  return { kind: "broken", path, info: { ...info, error: `${path}: ${messageOf(error)}` } };
}
