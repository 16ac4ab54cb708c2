// Works out which packages a program needs from the lockfiles among its files. Paths are those of a tree's entries.
import { readFileSync } from "node:fs";
import { basename, posix } from "node:path";
import { asBytes, isAtOrBelow, parentOf, pathIn } from "../files/listing.js";
import { decode, type Project } from "../registry/project.js";
import { contentOf, sha256, type TreeEntry } from "../versions/tree.js";

/** `exact` is npm with a `package.json` that names exact versions, and no lockfile. */
export type Manager = "npm" | "pnpm" | "uv" | "poetry" | "pip" | "exact";

/** Plans are stored with their versions. */
export interface InstallPlan {
  manager: Manager;
  /** The folder of the lockfile. */
  folder: string;
  /** For Python: where the virtual environment goes. */
  venv?: string;
  /** The packages that the lockfile takes from other files of the tree. */
  localPackages: string[];
  /** A hash of all that decides the result. Versions with the same key share one install. */
  key: string;
}

interface Files {
  folder: string;
  entries: TreeEntry[];
}

interface Lockfile {
  name: string;
  manager: Manager;
}

export const nodeLockfiles: Lockfile[] = [
  { name: "pnpm-lock.yaml", manager: "pnpm" },
  { name: "npm-shrinkwrap.json", manager: "npm" },
  { name: "package-lock.json", manager: "npm" },
];
export const pythonLockfiles: Lockfile[] = [
  { name: "uv.lock", manager: "uv" },
  { name: "poetry.lock", manager: "poetry" },
  { name: "requirements.txt", manager: "pip" },
];

const nodeSettings: RegExp = /\/(package\.json|\.npmrc|pnpm-workspace\.yaml|\.pnpmfile\.cjs)$|\/patches\/[^/]+\.patch$/;
const pythonSettings: RegExp = /\/(pyproject\.toml|uv\.toml|poetry\.toml|setup\.(py|cfg)|\.python-version)$/;

/** For each manager: the files beside and below its lockfile that it reads too, and how the lockfile names a path. */
const rules: Record<Manager, { settings: RegExp; path: RegExp }> = {
  npm: { settings: nodeSettings, path: /"file:([^"]+)"/g },
  pnpm: { settings: nodeSettings, path: /\bfile:([^\s'",}():]+)/g },
  exact: { settings: nodeSettings, path: /"file:([^"]+)"/g },
  uv: { settings: pythonSettings, path: /\b(?:path|directory|registry) = "([^"]+)"/g },
  poetry: { settings: pythonSettings, path: /^url = "([^"]+)"/gm },
  // A package that is installed with `-e` is read from the run's own files, so its content does not count.
  pip: {
    settings: pythonSettings,
    path: /^\s*(?:(?:-[rcf]|--requirement|--constraint|--find-links)[\s=]*|(?=\.|[\w-]+\/))([^\s;#[]+)/gm,
  },
};

export function planForModule(files: Files, file: string): InstallPlan[] {
  const lockfile = nearest(files, parentOf(file), nodeLockfiles);
  return lockfile ? [planOf(files, lockfile)] : [];
}

export function planForCatalogue(entries: TreeEntry[]): InstallPlan {
  const manifest = entries.filter(({ path }) => path === "/package.json");
  return { manager: "exact", folder: "", localPackages: [], key: keyOf(["exact", contentOf(manifest)]) };
}

/** A lockfile further down in a project, such as that of a function which it archives, is installed too. */
export function planForProject(files: Files, folder: string, project: Project): InstallPlan[] {
  const start = within(folder, project.main ?? ".") ?? folder;
  const own = project.runtime === "nodejs" ? nearest(files, start, nodeLockfiles) : undefined;
  const below = files.entries.filter(({ path }) => isAtOrBelow(path, folder) && isOwnNodeLockfile(path));
  const nested = below.flatMap(({ path }) => nearest(files, parentOf(path), nodeLockfiles) ?? []);
  const lockfiles = new Map([...(own ? [own] : []), ...nested].map((lockfile) => [lockfile.path, lockfile]));
  const plans = [...lockfiles.values()].map((lockfile) => planOf(files, lockfile));
  return project.runtime === "python" ? [...plans, ...planForPython(files, folder, start, project)] : plans;
}

function isOwnNodeLockfile(path: string): boolean {
  return !path.includes("/node_modules/") && nodeLockfiles.some(({ name }) => name === basename(path));
}

function planForPython(files: Files, folder: string, start: string, project: Project): InstallPlan[] {
  const candidates = pythonLockfiles.filter(({ manager }) => manager === (project.toolchain ?? manager));
  const lockfile = nearest(files, start, candidates);
  if (!lockfile) return [];
  const venv = project.virtualenv ? within(folder, project.virtualenv) : `${parentOf(lockfile.path)}/.venv`;
  // An environment outside the version is the operator's to make.
  return venv === undefined ? [] : [planOf(files, lockfile, venv)];
}

/** The entry's path of a relative path in a user's file. Undefined if it leads out of the tree. */
function within(folder: string, written: string): string | undefined {
  const path = posix.join(`.${folder}`, asBytes(written)).replace(/\/$/, "");
  if (written.startsWith("/") || isAtOrBelow(path, "..")) return undefined;
  return path === "." ? "" : `/${path}`;
}

type FoundLockfile = Lockfile & { path: string };

function nearest({ entries }: Files, start: string, lockfiles: Lockfile[]): FoundLockfile | undefined {
  for (let folder = start; ; folder = parentOf(folder)) {
    const candidates = lockfiles.map((lockfile) => ({ ...lockfile, path: `${folder}/${lockfile.name}` }));
    const found = candidates.find(({ path }) => entries.some((entry) => entry.path === path && !entry.onDisk));
    if (found || folder === "") return found;
  }
}

function planOf(files: Files, { manager, path }: FoundLockfile, venv?: string): InstallPlan {
  const folder = parentOf(path);
  const localPackages = pathsNamedIn(files, path, manager);
  const counts = (entry: TreeEntry): boolean =>
    entry.path === path ||
    (isAtOrBelow(entry.path, folder) && rules[manager].settings.test(entry.path)) ||
    localPackages.some((local) => isAtOrBelow(entry.path, local));
  const key = keyOf([manager, folder, venv, contentOf(files.entries.filter(counts))]);
  return { manager, folder, venv, localPackages, key };
}

/** The files and folders of the tree that a lockfile names. A requirements file may name another, which is read too. */
function pathsNamedIn(files: Files, lockfile: string, manager: Manager): string[] {
  const stored = new Set(["", ...files.entries.filter(({ onDisk }) => !onDisk).map(({ path }) => path)]);
  const named = new Set<string>();
  const toRead = [lockfile];
  for (const file of toRead) {
    const text = decode(readFileSync(pathIn(files.folder, file)));
    for (const [, written = ""] of text.matchAll(rules[manager].path)) {
      const path = within(parentOf(file), written);
      if (path === undefined || !stored.has(path) || named.has(path)) continue;
      named.add(path);
      if (manager === "pip" && /\.(txt|in)$/.test(path)) toRead.push(path);
    }
  }
  return [...named];
}

function keyOf(facts: unknown): string {
  return sha256(JSON.stringify(facts)).slice(0, 32);
}
