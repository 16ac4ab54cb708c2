// A copy of a checkout that is used by one run after another. Its manifest holds the state of each file and of its
// original, so a run pays only for what has changed on either side.
import {
  chmodSync,
  constants,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
  type Stats,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { hasCode, parentOf, pathIn, type Entry } from "../../programs/files/listing.js";
import { stampOf } from "../../programs/files/stamp.js";
import type { Original } from "./originals.js";

/** By path: the stamps of the original and of its copy. */
type Manifest = Map<string, [original: string, copy: string]>;

export const COPY: string = "checkout";
export const MANIFEST: string = "manifest.json";

/** Stands in for the stamps of a folder, which change with what it holds. */
const FOLDER: string = "folder";
const folderStamp = ({ ino }: Stats): string => `${FOLDER} ${ino}`;
const PERMISSIONS: number = 0o777;
const OWNER_MAY_DO_ALL: number = 0o700;
const ENTRIES_BETWEEN_PAUSES: number = 500;

/**
 * Makes `<holder>/checkout` hold these entries, and nothing else. `touched` are the only folders in which anything has
 * changed, if that is known, with those above them.
 */
export async function updateCopy(
  entries: Original[],
  holder: string,
  signal?: AbortSignal,
  touched?: ReadonlySet<string>,
): Promise<void> {
  const copy = join(holder, COPY);
  const recorded = readManifest(holder);
  const stillValid: Manifest = new Map();
  for (const entry of entries) {
    const stamps = recorded.get(entry.path);
    if (stamps?.[0] === (entry.kind === "folder" ? FOLDER : entry.stamp)) stillValid.set(entry.path, stamps);
  }
  mkdirSync(copy, { recursive: true });
  const manifest = await keepOnly(stillValid, copy, stillValid.size === recorded.size ? touched : undefined);
  const missing = entries.filter(({ path }) => !manifest.has(path));
  try {
    for (const [index, entry] of missing.entries()) {
      if (index % ENTRIES_BETWEEN_PAUSES === 0) await letOthersRun();
      signal?.throwIfAborted();
      await copyEntry(entry, copy, manifest);
    }
  } finally {
    // Also after a cancel, so that the next run goes on from here.
    if (missing.length > 0) writeFileSync(join(holder, MANIFEST), JSON.stringify([...manifest]));
  }
  const made = new Set(missing.map(({ path }) => path));
  await matchFolders(touched ? entries.filter(({ path }) => touched.has(path) || made.has(path)) : entries, copy);
}

/** Removes from `<holder>/checkout` all that a run has written or changed. */
export async function cleanCopy(holder: string): Promise<void> {
  await keepOnly(readManifest(holder), join(holder, COPY));
}

function readManifest(holder: string): Manifest {
  try {
    return new Map(JSON.parse(readFileSync(join(holder, MANIFEST), "utf8")) as Manifest);
  } catch {
    // Without a manifest, everything is copied anew.
    return new Map();
  }
}

/** Removes whatever is not as the manifest says, and returns the manifest of the rest. */
async function keepOnly(manifest: Manifest, copy: string, touched?: ReadonlySet<string>): Promise<Manifest> {
  const kept: Manifest = new Map();
  const unvisited = new Set<string>();

  async function visit(folder: string): Promise<void> {
    await letOthersRun();
    for (const name of readdirSync(pathIn(copy, folder), "latin1")) {
      const path = `${folder}/${name}`;
      const place = pathIn(copy, path);
      const state = lstatSync(place);
      const stamps = manifest.get(path);
      const isFolder = state.isDirectory();
      const isSame = stamps?.[1] === (isFolder ? folderStamp(state) : stampOf(state));
      if (isFolder && isSame && touched && !touched.has(path)) unvisited.add(path);
      else if (isFolder) {
        if ((state.mode & OWNER_MAY_DO_ALL) !== OWNER_MAY_DO_ALL) chmodSync(place, OWNER_MAY_DO_ALL);
        await visit(path);
      }
      if (isSame) kept.set(path, stamps);
      else rmSync(place, { recursive: true, force: true });
    }
  }

  await visit("");
  // Each folder comes before what it holds.
  const whole: Manifest = new Map();
  for (const [path, stamps] of manifest) {
    const parent = parentOf(path);
    if (unvisited.has(parent)) unvisited.add(path);
    if ((parent === "" || whole.has(parent)) && (kept.has(path) || unvisited.has(parent))) whole.set(path, stamps);
  }
  return whole;
}

async function copyEntry(entry: Original, copy: string, manifest: Manifest): Promise<void> {
  const from = Buffer.from(entry.from, "latin1");
  const to = pathIn(copy, entry.path);
  if (entry.kind === "folder") {
    mkdirSync(to);
    manifest.set(entry.path, [FOLDER, folderStamp(lstatSync(to))]);
    return;
  }
  // What the worker may not read is unreadable in the copy too. An archive of it then fails, and is not just smaller.
  if (entry.kind === "unreadable") {
    mkdirSync(to, { mode: 0 });
    return;
  }
  try {
    if (entry.kind === "link") {
      symlinkSync(Buffer.from(entry.target ?? "", "latin1"), to);
    } else {
      // Where the file system can share the data between the two, this costs no space.
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      chmodSync(to, entry.mode & PERMISSIONS);
      utimesSync(to, entry.mtimeMs / 1000, entry.mtimeMs / 1000);
    }
    manifest.set(entry.path, [entry.stamp, stampOf(lstatSync(to))]);
  } catch (error) {
    if (hasCode(error, "EACCES")) writeFileSync(to, "", { mode: 0 });
    // A user may delete a file of the checkout at any moment. A version's file is never missing from a run.
    else if (entry.isVersioned || !hasCode(error, "ENOENT")) throw error;
  }
}

/** Archives record the modes and times of folders too. The owner keeps full rights, which the next update needs. */
async function matchFolders(entries: Entry[], copy: string): Promise<void> {
  const folders = entries.filter(({ kind }) => kind === "folder");
  for (const [index, { path, mode, mtimeMs }] of folders.entries()) {
    if (index % ENTRIES_BETWEEN_PAUSES === 0) await letOthersRun();
    const place = pathIn(copy, path);
    const state = lstatSync(place);
    const wanted = (mode & PERMISSIONS) | OWNER_MAY_DO_ALL;
    if ((state.mode & PERMISSIONS) !== wanted) chmodSync(place, wanted);
    if (Math.abs(state.mtimeMs - mtimeMs) >= 1) utimesSync(place, mtimeMs / 1000, mtimeMs / 1000);
  }
}
