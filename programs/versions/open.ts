// Makes a stored version into a program that this host can check and run.
import type { ProgramInfo } from "../../model/stacks/stack.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import type { ProgramEntry } from "../entry.js";
import { asText } from "../files/listing.js";
import { built } from "../installation.js";
import { compileModule } from "../loader/compile-module.js";
import { findPlace, type Place } from "../packages/installed.js";
import { planForModule, planForProject } from "../packages/plan.js";
import { projectFileIn, readProject } from "../project.js";
import { requireLinksInside } from "../sandbox/links.js";
import { readOnlyTest, withAccess, type Sandbox } from "../sandbox/sandbox.js";
import { hasPackagesOf } from "./catalogue.js";
import type { CodeCache } from "./code-cache.js";
import type { Prepared } from "./prepare.js";
import type { UnpackedTree } from "./unpack.js";

export interface OpenVersion {
  id: string;
  layout: VersionLayout;
  entry: ProgramEntry;
  /** Absent for a program of this release's own catalogue, which needs no stored files. */
  files?: VersionFiles;
}

export interface VersionFiles {
  tree: UnpackedTree;
  /** Present if the program uses packages that are already installed on this host's disk. */
  place?: Place;
  /** Present for a module. A project is prepared only when it is about to run. */
  prepared?: Prepared;
}

export interface StoredVersion {
  id: string;
  layout: VersionLayout;
  info: ProgramInfo;
}

/** A module's packages are installed now, since it cannot be compiled without them. A project's are not. */
export async function openVersion(
  codeCache: CodeCache,
  stored: StoredVersion,
  tree: UnpackedTree,
): Promise<OpenVersion> {
  const { id, info } = stored;
  let { layout } = stored;
  // The operator's own programs, and the catalogue's, are trusted with the host's files.
  const sandbox = layout.local || layout.kind === "catalogue" ? undefined : codeCache.sandbox;
  if (sandbox) requireLinksInside(tree);
  const isOnOwnPackages = layout.kind === "catalogue" && (await hasPackagesOf(tree.folder));
  // A catalogue program's tree has the same layout as Stackyard's own compiled files.
  const place = isOnOwnPackages ? { folder: built("."), at: "" } : findPlace(layout, codeCache.settings);

  if (layout.kind === "project") {
    const folder = tree.folder + asText(layout.entry);
    const file = projectFileIn(folder);
    if (!file) throw new Error("it has no Pulumi.yaml");
    const project = await readProject(folder, file);
    layout = { ...layout, installs: planForProject(tree, layout.entry, project) };
    return { id, layout, files: { tree, place }, entry: { kind: "project", path: file, project, info } };
  }

  if (layout.kind === "module") layout = { ...layout, installs: planForModule(tree, layout.entry) };
  const prepared = await codeCache.prepare(layout, { tree, place });
  const file = prepared.folder + asText(layout.entry);
  const compiled = await compileModule(file, {
    root: prepared.folder,
    mayRead: sandbox && readOnlyTest(withAccess(sandbox, "read", prepared.reads)),
    optionalSdks: layout.kind === "catalogue",
  });
  const entry: ProgramEntry = { kind: "module", path: file, moduleCode: { file, compiled }, info };
  return { id, layout, files: { tree, place, prepared }, entry };
}

/** The sandbox in which a module is loaded to read its schemas. */
export function sandboxOf({ sandbox }: CodeCache, { files }: OpenVersion): Sandbox | undefined {
  return sandbox && withAccess(sandbox, "read", files?.prepared?.reads ?? []);
}
