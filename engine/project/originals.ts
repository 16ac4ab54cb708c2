// Says where each file of a run's copy comes from: a version, an install of its packages, or the user's own checkout.
import { posix } from "node:path";
import type { Checkout } from "../../programs/files/checkout.js";
import { readListing, type Layer } from "../../programs/files/layer.js";
import { asBytes, isAtOrBelow, listCheckout, withoutStrays, type Entry } from "../../programs/files/listing.js";
import type { TreeEntry } from "../../programs/versions/tree.js";

/** What a run's copy is made of. Each part is laid over the one before it. */
export interface CopyPlan {
  /** Runs with the same name take each other's spare copies. */
  spareName: string;
  /** The worker's own folder, without the entries in `hidden`. Only a program of the `programs` setting has one. */
  checkout?: Checkout & { hidden: string[] };
  /** The program's file or folder is at `from` in the version, and at `to` in the copy. Both are paths of entries. */
  version?: Layer & { from: string; to: string };
  installs: Layer[];
}

export interface Original extends Entry {
  /** The absolute path of the file to copy, as bytes. */
  from: string;
  isVersioned?: true;
}

/** Every folder comes before what it holds. */
export async function listOriginals(plan: CopyPlan, signal?: AbortSignal): Promise<Original[]> {
  const { checkout, version, installs } = plan;
  const originals = new Map<string, Original>();
  if (checkout) {
    const hidden = new Set(checkout.hidden);
    const root = asBytes(checkout.folder);
    const entries = await listCheckout(checkout, { signal, skip: ({ path }) => hidden.has(path) });
    for (const entry of entries) originals.set(entry.path, { ...entry, from: root + entry.path });
  }
  if (version) {
    const root = asBytes(version.folder);
    const stored = (readListing(version) as TreeEntry[]).filter(({ onDisk }) => !onDisk);
    for (const entry of stored) {
      const path = movedPath(entry.path, version.from, version.to);
      // The version's stamp is only of the content, and the copy gets the mode and the time too.
      const stamp = `${entry.stamp} ${entry.mode} ${entry.mtimeMs}`;
      if (path) originals.set(path, { ...entry, path, stamp, from: root + entry.path, isVersioned: true });
    }
  }
  for (const install of installs) {
    const root = asBytes(install.folder);
    for (const entry of readListing(install)) {
      originals.set(entry.path, { ...entry, from: root + entry.path, isVersioned: true });
    }
  }
  return withoutStrays([...originals.values()]);
}

/** The path that lies to `to` as `path` does to `from`. Undefined if that is above the top folder. */
export function movedPath(path: string, from: string, to: string): string | undefined {
  if (from === to) return path;
  const moved = posix.join(`.${to}`, posix.relative(from || "/", path || "/"));
  if (moved === ".") return "";
  return isAtOrBelow(moved, "..") ? undefined : `/${moved}`;
}
