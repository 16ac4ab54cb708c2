// Writes a stored tree into this host's cache, once:
//
//   <dataDir>/cache/trees/<tree>/files/          its files
//   <dataDir>/cache/trees/<tree>/listing.json    its entries
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, lstatSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getBlobs } from "../../store/blobs.js";
import type { Store } from "../../store/store.js";
import type { Layer } from "../files/layer.js";
import { pathIn } from "../files/listing.js";
import { withLock } from "../files/lock.js";
import { removeFolder } from "../files/remove-folder.js";
import { blobsOf, inBatches, loadTree, type TreeEntry } from "./tree.js";

const OWNER_MAY_READ: number = 0o400;

export interface UnpackedTree extends CachedFiles {
  id: string;
}

export interface CachedFiles extends Layer {
  /** The folder that holds both the files and their list. */
  home: string;
  entries: TreeEntry[];
}

export async function unpackTree(store: Store, treesDir: string, id: string): Promise<UnpackedTree> {
  const entries = await loadTree(store, id);
  return { id, ...(await writeOnce(join(treesDir, id), entries, (files, folder) => writeBlobs(store, files, folder))) };
}

/** Makes the folders and links itself, and leaves the files to `writeFiles`. Nobody sees the folder until it is whole. */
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

const isStoredFile = ({ kind, onDisk }: TreeEntry): boolean => kind === "file" && !onDisk;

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
