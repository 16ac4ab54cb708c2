// Writes a stored tree into this host's cache, once:
//
//   <dataDir>/cache/trees/<tree>/files/          its files
//   <dataDir>/cache/trees/<tree>/listing.json    its entries
import { attempt, minBy } from "es-toolkit";
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, linkSync, lstatSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { getBlobs } from "../../store/blobs.js";
import type { Store } from "../../store/store.js";
import type { Layer } from "../files/layer.js";
import { pathIn } from "../files/listing.js";
import { withLock } from "../files/lock.js";
import { removeFolder } from "../files/remove-folder.js";
import { blobsOf, inBatches, isStoredFile, loadTree, type TreeEntry } from "./tree.js";

const OWNER_MAY_READ = 0o400;

export interface UnpackedTree extends CachedFiles {
  id: string;
}

export interface CachedFiles extends Layer {
  /** The folder that holds both the files and their list. */
  home: string;
  entries: TreeEntry[];
}

/** A new commit has most files in common with one of the `known` trees. Those are linked, which is faster than writing. */
export async function unpackTree(
  store: Store,
  treesDir: string,
  id: string,
  known: UnpackedTree[],
): Promise<UnpackedTree> {
  const entries = await loadTree(store, id);
  const similar = minBy(known, (tree) => Math.abs(tree.entries.length - entries.length));
  const written = await writeOnce(join(treesDir, id), entries, async (files, folder) => {
    await writeBlobs(store, similar ? await linkSameFiles(similar, files, folder) : files, folder);
  });
  return { id, ...written };
}

/** Returns the files that are still to be written. The other tree may leave the cache at any moment. */
async function linkSameFiles(other: UnpackedTree, files: TreeEntry[], folder: string): Promise<TreeEntry[]> {
  const identity = ({ path, stamp, mode }: TreeEntry): string => `${path} ${stamp} ${mode}`;
  const available = new Set(other.entries.filter(isStoredFile).map(identity));
  const link = ({ path }: TreeEntry): void => linkSync(pathIn(other.folder, path), pathIn(folder, path));
  const rest: TreeEntry[] = [];
  for (const batch of inBatches(files)) {
    rest.push(...batch.filter((file) => !available.has(identity(file)) || attempt(() => link(file))[0] !== null));
    await letOthersRun();
  }
  return rest;
}

/**
 * Writes a tree into `home` unless it is there already. This creates the folders and links, and `writeFiles` the files.
 * The folder appears only once it is complete.
 */
export async function writeOnce<Item extends TreeEntry>(
  home: string,
  entries: Item[],
  writeFiles: (files: Item[], folder: string) => Promise<void>,
): Promise<CachedFiles> {
  const tree = { home, entries, folder: join(home, "files"), listing: join(home, "listing.json") };
  if (isWhole(tree)) return tree;

  await withLock(home, async () => {
    if (isWhole(tree)) return;
    const draft = `${home}.${randomUUID()}`;
    try {
      writeFoldersAndLinks(entries, join(draft, "files"));
      await writeFiles(entries.filter(isStoredFile), join(draft, "files"));
      writeFileSync(join(draft, "listing.json"), JSON.stringify(entries));
      // These keep compilers from taking settings from the folders above the data directory.
      for (const name of ["tsconfig.json", "package.json"]) writeFileSync(join(draft, name), "{}");
      await removeFolder(home);
      renameSync(draft, home);
    } finally {
      await removeFolder(draft);
    }
  });
  return tree;
}

/** After a power cut, files that were written just before it can be missing or empty. */
function isWhole({ folder, listing, entries }: CachedFiles): boolean {
  if (!existsSync(listing) || lstatSync(listing).size === 0) return false;
  const files = entries.filter(isStoredFile);
  return files.every(({ path, size }) => lstatSync(pathIn(folder, path), { throwIfNoEntry: false })?.size === size);
}

function writeFoldersAndLinks(entries: TreeEntry[], folder: string): void {
  mkdirSync(folder, { recursive: true });
  for (const { path, kind, target = "" } of entries) {
    if (kind === "folder") mkdirSync(pathIn(folder, path));
    if (kind === "link") symlinkSync(Buffer.from(target, "latin1"), pathIn(folder, path));
  }
}

async function writeBlobs(store: Store, entries: TreeEntry[], folder: string): Promise<void> {
  for (const files of inBatches(entries)) {
    const blobs = await getBlobs(store, blobsOf(files));
    for (const { path, stamp, mode } of files) {
      writeFileSync(pathIn(folder, path), blobs.get(stamp) ?? "");
      chmodSync(pathIn(folder, path), mode | OWNER_MAY_READ);
    }
  }
}
