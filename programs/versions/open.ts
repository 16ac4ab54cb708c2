// Makes a stored version into a program that this host can check and run.
import { existsSync, realpathSync } from "node:fs";
import { dirname, extname, join, relative } from "node:path";
import type { Settings } from "../../model/settings.js";
import type { ProgramInfo } from "../../model/stack.js";
import type { Layer } from "../files/layer.js";
import { asBytes, asText, readEntry } from "../files/listing.js";
import type { Installs } from "../packages/installs.js";
import { planForModule, planForProject } from "../packages/plan.js";
import { bundle, placeFiles, type Bundle } from "../registry/bundle.js";
import type { UsableEntry } from "../registry/index.js";
import { Mirror } from "../registry/mirror.js";
import { projectFileIn, readProject } from "../registry/project.js";
import { requireLinksInside } from "../sandbox/links.js";
import { readOnlyTest, withAccess, type Sandbox } from "../sandbox/sandbox.js";
import { hasPackagesOf } from "./catalogue.js";
import { findOnDisk } from "./local.js";
import type { FileReader } from "./reader.js";
import type { TreeEntry, VersionLayout } from "./tree.js";
import type { UnpackedTree } from "./unpack.js";

export interface OpenVersion {
  id: string;
  layout: VersionLayout;
  entry: UsableEntry;
  /** Absent for a program of this release's own catalogue, which needs no stored files. */
  files?: VersionFiles;
  /** For a module. */
  bundle?: Bundle;
}

export interface VersionFiles {
  tree: UnpackedTree;
  mirror: Mirror;
  /** The program's file or folder on this host's disk, for a program of the `programs` setting. */
  onDisk?: string;
  /** The install that a module's packages come from. */
  packages?: Layer;
}

export interface Host {
  settings: Settings;
  installs: Installs;
  reader: FileReader;
  sandbox?: Sandbox;
}

export interface StoredVersion {
  id: string;
  layout: VersionLayout;
  info: ProgramInfo;
}

/** The root of Stackyard's own compiled files, which a catalogue program's tree repeats. */
const ownRoot: string = join(import.meta.dirname, "..", "..");

/** A module's packages are installed now, since it cannot be compiled without them. A project's are not. */
export async function openVersion(host: Host, stored: StoredVersion, tree: UnpackedTree): Promise<OpenVersion> {
  const { id, info } = stored;
  let { layout } = stored;
  const path = tree.folder + asText(layout.entry);
  // The operator's own programs, and the catalogue's, are trusted with the host's files.
  const isOfSource = !layout.local && layout.kind !== "catalogue";
  const sandbox = isOfSource ? host.sandbox : undefined;
  if (sandbox) requireLinksInside(tree);
  if (layout.kind === "project") {
    const file = projectFileIn(path);
    if (!file) throw new Error("it has no Pulumi.yaml");
    const project = await readProject(path, file);
    layout = { ...layout, installs: planForProject(tree, layout.entry, project) };
    const files = await filesOf(host, layout, tree);
    return { id, layout, files, entry: { kind: "project", path: file, project, info } };
  }
  if (layout.kind === "module") layout = { ...layout, installs: planForModule(tree, layout.entry) };
  const files = await filesOf(host, layout, tree);

  const { mirror } = files;
  const own = files.packages ? [tree.folder, files.packages.folder] : [tree.folder];
  const reach = sandbox && withAccess(sandbox, "read", own);
  const mayRead = reach && readOnlyTest(reach);
  const installedIn = isOfSource ? own : undefined;
  const built = await bundle(path, { mirror, optionalSdks: layout.kind === "catalogue", mayRead, installedIn });
  const inPlace = await runsInPlace(host.reader, layout, files, built);
  const code = placeFiles(built, (file) => (inPlace ? mirror.outer(file) : file));
  const shownPath = mirror.outer(path);
  const source = { file: shownPath, code, version: id };
  const entry = { kind: "module", path: shownPath, source, digest: built.digest, files: built.files, info } as const;
  return { id, layout, files, bundle: built, entry };
}

async function filesOf({ settings, installs }: Host, layout: VersionLayout, tree: UnpackedTree): Promise<VersionFiles> {
  const path = tree.folder + asText(layout.entry);
  const onDisk = findOnDisk(layout, settings);
  if (onDisk) {
    const real = existsSync(onDisk) ? realpathSync(onDisk) : onDisk;
    return { tree, onDisk, mirror: new Mirror(tree.folder, path, real) };
  }
  if (layout.kind === "catalogue" && (await hasPackagesOf(tree.folder))) {
    return { tree, mirror: new Mirror(tree.folder, tree.folder, ownRoot) };
  }
  const [plan] = layout.kind === "project" ? [] : layout.installs;
  const packages = plan && (await installs.ensure(plan, tree));
  return { tree, packages, mirror: new Mirror(tree.folder, tree.folder, packages?.folder) };
}

/**
 * Whether a module can take its mirror for its own folder. One of the `programs` setting has always run there, and may
 * write there or have that path in its resources. It goes on doing so unless a file that it may read has changed.
 */
export async function runsInPlace(
  reader: FileReader,
  layout: VersionLayout,
  files: VersionFiles,
  built: Bundle,
): Promise<boolean> {
  if (layout.kind === "catalogue" || built.placed.length === 0) return true;
  if (!files.onDisk) return false;
  const { tree } = files;
  const folder = dirname(tree.folder + asText(layout.entry));
  const compiled = new Set(built.files);
  for (const entry of tree.entries.filter(({ kind }) => kind === "file")) {
    const file = tree.folder + asText(entry.path);
    if (compiled.has(file) || !mayRead(built.template, relative(folder, file))) continue;
    if (!(await isSameOnDisk(reader, files, entry))) return false;
  }
  return true;
}

/** A program that reads a file has in its code the file's name, its first folder, or a text that ends as its name does. */
function mayRead(code: string, path: string): boolean {
  const first = path.split("/").find((name) => name !== "..") ?? path;
  const ending = extname(first);
  return code.includes(first) || (ending !== "" && [`${ending}"`, `${ending}\``].some((end) => code.includes(end)));
}

/** Whether this host's own folder has a file of the version, with the same content. */
export async function isSameOnDisk(
  reader: FileReader,
  files: VersionFiles,
  { path, stamp }: TreeEntry,
): Promise<boolean> {
  const onDisk = readEntry("", outerPath(files, path));
  return onDisk?.kind === "file" && (await reader.hashOf("", onDisk)) === stamp;
}

/** The absolute path, as bytes, that an entry of the version has in its mirror. */
export function outerPath({ tree, mirror }: VersionFiles, path: string): string {
  return mirror.asBytes().outer(asBytes(tree.folder) + path);
}
