// The layout that every command on a stack starts from, and which of the host's files its sandbox shows.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../engine/credentials/environment.js";
import type { ResolvedProfiles } from "../../engine/credentials/profiles/index.js";
import { toolchainsOf } from "../../engine/workspace/toolchains.js";
import type { Layout } from "../../engine/workspace/workspace.js";
import { stateFolderOf } from "../../model/state/backend.js";
import { linkedGitFolder } from "../../programs/files/checkout.js";
import { isWithin } from "../../programs/files/paths.js";
import { packagesAbovePlace } from "../../programs/packages/installed.js";
import { withAccess } from "../../programs/sandbox/sandbox.js";
import { packagesAbove, pathsIn } from "../../programs/sandbox/system.js";
import { noteUse } from "../../programs/versions/host-cache.js";
import type { VersionFiles } from "../../programs/versions/open.js";
import type { Backend } from "./backends.js";
import type { EngineHost } from "./context.js";

/** These tools write to their login's folder whenever they renew it. */
const loginFolders = ["AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG"];

interface RunNeeds {
  project: string;
  version: string | undefined;
  backend: Backend;
  environment: Environment;
  profiles: ResolvedProfiles;
  /** The run executes a program, and must not change the state. */
  onlyReads: boolean;
}

export function baseLayout(host: EngineHost, needs: RunNeeds): Layout {
  const { settings, runsRoot, pluginsDir, codeCache } = host;
  const { project, version, environment, profiles } = needs;
  const base = codeCache.sandbox;
  const caches = base && cachesOf(host, version);
  const toolchains = toolchainsOf(settings, caches);
  const layout = {
    pluginsDir,
    env: { ...toolchains.env, ...environment.env },
    homeLinks: { ...toolchains.homeLinks, ...environment.homeLinks },
    files: { ...environment.files, "Pulumi.json": JSON.stringify({ name: project, runtime: "nodejs" }) },
  };
  if (!base || !caches) return layout;

  // The sandbox allows every path that the worker passes to this run in a variable or a link.
  let sandbox = withAccess(base, "none", [runsRoot]);
  sandbox = withAccess(sandbox, "read", [
    ...pathsIn(layout.env),
    ...Object.values(toolchains.homeLinks).filter((path) => !isWithin(path, caches)),
    ...profiles.paths,
    ...settings.policyPacks.flatMap(({ path }) => [path, ...packagesAbove(path)]),
  ]);
  const logins = [...loginFolders.map((name) => environment.env[name]), ...Object.values(environment.homeLinks)];
  const stateFolder = stateFolderOf(needs.backend.url);
  const written = stateFolder && needs.onlyReads ? locksFolderIn(stateFolder) : stateFolder;
  sandbox = withAccess(sandbox, "read", [stateFolder]);
  return { ...layout, sandbox: withAccess(sandbox, "write", [caches, written, ...logins]) };
}

/** Pulumi takes the stack's lock even to preview a refresh or a destroy. */
function locksFolderIn(stateFolder: string): string {
  const folder = join(stateFolder, ".pulumi", "locks");
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Each version has caches of its own, so that only the same code can have written what a run finds there. */
function cachesOf({ codeCache }: EngineHost, version: string | undefined): string {
  const folder = join(codeCache.folders.toolchains, version ?? "none");
  mkdirSync(folder, { recursive: true });
  noteUse(folder);
  return folder;
}

/** Lets the layout's sandbox read the version's files and packages too. */
export function showingVersion(layout: Layout, files: VersionFiles | undefined): Layout {
  if (!layout.sandbox || !files) return layout;
  const { tree, place, prepared } = files;
  const aroundPlace = place ? [...packagesAbovePlace(place), linkedGitFolder(place.folder)] : [];
  const paths = [tree.folder, ...(prepared?.reads ?? []), ...aroundPlace];
  return { ...layout, sandbox: withAccess(layout.sandbox, "read", paths) };
}
