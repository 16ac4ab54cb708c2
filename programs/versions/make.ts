// Makes versions: of a program of the catalogue, and of the programs in a source's tree.
import { partition } from "es-toolkit";
import ignore from "ignore";
import { realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { messageOf, StackyardError } from "../../model/errors.js";
import { isOutage } from "../../model/outage.js";
import type { CodeSource } from "../../model/sources/source.js";
import type { ProgramInfo } from "../../model/stacks/stack.js";
import { excerpt } from "../../model/text/printable.js";
import { parseDeclarations } from "../../model/versions/declarations.js";
import type { VersionLayout } from "../../model/versions/layout.js";
import { putBlobs } from "../../store/blobs.js";
import { bareInfo, candidatesIn, checkName, isModule, type ProgramEntry } from "../entry.js";
import { asBytes, asText, entryPath } from "../files/listing.js";
import { isWithin } from "../files/paths.js";
import { Inspector } from "../loader/inspector.js";
import { projectFileIn } from "../project.js";
import { requireLinksInside } from "../sandbox/links.js";
import type { CodeCache } from "./code-cache.js";
import { withoutCachePaths } from "./host-cache.js";
import { openVersion, sandboxOf, type OpenVersion, type StoredVersion } from "./open.js";
import { mayBeScript, scriptsOf } from "./scripts.js";
import { storeTree, versionId, type TreeEntry } from "./tree.js";
import type { UnpackedTree } from "./unpack.js";

const LONGEST_ERROR = 4000;

/** A version whose files are in the store. */
export interface NewVersion extends StoredVersion {
  tree: string;
}

/** A file or folder of a tree that may be a program. */
export interface Candidate extends Omit<VersionLayout, "installs"> {
  /** A project's name. A module has its name in its code, so this is only that of its file. */
  name: string;
}

export interface SourceScan {
  versions: NewVersion[];
  /** The programs that cannot be loaded. `entry` is the path of the file or folder, as in a layout. */
  broken: { name: string; entry: string; error: string }[];
}

interface Described {
  layout: VersionLayout;
  info: ProgramInfo;
  /** The paths of the files that a module imports, with its own. */
  imports: string[];
}

export async function storeCatalogueVersion(codeCache: CodeCache, entry: ProgramEntry): Promise<NewVersion> {
  const { id, layout, entries, contents } = await codeCache.readCatalogue(entry);
  await putBlobs(codeCache.store, contents);
  return { id, layout, info: entry.info, tree: await storeTree(codeCache.store, entries) };
}

/** Finds the programs in a source's tree. */
export async function scanTree(codeCache: CodeCache, source: CodeSource, treeId: string): Promise<SourceScan> {
  const tree = await codeCache.unpack(treeId);
  if (codeCache.sandbox) requireLinksInside(tree);
  return withoutTwins(await scanCandidates(codeCache, tree, candidatesOf(source, tree), source.ignore));
}

/** A program that is broken does not keep the others from getting their versions. */
export async function scanCandidates(
  codeCache: CodeCache,
  tree: UnpackedTree,
  candidates: Candidate[],
  ignored: string[],
): Promise<SourceScan> {
  const found: Described[] = [];
  const broken: SourceScan["broken"] = [];
  // What may be a script comes last. By then the programs have said which files their commands name.
  const [doubtful, likely] = partition(candidates, (candidate) => mayBeScript(tree, candidate));
  const isScript = (candidate: Candidate): boolean =>
    doubtful.includes(candidate) && found.some((program) => scriptsOf(program).includes(candidate.entry));
  // The modules of one folder have the same files and packages. They are given no secrets here, so they share a process.
  let inspector: Inspector | undefined;
  const inspectorFor = (version: OpenVersion): Inspector =>
    (inspector ??= new Inspector(codeCache.signal, sandboxOf(codeCache, version)));
  try {
    let installError: unknown;
    for (const candidate of [...likely, ...doubtful]) {
      if (isScript(candidate)) continue;
      try {
        if (installError instanceof Error && candidate.kind === "module") throw installError;
        const described = await describe(codeCache, tree, candidate, inspectorFor);
        if (described) found.push(described);
      } catch (error) {
        if (isOutage(error) || codeCache.signal.aborted) throw error;
        if (error instanceof StackyardError && error.code === "install_failed") installError = error;
        broken.push(brokenAt(candidate, excerpt(withoutCachePaths(messageOf(error)), LONGEST_ERROR)));
      }
    }
  } finally {
    await inspector?.reset();
  }

  const modules = [...found.map(({ layout }) => layout.entry), ...broken.map(({ entry }) => entry)].filter(isModule);
  const versions = found.map(({ layout, info, imports }) => {
    const needed = [...imports, ...scriptsOf({ layout, info })];
    const id = versionId(info.name, layout, tree.entries, countsFor(needed, new Set(modules), ignored));
    return { id, layout, info, tree: tree.id };
  });
  return { versions, broken };
}

/** Marks programs that share a name as broken, since a stack could otherwise get the wrong one's code. */
export function withoutTwins(scan: SourceScan): SourceScan {
  const versions: NewVersion[] = [];
  const broken = [...scan.broken];
  for (const version of scan.versions) {
    const { name } = version.info;
    const twin = scan.versions.find((other) => other !== version && other.info.name === name);
    if (!twin) versions.push(version);
    else broken.push(brokenAt({ ...version.layout, name }, `${shownPath(twin.layout)} is the program "${name}" too.`));
  }
  return { versions, broken };
}

export function brokenAt(candidate: Candidate, cause: string): SourceScan["broken"][number] {
  return { name: candidate.name, entry: candidate.entry, error: `${shownPath(candidate)}: ${cause}` };
}

const shownPath = ({ entry }: { entry: string }): string => asText(entry.slice(1)) || ".";

/** Undefined for a module that exports no program. */
async function describe(
  codeCache: CodeCache,
  tree: UnpackedTree,
  { name, ...given }: Candidate,
  inspectorFor: (version: OpenVersion) => Inspector,
): Promise<Described | undefined> {
  const stored = { id: "", layout: { ...given, installs: [] }, info: bareInfo(name, given.kind) };
  const version = await openVersion(codeCache, stored, tree);
  const { entry, layout } = version;
  if (entry.kind === "project") {
    checkName(name);
    const { description, declarations, syntaxError } = entry.project;
    // A hook runs before Pulumi has seen the file, so one that was only partly read must not get that far.
    if (declarations !== undefined && syntaxError) throw new Error(syntaxError);
    return { layout, info: { ...entry.info, description, ...parseDeclarations(declarations) }, imports: [] };
  }
  const info = await inspectorFor(version).ask<ProgramInfo | null>({ moduleCode: entry.moduleCode });
  if (!info) return undefined;
  checkName(info.name);
  return {
    layout,
    info,
    imports: Object.keys(entry.moduleCode.compiled?.files ?? {}).map((file) => `/${asBytes(file)}`),
  };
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
    const name = place === tree.folder ? source.name : basename(place, kind === "module" ? extname(place) : "");
    return { name, kind, entry: entryPath(tree.folder, real) };
  });
}

/** Another program's module, and what the source ignores, make no new version unless this program imports or runs them. */
function countsFor(needed: string[], modules: Set<string>, patterns: string[]): (entry: TreeEntry) => boolean {
  const used = new Set(needed);
  const ignored = ignore({ allowRelativePaths: true }).add(patterns);
  return ({ path }) => used.has(path) || (!modules.has(path) && !ignored.ignores(asText(path.slice(1))));
}
