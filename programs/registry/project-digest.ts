// A project's digest. Stacks store it, so an unchanged project must have the same one in every release.
import { createHash } from "node:crypto";
import { createReadStream, readdirSync, statSync, type Stats } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { stampOf } from "../files/stamp.js";
import { digestOf } from "./bundle.js";
import type { Project } from "./project.js";

interface FileHash {
  /** The file's state when it was read. */
  stamp: string;
  hash: string;
}

/** Installed packages and caches, which are no part of the program's own code. */
const notSource: ReadonlySet<string> = new Set([
  ".git",
  "node_modules",
  "venv",
  ".venv",
  "__pycache__",
  ".pulumi",
  "obj",
]);

/** By project folder, then by path. With it, a large project is read once and not for every deployment. */
const knownHashes: Map<string, Map<string, FileHash>> = new Map();
const MOST_FOLDERS: number = 100;

/** Covers the project's files and this stack's own file, so that adding a tenant changes no other's digest. */
export async function projectDigest({ folder, extension }: Project, stack: string): Promise<string> {
  const stackFile = extension === ".json" ? /^Pulumi\.(.+)\.json$/ : /^Pulumi\.(.+)\.ya?ml$/;
  const known = knownHashes.get(folder);
  const hashes = new Map<string, FileHash>();

  async function visit(relative: string): Promise<void> {
    await letOthersRun();
    for (const entry of readdirSync(join(folder, relative), { withFileTypes: true })) {
      const itsStack = stackFile.exec(entry.name)?.[1] ?? stack;
      if (notSource.has(entry.name) || itsStack !== stack) continue;
      const path = join(relative, entry.name);
      if (entry.isDirectory()) {
        await visit(path);
        continue;
      }
      const found = await hashFile(join(folder, path), known?.get(path));
      if (found) hashes.set(path, found);
    }
  }

  await visit(".");
  // Each version of a project has a folder of its own.
  if (knownHashes.size >= MOST_FOLDERS) knownHashes.clear();
  knownHashes.set(folder, hashes);
  return digestOf([...hashes].map(([path, { hash }]) => `${path} ${hash}`).sort());
}

/** Undefined for anything but a file or a link to one. */
async function hashFile(path: string, known: FileHash | undefined): Promise<FileHash | undefined> {
  let state: Stats;
  try {
    state = statSync(path);
  } catch {
    return undefined;
  }
  if (!state.isFile()) return undefined;
  const stamp = stampOf(state);
  if (known?.stamp === stamp) return known;
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return { stamp, hash: hash.digest("hex") };
}
