// Joins a version's files with its Node packages, in a folder where its code can be compiled and loaded:
//
//   <dataDir>/cache/prepared/<key>/files/
//
// Each package there is a link to where it is installed, so the folder takes little time and room. A member of a
// workspace is a link to this version's own files.
import { existsSync, linkSync, readdirSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { isAbsolute, join, relative, resolve } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { readListing, type Layer } from "../files/layer.js";
import { asBytes, asText, entryPath, pathIn, stampOf, withoutStrays } from "../files/listing.js";
import { findInstalled, packagesAbovePlace, pathOnDisk, type Place } from "../packages/installed.js";
import { inBatches, sha256, type TreeEntry } from "./tree.js";
import { writeOnce, type CachedFiles, type UnpackedTree } from "./unpack.js";

export interface Packages {
  /** Changes whenever the packages do. */
  key: string;
  folders: PackageFolder[];
  /** The other files that their install has made, such as a build. */
  built: PreparedEntry[];
}

/** A `node_modules` on the disk. If two have the same `path`, the first one's packages take priority. */
interface PackageFolder {
  /** Where it belongs in the version, as an entry's path. */
  path: string;
  from: string;
  /** The place of the files for which it was installed. */
  place: Place;
}

interface PreparedEntry extends TreeEntry {
  /** The folder that has the file. */
  origin?: string;
}

export interface Prepared extends CachedFiles {
  packagesKey: string;
  /** Its own folder, and all that its links lead to. */
  reads: string[];
}

export function packagesOfInstalls(installs: Layer[]): Packages {
  const packages: Packages = { key: installs.map(({ folder }) => folder).join(), folders: [], built: [] };
  for (const install of installs) {
    const place = { folder: install.folder, at: "" };
    for (const entry of readListing(install).filter(({ path }) => !path.includes("/node_modules/"))) {
      const { path } = entry;
      if (path.endsWith("/node_modules")) packages.folders.push({ path, from: pathOnDisk(place, path), place });
      else packages.built.push({ ...entry, origin: install.folder });
    }
  }
  return packages;
}

/** The packages that a user has installed among the version's files, or in any folder above them. */
export function packagesOnDisk(tree: UnpackedTree, place: Place): Packages {
  const inside = findInstalled(tree, place).filter((path) => path.endsWith("/node_modules"));
  const above = packagesAbovePlace(place);
  const folders = [
    ...inside.map((path) => ({ path, from: pathOnDisk(place, path), place })),
    ...above.map((from) => ({ path: `${place.at}/node_modules`, from, place })),
  ].filter(({ from }) => existsSync(from));
  // A package manager replaces a package's whole folder, which changes the folder that holds it.
  const holders = folders.flatMap(({ from }) => [from, ...scopesIn(from)]);
  return { key: JSON.stringify(holders.map((path) => [path, stampOf(statSync(path))])), folders, built: [] };
}

/** Adds Stackyard's own packages, with the lowest priority. */
export function withStackyards(packages: Packages): Packages {
  const sdk = createRequire(import.meta.url).resolve("@pulumi/pulumi");
  const from = resolve(sdk, "..", "..", "..");
  const own = { path: "/node_modules", from, place: { folder: from, at: "/node_modules" } };
  return { ...packages, key: packages.key + from + stampOf(statSync(from)), folders: [...packages.folders, own] };
}

export async function prepare(preparedDir: string, tree: UnpackedTree, packages: Packages): Promise<Prepared> {
  const entries = new Map<string, PreparedEntry>(tree.entries.map((entry) => [entry.path, entry]));
  for (const entry of packages.built) entries.set(entry.path, entry);
  const own = new Set(entries.keys());
  const links = packages.folders.flatMap((folder) => linksTo(folder, own));
  for (const entry of links) if (!entries.has(entry.path)) entries.set(entry.path, entry);

  const home = join(preparedDir, sha256(tree.id + packages.key));
  const written = await writeOnce(home, withoutStrays([...entries.values()]), async (files, folder) => {
    // Handing each link to another thread would take longer than making it.
    for (const batch of inBatches(files)) {
      for (const { path, origin = tree.folder } of batch) linkSync(pathIn(origin, path), pathIn(folder, path));
      await letOthersRun();
    }
  });

  const installed = packages.folders.map(({ from }) => from);
  const targets = links.flatMap(({ target = "" }) => (isAbsolute(target) ? asText(target) : []));
  const elsewhere = targets.filter((target) => !installed.some((folder) => target.startsWith(`${folder}/`)));
  return { ...written, packagesKey: packages.key, reads: [home, ...installed, ...elsewhere] };
}

function scopesIn(folder: string): string[] {
  const scopes = readdirSync(folder).filter((name) => name.startsWith("@"));
  return scopes.map((name) => join(folder, name));
}

function linksTo({ path, from, place }: PackageFolder, own: ReadonlySet<string>): TreeEntry[] {
  const common = { size: 0, mode: 0o755, mtimeMs: 0 };
  const inner = readdirSync(from, { withFileTypes: true }).flatMap((item): TreeEntry[] => {
    const child = { path: `${path}/${asBytes(item.name)}`, from: join(from, item.name), place };
    // Each program in `.bin` gets its own link, so that a hook finds a workspace's tool among this version's files.
    if ((item.name.startsWith("@") || item.name === ".bin") && item.isDirectory()) return linksTo(child, own);
    if (item.isSymbolicLink() && !existsSync(child.from)) return [];
    const real = item.isSymbolicLink() ? realpathSync(child.from) : child.from;
    const member = place.at + entryPath(place.folder, real);
    const target = own.has(member) || member === "" ? relative(path, member || "/") : asBytes(real);
    return [{ ...common, path: child.path, kind: "link", stamp: target, target }];
  });
  return [{ ...common, path, kind: "folder", stamp: "folder" }, ...inner];
}
