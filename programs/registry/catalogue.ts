// The digests of catalogue programs.
//
// A stack stores the digest of the program that it last ran, and a drift repair stops if the digest is now another.
// A release that only rewords a program must therefore keep its digest. `released-digests.ts` records, for each
// program, which text is known to behave as the released one.
import { readFile } from "node:fs/promises";
import { basename, dirname, extname, join, resolve } from "node:path";
import { build } from "esbuild";
import { digestOf } from "./bundle.js";
import { releasedDigests } from "./released-digests.js";

/** The folders whose files count as a program's text. The rest of Stackyard changes for other reasons. */
const PROGRAM_FILE: RegExp = /^(catalogue|kubernetes)\//;

const digests: Map<string, Promise<string>> = new Map();

/** The digest of a catalogue program's code, without its plugins. `path` is its file in `catalogue/programs/`. */
export function catalogueCodeDigest(path: string): Promise<string> {
  let digest = digests.get(path);
  if (!digest) {
    digest = computeDigest(path);
    digests.set(path, digest);
    digest.catch(() => digests.delete(path));
  }
  return digest;
}

async function computeDigest(path: string): Promise<string> {
  const textHash = await catalogueTextHash(path);
  const released = releasedDigests[basename(path, extname(path))];
  // Text that nobody has vouched for counts as a new program.
  return released?.textHash === textHash ? released.digest : textHash;
}

/** Hashes a program's file and the catalogue's files that it imports. Where Stackyard is installed does not count. */
export async function catalogueTextHash(path: string): Promise<string> {
  const { root, files } = await catalogueImports(path);
  const ownFiles = files.filter((file) => PROGRAM_FILE.test(file));
  const texts = await Promise.all(ownFiles.map((file) => readFile(join(root, file), "utf8")));
  return digestOf(texts.map((text) => text.replaceAll("\r\n", "\n")));
}

export interface Imports {
  root: string;
  /** From `root`, in order, with the program's own file. */
  files: string[];
  packages: string[];
}

export async function catalogueImports(path: string): Promise<Imports> {
  const root = resolve(dirname(path), "..", "..");
  const { metafile } = await build({
    entryPoints: [path],
    absWorkingDir: root,
    bundle: true,
    packages: "external",
    format: "esm",
    platform: "node",
    metafile: true,
    write: false,
    logLevel: "silent",
  });
  const external = Object.values(metafile.inputs).flatMap(({ imports }) => imports.filter((found) => found.external));
  const packages = external.flatMap((found) => /^(@[^/]+\/)?[\w-][\w.-]*(?=\/|$)/.exec(found.path)?.[0] ?? []);
  return { root, files: Object.keys(metafile.inputs).sort(), packages: [...new Set(packages)] };
}
