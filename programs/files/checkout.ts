// The checkout is the folder that a project can reach: its repository, or else what lies around its programs folder.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import type { Settings } from "../../model/settings.js";
import { installation } from "../installation.js";
import { ownPathsOf, secretFilesOf } from "./own-paths.js";
import { isWithin } from "./paths.js";

export interface Checkout {
  folder: string;
  /** Paths, from the checkout, that a run does not get. */
  excluded: string[];
}

export interface CheckoutOptions {
  /** Folders that the operator has named as checkouts. */
  checkouts: string[];
  /** Absolute paths that are never copied, such as the service's own data. */
  excluded: string[];
}

const systemFolders = new Set(["/etc", "/home", "/mnt", "/opt", "/usr", "/var", "/var/lib", "/Users"]);
const WRITABLE_BY_ALL_AND_STICKY = 0o1002;

/** Stackyard's own files are excluded, since a programs folder may lie in its installation, as it does in the image. */
const ownFiles = ["node_modules", "dist", "package.json", "package-lock.json", "tsconfig.json"];

export function checkoutOf(projectFolder: string, options: CheckoutOptions): Checkout {
  const project = realpathSync(projectFolder);
  const named = options.checkouts.map(realPath).find((folder) => isWithin(project, folder));
  // For a project that is linked into the programs folder, the search starts at its real path.
  const linked = dirname(project) !== realpathSync(dirname(projectFolder));
  const folder = named ?? repositoryAround(linked ? project : dirname(project)) ?? surroundingsOf(project);
  return { folder, excluded: excludedIn(folder, project, options) };
}

/** The excluded paths inside `folder`, relative to it. A path that contains `kept` is not excluded. */
export function excludedIn(folder: string, kept: string, options: CheckoutOptions): string[] {
  const inside = options.excluded.map(realPath).filter((path) => isWithin(path, folder) && !isWithin(kept, path));
  return inside.map((path) => relative(folder, path));
}

/** The service's own data may lie inside a checkout, so it is excluded along with the paths in the settings. */
export function checkoutOptionsOf(settings: Settings): CheckoutOptions {
  const { baseDir, projects, engine } = settings;
  const fromSettings = (path: string): string => resolve(baseDir, path);
  const hidden = [...ownPathsOf(settings), ...(engine.sandbox ? secretFilesOf(settings) : [])];
  return {
    checkouts: projects.checkouts.map(fromSettings),
    excluded: [...projects.exclude.map(fromSettings), ...hidden, ...ownFiles.map((name) => join(installation, name))],
  };
}

/** The git folder of a worktree or a submodule, whose `.git` is a file that names it. */
export function linkedGitFolder(folder: string): string | undefined {
  const file = join(folder, ".git");
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const named = /^gitdir: (.+)/.exec(readFileSync(file, "utf8"))?.[1];
  return named && resolve(folder, named);
}

function repositoryAround(start: string): string | undefined {
  for (let folder = start; !isCommonPlace(folder); folder = dirname(folder)) {
    const linked = linkedGitFolder(folder);
    // A submodule's history is in the repository around it.
    const isSubmodule = linked !== undefined && !existsSync(join(linked, "commondir"));
    if (existsSync(join(folder, ".git")) && !isSubmodule) return folder;
  }
  return undefined;
}

function surroundingsOf(project: string): string {
  const programs = dirname(project);
  if (isCommonPlace(programs)) return project;
  return isCommonPlace(dirname(programs)) ? programs : dirname(programs);
}

/** A folder that holds much that is unrelated: a system folder, the home folder, or a shared one such as `/tmp`. */
function isCommonPlace(folder: string): boolean {
  if (folder === dirname(folder) || folder === realPath(homedir()) || systemFolders.has(folder)) return true;
  return (statSync(folder).mode & WRITABLE_BY_ALL_AND_STICKY) === WRITABLE_BY_ALL_AND_STICKY;
}

const realPath = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
