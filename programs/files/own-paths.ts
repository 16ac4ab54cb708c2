// Where the service keeps its own data and keys. Users' programs must not get these, even if they lie among their files.
import { compact } from "es-toolkit";
import { join, resolve } from "node:path";
import type { Settings } from "../../model/settings.js";
import { stateFolderOf } from "../../model/state/backend.js";
import { isPostgresUrl, secretFilesOfPostgres } from "../../store/postgres/url.js";

export function ownPathsOf(settings: Settings): string[] {
  const { baseDir, dataDir, runsDir, databaseUrl, backendUrl = "", state, env } = settings;
  const database = databaseUrl?.startsWith("/") ? [databaseUrl, `${databaseUrl}-wal`, `${databaseUrl}-shm`] : [];
  const inDataDir = ["work", "cache", "caches", "logs"].map((name) => join(dataDir, name));
  const plugins = join(env.PULUMI_HOME || dataDir, "plugins");
  const stateFolders = [state.earlierFolder, ...[backendUrl, ...state.otherBackends].map(stateFolderOf)];
  const own = compact([dataDir, ...inDataDir, plugins, runsDir, ...stateFolders, ...database]);
  return own.map((path) => resolve(baseDir, path));
}

/** The files with secrets: each that a setting names with `{file: PATH}`, those for Temporal and the store, and `.env`. */
export function secretFilesOf(settings: Settings): string[] {
  const { env, baseDir, databaseUrl = "", tokens, webhooks, profiles, sources, signIn } = settings;
  const named = filesIn([tokens, webhooks, profiles, sources, signIn, settings.prometheus]);
  const forStore = isPostgresUrl(databaseUrl) ? secretFilesOfPostgres(databaseUrl, env) : [];
  return compact([...named, ...forStore, env.TEMPORAL_TLS_CLIENT_KEY_PATH, ".env"]).map((path) =>
    resolve(baseDir, path),
  );
}

function filesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  if ("file" in value && typeof value.file === "string") return [value.file];
  return Object.values(value).flatMap(filesIn);
}
