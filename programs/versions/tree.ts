// A tree lists the files of a version. It is stored as a blob, and so is each file's content.
import { hash } from "node:crypto";
import type { VersionLayout } from "../../model/versions/layout.js";
import { VERSION_PREFIX } from "../../model/versions/versions.js";
import { getBlobs, putBlobs } from "../../store/blobs.js";
import type { Store } from "../../store/store.js";
import { parentOf, type Entry } from "../files/listing.js";

const ID_LENGTH = 16;

/** The `stamp` of a file is the SHA-256 of its content. Trees are stored, so these fields must not change. */
export interface TreeEntry extends Entry {
  /** The store does not have this file, so it must still be the same on the worker's disk. */
  onDisk?: true;
}

export function sha256(bytes: Uint8Array | string): string {
  return hash("sha256", bytes);
}

/** The parts of the entries that identify their content. Times are left out. */
export function contentOf(entries: TreeEntry[]): unknown[] {
  return entries.map(({ path, kind, stamp, mode }) => [path, kind, stamp, mode]);
}

/** `counts` selects the entries that the ID depends on. IDs are stored, so this calculation must not change. */
export function versionId(
  program: string,
  { kind, entry, local }: Omit<VersionLayout, "installs">,
  entries: TreeEntry[],
  counts: (entry: TreeEntry) => boolean = () => true,
): string {
  // Only empty folders are counted. The others are implied by their contents.
  const parents = new Set(entries.map(({ path }) => parentOf(path)));
  const counted = entries.filter((item) => !parents.has(item.path) && counts(item));
  const facts = [program, kind, entry, local?.name, contentOf(counted)];
  return VERSION_PREFIX + sha256(JSON.stringify(facts)).slice(0, ID_LENGTH);
}

/** Returns the tree's ID. */
export async function storeTree(store: Store, entries: TreeEntry[]): Promise<string> {
  const bytes = Buffer.from(JSON.stringify(entries));
  const id = sha256(bytes);
  await putBlobs(store, new Map([[id, bytes]]));
  return id;
}

export async function loadTree(store: Store, id: string): Promise<TreeEntry[]> {
  const blobs = await getBlobs(store, [id]);
  return JSON.parse(String(blobs.get(id))) as TreeEntry[];
}

export const isStoredFile = ({ kind, onDisk }: TreeEntry): boolean => kind === "file" && !onDisk;

/** The hashes of the blobs that a tree needs. */
export function blobsOf(entries: TreeEntry[]): string[] {
  return entries.filter(isStoredFile).map(({ stamp }) => stamp);
}

const BATCH_FILES = 200;
const BATCH_BYTES = 4 * 1024 * 1024;

/** Groups files so that each group can be held in memory and sent in one statement. A large file is a group alone. */
export function inBatches<File extends Entry>(files: File[]): File[][] {
  const batches: File[][] = [];
  let bytes = 0;
  for (const file of files) {
    const last = batches.at(-1);
    bytes += file.size;
    if (last && last.length < BATCH_FILES && bytes <= BATCH_BYTES) {
      last.push(file);
      continue;
    }
    batches.push([file]);
    bytes = file.size;
  }
  return batches;
}
