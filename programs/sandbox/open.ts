// Turns the setting `engine.sandbox` into a sandbox, and proves that it works on this host.
import { execa } from "execa";
import { resolve } from "node:path";
import which from "which";
import { StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import { ownPathsOf, secretFilesOf } from "../files/own-paths.js";
import { makeCacheFolders } from "../versions/host-cache.js";
import { commandIn, withAccess, type Sandbox } from "./mounts.js";
import { packagesAbove, systemPaths } from "./system.js";

const TRIAL_TIMEOUT_MS: number = 60_000;

/** Undefined if the settings ask for none. It throws if they do and it cannot work, so nothing ever runs without it. */
export async function openSandbox(settings: Settings): Promise<Sandbox | undefined> {
  const { engine, env, baseDir } = settings;
  if (!engine.sandbox) return undefined;
  if (process.platform !== "linux") throw unusable("bubblewrap runs only on Linux");
  const bwrap = await which("bwrap", { path: env.PATH, nothrow: true });
  if (!bwrap) throw unusable("`bwrap` is not on PATH. Install the package bubblewrap");

  const { read = [], write = [] } = engine.sandbox === true ? {} : engine.sandbox;
  const fromSettings = (path: string): string => resolve(baseDir, path);
  let sandbox = withAccess({ bwrap, mounts: [] }, "read", [...systemPaths(), ...read.map(fromSettings)]);
  sandbox = withAccess(sandbox, "write", write.map(fromSettings));
  sandbox = withAccess(sandbox, "none", [...ownPathsOf(settings), ...secretFilesOf(settings)]);

  const trial = await execa(...commandIn(sandbox, "/", [process.execPath, "--version"]), {
    extendEnv: false,
    stdin: "ignore",
    timeout: TRIAL_TIMEOUT_MS,
    reject: false,
  });
  if (!trial.failed) return sandbox;
  const advice = "It needs the right to make user namespaces, which a container's default profile withholds";
  throw unusable(`a trial failed with "${trial.stderr.trim() || trial.shortMessage}". ${advice}`);
}

function unusable(why: string): StackyardError {
  return new StackyardError("invalid_settings", `engine.sandbox is on, and cannot work here: ${why}.`);
}

/** The operator's programs folders, with the packages that they find. */
export function programsPathsOf({ programs }: Settings): string[] {
  return programs.flatMap((folder) => [folder, ...packagesAbove(folder)]);
}

/** For loading modules, which may be of any version. */
export function inspectorSandbox(sandbox: Sandbox | undefined, settings: Settings): Sandbox | undefined {
  if (!sandbox) return undefined;
  const { trees, installs } = makeCacheFolders(settings.dataDir);
  return withAccess(sandbox, "read", [...programsPathsOf(settings), trees, installs]);
}
