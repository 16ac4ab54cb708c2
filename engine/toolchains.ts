// A run has a HOME of its own, so that it sees none of the worker's logins. Languages' caches and version managers
// live in the home folder too, and this file lets those through.
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Settings } from "../model/settings.js";

export interface Toolchains {
  env: Record<string, string>;
  /** By path from the run's HOME. */
  homeLinks: Record<string, string>;
}

const CACHES: string = process.platform === "darwin" ? "Library/Caches" : ".cache";

/** Shared between all runs: the worker's own where it has one, and otherwise a folder in the data directory. */
const caches: string[] = [
  "go",
  ".npm/_cacache",
  ".m2/repository",
  ".gradle/caches",
  ".gradle/wrapper",
  ".nuget/packages",
  ".cache/uv",
  `${CACHES}/go-build`,
  `${CACHES}/pip`,
  `${CACHES}/pypoetry`,
];

/** Shared only where the worker has them. None is a place for a registry's password. */
const installations: string[] = [
  ".asdf",
  ".asdfrc",
  ".tool-versions",
  ".config/mise",
  ".local/share/mise",
  ".local/state/mise",
  ".pyenv",
  ".python-version",
  ".local/lib",
  ".local/share/uv/python",
  ".local/share/pypoetry",
  ".config/pypoetry/config.toml",
  "Library/Python",
  "Library/Application Support/pypoetry/config.toml",
  ".nvm",
  ".nodenv",
  ".volta",
  ".local/share/fnm",
  ".cache/node/corepack",
  ".goenv",
  ".config/go/env",
  ".sdkman",
  ".jenv",
  ".dotnet",
];

/** The variables that say where those folders are, or which version to use. */
const variables: RegExp[] = [
  /^GO(CACHE|MODCACHE|PATH|ROOT|TOOLCHAIN|FLAGS|PRIVATE)$/,
  /^(ASDF|MISE)_(DIR|(DATA|CONFIG|CACHE|STATE)_DIR|CONFIG_FILE|\w+_VERSION)$/,
  /^(PYENV|NODENV|GOENV|JENV)_(ROOT|VERSION)$/,
  /^POETRY_(HOME|CACHE_DIR|DATA_DIR|VIRTUALENVS_\w+)$/,
  /^UV_(CACHE_DIR|PYTHON|PYTHON_INSTALL_DIR|PYTHON_DOWNLOADS|OFFLINE)$/,
  /^(VIRTUAL_ENV|CONDA_PREFIX|CONDA_DEFAULT_ENV|PIP_CACHE_DIR)$/,
  /^(NVM_DIR|FNM_DIR|VOLTA_HOME|COREPACK_HOME|SDKMAN_DIR|JAVA_HOME|DOTNET_ROOT|NUGET_PACKAGES)$/,
];

export function toolchainsOf({ env, dataDir }: Pick<Settings, "env" | "dataDir">): Toolchains {
  const homeLinks: Record<string, string> = {};
  for (const path of installations) {
    const own = inWorkersHome(path, env);
    if (existsSync(own)) homeLinks[path] = own;
  }
  for (const path of caches) {
    const own = inWorkersHome(path, env);
    const shared = existsSync(own) ? own : join(dataDir, "caches", path);
    mkdirSync(shared, { recursive: true });
    homeLinks[path] = shared;
  }
  const passed: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && variables.some((pattern) => pattern.test(name))) passed[name] = value;
  }
  return { env: passed, homeLinks };
}

/** The XDG variables move three folders out of the home folder. A run does not get them, so its links stand in. */
function inWorkersHome(path: string, env: Settings["env"]): string {
  const moved = { ".cache/": env.XDG_CACHE_HOME, ".config/": env.XDG_CONFIG_HOME, ".local/share/": env.XDG_DATA_HOME };
  for (const [prefix, folder] of Object.entries(moved)) {
    if (folder && path.startsWith(prefix)) return join(folder, path.slice(prefix.length));
  }
  return join(env.HOME ?? homedir(), path);
}
