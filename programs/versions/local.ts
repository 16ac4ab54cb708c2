// The versions of a program of the `programs` setting.
//
// Such a program has always run amid the worker's own files, with the packages that the operator installed there. Its
// version therefore holds the code, and a run lays that over the folder as it is now. The version covers the programs
// folder without the other programs. For a module it adds the imported files, and for a project its git repository.
import { sortBy } from "es-toolkit";
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, posix, resolve } from "node:path";
import type { Settings } from "../../model/settings.js";
import { checkoutOf, checkoutOptionsOf, excludedIn, isWithin, knownCheckoutOf } from "../files/checkout.js";
import {
  entryPath,
  isAtOrBelow,
  listCheckout,
  parentOf,
  pathIn,
  readEntry,
  withoutStrays,
  type Entry,
} from "../files/listing.js";
import { nodeLockfiles, pythonLockfiles } from "../packages/managers.js";
import type { UsableEntry } from "../registry/index.js";
import type { VersionLayout } from "./tree.js";

type LocalLayout = NonNullable<VersionLayout["local"]>;

/** Installed packages, history and caches. */
const neverVersioned: ReadonlySet<string> = new Set([".git", "node_modules", "__pycache__"]);

/** In the folders above a program, these say how it is compiled and which packages it has. */
const packageFiles: string[] = [
  ...[...nodeLockfiles, ...pythonLockfiles].map(({ name }) => name),
  "package.json",
  "tsconfig.json",
  "pyproject.toml",
];

export interface LocalFiles {
  root: string;
  entries: Entry[];
  /** The paths of the files that are too large to store. */
  onDisk: Set<string>;
  layout: Omit<VersionLayout, "installs">;
}

/** `others` are the files and folders of the other programs. */
export async function listLocalFiles(program: UsableEntry, others: string[], settings: Settings): Promise<LocalFiles> {
  const options = checkoutOptionsOf(settings);
  const given = program.kind === "project" ? program.project.folder : program.path;
  const own = realpathSync(given);
  const programsFolder = realpathSync(dirname(given));
  const anchor = program.kind === "project" ? own : dirname(own);
  let root = checkoutOf(program.kind === "project" ? given : own, options).folder;

  let covers: string[];
  if (program.kind === "project") {
    const around = knownCheckoutOf(given, options) ?? programsFolder;
    const stackFiles = resolve(own, program.project.configDir);
    covers = [own, around, stackFiles].filter((path) => isWithin(path, root));
  } else {
    const imported = program.kind === "module" ? program.files.filter((file) => !file.includes("/node_modules/")) : [];
    // A module that lies directly in a folder such as `/tmp` has only itself for a checkout.
    covers = root === own ? imported : [anchor, ...imported];
    while (root === own || !covers.every((path) => isWithin(path, root))) root = dirname(root);
  }

  for (let folder = anchor; folder !== root;) {
    folder = dirname(folder);
    covers.push(...packageFiles.map((name) => join(folder, name)));
  }

  const otherPrograms = others.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  const local: LocalLayout = {
    name: basename(given),
    covers: covers.map((path) => entryPath(root, path)),
    leavesOut: [
      ...otherPrograms.filter((path) => !isWithin(own, path)).map((path) => entryPath(root, path)),
      ...excludedIn(root, anchor, options).map((path) => entryPath(root, join(root, path))),
    ],
  };
  const entries = await listCovered(root, local);
  const onDisk = tooLargeToStore(entries, settings.versions.maxMiB);
  return { root, entries, onDisk, layout: { kind: program.kind, entry: entryPath(root, own), local } };
}

/** Lists what a version covers, with the folders that lead to it and whatever its links lead to within the root. */
export async function listCovered(root: string, { covers, leavesOut }: LocalLayout): Promise<Entry[]> {
  const found = new Map<string, Entry>();
  const listed = new Set<string>();
  const left = new Set(leavesOut);
  const skip = (entry: Entry): boolean => left.has(entry.path) || listed.has(entry.path) || isInstalled(root, entry);
  const waiting = covers.toSorted();

  for (const path of waiting) {
    if (listed.has(path)) continue;
    const top = readEntry(root, path);
    if (!top) continue;
    const below =
      top.kind === "folder" ? await listCheckout({ folder: root, excluded: [] }, { below: path, skip }) : [];
    for (const entry of [top, ...below]) {
      found.set(entry.path, entry);
      listed.add(entry.path);
      const target = targetInRoot(entry);
      const isWanted = target !== undefined && !target.split("/").some((name) => neverVersioned.has(name));
      if (isWanted && !leavesOut.some((folder) => isAtOrBelow(target, folder))) waiting.push(target);
    }
    for (let above = parentOf(path); above !== "" && !found.has(above); above = parentOf(above)) {
      const folder = readEntry(root, above);
      if (folder) found.set(above, folder);
    }
  }
  found.delete("");
  return withoutStrays(sortBy([...found.values()], ["path"]));
}

function targetInRoot({ path, target }: Entry): string | undefined {
  if (target === undefined || isAbsolute(target)) return undefined;
  return posix.resolve("/", `.${parentOf(path)}`, target).replace(/\/$/, "");
}

function isInstalled(root: string, entry: Entry): boolean {
  return neverVersioned.has(basename(entry.path)) || isVirtualEnvironment(root, entry);
}

export function isVirtualEnvironment(root: string, { path, kind }: Entry): boolean {
  return kind !== "file" && existsSync(pathIn(root, `${path}/pyvenv.cfg`));
}

/** The `programs` setting has never refused a folder for its size, so beyond the limit the largest files stay on disk. */
function tooLargeToStore(entries: Entry[], maxMiB: number): Set<string> {
  const onDisk = new Set<string>();
  let room = maxMiB * 1024 * 1024;
  for (const { path, size } of sortBy(entries, ["size", "path"])) {
    room -= size;
    if (room < 0) onDisk.add(path);
  }
  return onDisk;
}

/**
 * Where the file or folder of a version's program is on this host. Undefined if the host has no such place. A module that
 * has been deleted still has the packages and the neighbours of a programs folder.
 */
export function findOnDisk({ kind, local }: VersionLayout, { programs }: Settings): string | undefined {
  if (!local) return undefined;
  const folders = programs.filter((folder) => existsSync(folder));
  const places = folders.map((folder) => join(realpathSync(folder), local.name));
  return places.find((place) => existsSync(place)) ?? (kind === "module" ? places[0] : undefined);
}
