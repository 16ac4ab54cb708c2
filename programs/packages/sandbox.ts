// An install in a sandbox sees the package managers' settings, and nothing else of the worker's home folder. It starts
// with no cache, since one install could otherwise change what the next one gets.
import { mkdirSync } from "node:fs";
import { pickVariables } from "../files/system-variables.js";
import { cacheVariables, findInWorkersHome, installations } from "../files/workers-home.js";
import { withAccess, type Sandbox } from "../sandbox/sandbox.js";
import { pathsIn } from "../sandbox/system.js";

const managersSettings = [
  ".npmrc",
  ".config/pnpm/rc",
  ".yarnrc",
  ".yarnrc.yml",
  ".bunfig.toml",
  ".pip/pip.conf",
  ".config/pip/pip.conf",
  ".config/uv/uv.toml",
];
const systemSettings = ["/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"];
/** npm and Yarn would save their own compiled code for a next start, in a folder that no later install gets. */
const withoutCompileCache = { NODE_DISABLE_COMPILE_CACHE: "1", DISABLE_V8_COMPILE_CACHE: "1" };

/** The caches go in `scratch`, which the caller removes afterwards. */
export function installSandbox(
  base: Sandbox,
  given: Record<string, string>,
  root: string,
  scratch: string,
): { sandbox: Sandbox; env: Record<string, string> } {
  mkdirSync(scratch);
  const kept = pickVariables(given, (name) => !cacheVariables.test(name));
  const inHome = Object.values(findInWorkersHome([...installations, ...managersSettings], given));
  const readable = withAccess(base, "read", [...pathsIn(kept), ...inHome, ...systemSettings]);
  const folders = ["TMPDIR", "XDG_CACHE_HOME", "npm_config_cache", "YARN_GLOBAL_FOLDER", "BUN_INSTALL_CACHE_DIR"];
  const env = { ...kept, ...withoutCompileCache, ...Object.fromEntries(folders.map((name) => [name, scratch])) };
  return { sandbox: withAccess(readable, "write", [root, scratch]), env };
}
