import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf, StackyardError } from "../../model/errors.js";
import { limits, nameRule } from "../../model/limits.js";
import type { ProgramInfo } from "../../model/stack.js";
import type { AnyProgram } from "../inputs.js";
import { loadProgram, type ModuleSource } from "../load.js";
import { bundle } from "./bundle.js";
import { describeProgram } from "./describe.js";
import type { Inspector } from "./inspector.js";
import { projectFileIn, readProject, type Project } from "./project.js";

export type Entry = { info: ProgramInfo; path: string } & (
  | { kind: "catalogue"; source: ModuleSource; program: AnyProgram }
  | { kind: "module"; source: ModuleSource; digest: string }
  | { kind: "project"; project: Project }
  | { kind: "broken" }
);

const catalogueFolder: string = join(import.meta.dirname, "..", "catalogue");
const isModule = (name: string): boolean => /\.m?[jt]s$/i.test(name) && !/^\.|\.(d|test|spec)\.m?[jt]s$/.test(name);

export async function scanCatalogue(): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const path of candidatesIn(catalogueFolder)) {
    const program = await loadProgram({ file: path });
    if (program)
      entries.push({
        kind: "catalogue",
        path,
        source: { file: path },
        program,
        info: describeProgram(program, "catalogue"),
      });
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
  return names.flatMap((name) => (isModule(name) ? join(folder, name) : (projectFileIn(join(folder, name)) ?? [])));
}

/** Changes when any of the files does. */
export function fingerprint(files: string[]): string {
  const states = files.map((file) => statSync(file, { throwIfNoEntry: false }));
  return JSON.stringify([files, states.map((state) => [state?.mtimeMs, state?.ctimeMs, state?.size])]);
}

/** A candidate that cannot be loaded becomes a broken entry, under its file's name, and spoils no other. */
export async function scanCandidate(path: string, inspector: Inspector): Promise<{ entry?: Entry; files: string[] }> {
  const isProject = !isModule(basename(path));
  const name = isProject ? basename(join(path, "..")) : basename(path).replace(/\.\w+$/, "");
  const blank: ProgramInfo = {
    ...{ name, kind: isProject ? "project" : "module" },
    ...{ description: null, inputs: null, secrets: null, example: null, error: null },
  };
  let files = [path];
  try {
    let entry: Entry | undefined;
    if (isProject) {
      const project = await readProject(join(path, ".."), path);
      entry = { kind: "project", path, project, info: { ...blank, description: project.description } };
    } else {
      const built = await bundle(path);
      files = built.files;
      const source = { file: path, code: built.code };
      const info = await inspector.ask<ProgramInfo | null>({ source });
      entry = info ? { kind: "module", path, source, digest: built.digest, info } : undefined;
    }
    if (entry && !limits.name.test(entry.info.name))
      throw new Error(`"${entry.info.name}" cannot be a program's name: ${nameRule}`);
    return { entry, files };
  } catch (error) {
    return { files, entry: { kind: "broken", path, info: { ...blank, error: `${path}: ${messageOf(error)}` } } };
  }
}
