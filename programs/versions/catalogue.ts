// The version of a catalogue program: the files of Stackyard that it imports, and a `package.json` with the exact
// versions of the packages that those import. With it, a stack can go on with the code of an earlier release.
import { sortBy } from "es-toolkit";
import { build } from "esbuild";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { VersionLayout } from "../../model/versions/layout.js";
import type { ProgramEntry } from "../entry.js";
import { entryPath, parentOf } from "../files/listing.js";
import { installedPackage } from "../loader/describe.js";
import { isHostPackage } from "../loader/require-hook.js";
import { packageNameOf } from "../packages/manifest.js";
import { planForCatalogue } from "../packages/plan.js";
import { sha256, versionId, type TreeEntry } from "./tree.js";

export interface CatalogueFiles {
  id: string;
  entries: TreeEntry[];
  contents: Map<string, Buffer>;
  layout: VersionLayout;
}

export async function readCatalogueFiles({ path, info }: ProgramEntry): Promise<CatalogueFiles> {
  const root = resolve(dirname(path), "..", "..");
  const { files, packages } = await catalogueImports(path, root);
  const byPath = new Map<string, Buffer>();
  for (const file of files) byPath.set(`/${file}`, await readFile(join(root, file)));
  const manifest = { private: true, type: "module", dependencies: installedVersionsOf(packages) };
  byPath.set("/package.json", Buffer.from(JSON.stringify(manifest)));

  const entries = new Map<string, TreeEntry>();
  const contents = new Map<string, Buffer>();
  for (const [file, bytes] of byPath) {
    const stamp = sha256(bytes);
    contents.set(stamp, bytes);
    entries.set(file, { path: file, kind: "file", stamp, size: bytes.length, mode: 0o644, mtimeMs: 0 });
    for (let above = parentOf(file); above !== ""; above = parentOf(above)) {
      entries.set(above, { path: above, kind: "folder", stamp: "folder", size: 0, mode: 0o755, mtimeMs: 0 });
    }
  }
  const tree = sortBy([...entries.values()], ["path"]);
  const layout: VersionLayout = { kind: "catalogue", entry: entryPath(root, path), installs: [planForCatalogue(tree)] };
  return { id: versionId(info.name, layout, tree), entries: tree, contents, layout };
}

/** `files` are paths from `root`, in order, with the program's own file. */
async function catalogueImports(path: string, root: string): Promise<{ files: string[]; packages: string[] }> {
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
  const packages = external.flatMap((found) => packageNameOf(found.path) ?? []);
  return { files: Object.keys(metafile.inputs).sort(), packages: [...new Set(packages)] };
}

/** Versions by package name. It leaves out optional packages that are missing, and those that the host supplies. */
function installedVersionsOf(packages: string[]): Record<string, string> {
  const versions: Record<string, string> = {};
  for (const name of packages.toSorted()) {
    const installed = isHostPackage(name) ? undefined : installedPackage(name, import.meta.filename);
    if (installed) versions[name] = installed.version;
  }
  return versions;
}

/** Whether this installation of Stackyard has exactly the package versions that an unpacked version names. */
export async function hasPackagesOf(folder: string): Promise<boolean> {
  const manifest = JSON.parse(await readFile(join(folder, "package.json"), "utf8")) as { dependencies: object };
  const wanted = Object.entries(manifest.dependencies);
  return wanted.every(([name, version]) => installedPackage(name, import.meta.filename)?.version === version);
}
