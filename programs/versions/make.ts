// Makes versions: of a program of the catalogue or of the `programs` setting, and of the programs in a source's tree.
import ignore from "ignore";
import { realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { CodeSource } from "../../model/code-sources.js";
import { messageOf, StackyardError } from "../../model/errors.js";
import { excerpt } from "../../model/printable.js";
import type { ProgramInfo } from "../../model/stack.js";
import { putBlobs } from "../../store/blobs.js";
import { isOutage } from "../../store/connect.js";
import { findVersion } from "../../store/versions.js";
import { isWithin } from "../files/checkout.js";
import { asText, entryPath } from "../files/listing.js";
import { planForProject } from "../packages/plan.js";
import { brokenError, type UsableEntry } from "../registry/index.js";
import { Inspectors } from "../registry/inspectors.js";
import { projectFileIn, readProject } from "../registry/project.js";
import { bareInfo, candidatesIn, checkName, isModule } from "../registry/scan.js";
import { requireLinksInside } from "../sandbox/links.js";
import type { Library } from "./library.js";
import { listLocalFiles } from "./local.js";
import { openVersion, type StoredVersion } from "./open.js";
import { storeTree, versionId, type TreeEntry, type VersionLayout } from "./tree.js";
import type { UnpackedTree } from "./unpack.js";

const LONGEST_ERROR: number = 4000;

/** A version whose files are in the store. */
export interface NewVersion extends StoredVersion {
  tree: string;
}

/** `made` is absent if the store has the version already. */
export async function versionOfLocal(library: Library, entry: UsableEntry): Promise<{ id: string; made?: NewVersion }> {
  const { store, settings, registry, reader } = library;
  const { name } = entry.info;
  if (entry.kind === "catalogue") {
    const { id, layout, entries, contents } = await library.readCatalogue(entry);
    if (await findVersion(store.db, id)) return { id };
    await putBlobs(store, contents);
    return { id, made: { id, layout, info: entry.info, tree: await storeTree(store, entries) } };
  }

  const files = await listLocalFiles(entry, await registry.places(), settings);
  const entries = await reader.read(files.root, files.entries, files.onDisk);
  const id = versionId(name, files.layout, entries);
  if (await findVersion(store.db, id)) return { id };
  if (!(await reader.claim(entries))) return versionOfLocal(library, entry);

  // The folder may have changed since the registry read it, so the program is described from what was stored.
  const tree = await library.unpack(await storeTree(store, entries));
  try {
    const described = await describe(library, tree, { ...files.layout, id, name }, registry.inspector);
    if (described?.info.name !== name) throw new Error("it was changed while it was being read");
    return { id, made: { id, layout: described.layout, info: described.info, tree: tree.id } };
  } catch (error) {
    if (isOutage(error)) throw error;
    throw brokenError(name, `${entry.path}: ${messageOf(error)}`);
  }
}

interface Candidate extends Omit<VersionLayout, "installs"> {
  /** Tells it from other versions in the inspector. */
  id: string;
  /** A project's name. A module has its name in its code. */
  name: string;
}

interface Described {
  layout: VersionLayout;
  info: ProgramInfo;
  /** The paths of the files that a module imports, with its own. */
  imports: string[];
}

/** Undefined for a module that exports no program. */
async function describe(
  library: Library,
  tree: UnpackedTree,
  { id, name, ...given }: Candidate,
  inspector: Inspectors,
): Promise<Described | undefined> {
  const path = tree.folder + asText(given.entry);
  if (given.kind === "project") {
    const project = await readProject(path, projectFileIn(path) ?? join(path, "Pulumi.yaml"));
    checkName(name);
    const layout = { ...given, installs: planForProject(tree, given.entry, project) };
    return { layout, info: { ...bareInfo(name, "project"), description: project.description }, imports: [] };
  }

  const stored = { id, layout: { ...given, installs: [] }, info: bareInfo(name, "module") };
  const { entry, bundle, layout } = await openVersion(library, stored, tree);
  const info = entry.kind === "module" && (await inspector.ask<ProgramInfo | null>({ source: entry.source }));
  if (!info) return undefined;
  checkName(info.name);
  return { layout, info, imports: (bundle?.files ?? []).map((file) => entryPath(tree.folder, file)) };
}

export interface SourceScan {
  versions: NewVersion[];
  /** The programs that cannot be loaded. `entry` is the path of the file or folder, as in a layout. */
  broken: { entry: string; error: string }[];
}

/** Finds the programs in a source's tree. One that is broken does not keep the others from getting their versions. */
export async function scanTree(library: Library, source: CodeSource, treeId: string): Promise<SourceScan> {
  const tree = await library.unpack(treeId);
  if (library.sandbox) requireLinksInside(tree);
  const found: Described[] = [];
  const broken: SourceScan["broken"] = [];
  // A module that hangs must not hold up the checks of requests, so the scan has an inspector of its own.
  const inspector = new Inspectors(library.registry.inspector.sandbox);
  try {
    let installError: unknown;
    for (const candidate of candidatesOf(source, tree)) {
      try {
        // The modules of one folder share a lockfile.
        if (installError instanceof Error && candidate.kind === "module") throw installError;
        const described = await describe(library, tree, candidate, inspector);
        if (described) found.push(requireOwnName(described, found));
      } catch (error) {
        if (isOutage(error) || library.signal.aborted) throw error;
        if (error instanceof StackyardError && error.code === "install_failed") installError = error;
        const cause = excerpt(messageOf(error).replaceAll(`${tree.folder}/`, ""), LONGEST_ERROR);
        broken.push({ entry: candidate.entry, error: `${asText(candidate.entry.slice(1)) || "."}: ${cause}` });
      }
    }
  } finally {
    await inspector.reset();
  }

  const modules = [...found.map(({ layout }) => layout.entry), ...broken.map(({ entry }) => entry)].filter(isModule);
  const versions = found.map(({ layout, info, imports }) => {
    const id = versionId(info.name, layout, tree.entries, countsFor(imports, new Set(modules), source));
    return { id, layout, info, tree: tree.id };
  });
  return { versions, broken };
}

/** A folder that is itself a Pulumi project is one program. At the top of the source, it has the source's name. */
function candidatesOf(source: CodeSource, tree: UnpackedTree): Candidate[] {
  const folder = join(tree.folder, source.path).replace(/\/$/, "");
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new StackyardError("sync_failed", `It has no folder "${source.path}".`);
  }
  const ownProject = projectFileIn(folder);
  return (ownProject ? [ownProject] : candidatesIn(folder)).map((file) => {
    const kind = isModule(basename(file)) ? "module" : "project";
    const place = kind === "module" ? file : dirname(file);
    const real = statSync(place, { throwIfNoEntry: false }) && realpathSync(place);
    if (!real || !isWithin(real, tree.folder)) {
      throw new StackyardError("sync_failed", `${basename(place)} is a link that leads out of the source.`);
    }
    const name = place === tree.folder ? source.name : basename(place);
    return { id: tree.id, name, kind, entry: entryPath(tree.folder, real) };
  });
}

function requireOwnName(described: Described, others: Described[]): Described {
  const { name } = described.info;
  const twin = others.find(({ info }) => info.name === name);
  if (twin) throw new Error(`${asText(twin.layout.entry.slice(1))} is the program "${name}" too.`);
  return described;
}

/** Another program's module, and what the source ignores, make no new version unless this program imports them. */
function countsFor(imports: string[], modules: Set<string>, source: CodeSource): (entry: TreeEntry) => boolean {
  const imported = new Set(imports);
  const ignored = ignore({ allowRelativePaths: true }).add(source.ignore);
  return ({ path }) => imported.has(path) || (!modules.has(path) && !ignored.ignores(asText(path.slice(1))));
}
