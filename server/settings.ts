// Loads the service's settings from the settings file, the environment and the flags.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, resolve } from "node:path";
import { z } from "zod";
import type { Located } from "../files/index.js";
import { StackyardError } from "../model/errors.js";
import { mergePatch, type Json, type JsonObject } from "../model/json.js";
import type { Policy } from "../model/policies/policy.js";
import { settingsSchema, type Settings } from "../model/settings.js";
import { STORE_BACKEND } from "../model/state/backend.js";
import { faultsOf, inPlainWords, type Fault } from "../model/text/validation.js";
import { isPostgresUrl } from "../store/postgres/url.js";

export interface SettingFlags {
  settings?: string;
  dataDir?: string;
  programs?: string[];
  host?: string;
  port?: number;
  slots?: number;
  pool?: string;
  healthPort?: number;
}

interface Variable {
  name: string;
  /** The setting that it sets, with dots between the levels. */
  setting: string;
  /** Without this, the value is the variable's text. */
  parse?: (text: string) => Json;
}

/** A relative path in a variable starts from the working directory. */
const variables: Variable[] = [
  { name: "STACKYARD_HOST", setting: "host" },
  { name: "STACKYARD_PORT", setting: "port", parse: numberOrText },
  { name: "STACKYARD_PUBLIC_URL", setting: "publicUrl" },
  { name: "STACKYARD_DATA_DIR", setting: "dataDir", parse: resolve },
  { name: "STACKYARD_RUNS_DIR", setting: "runsDir", parse: resolve },
  { name: "STACKYARD_PROGRAMS", setting: "programs", parse: (text) => resolveFolders(text.split(delimiter)) },
  { name: "STACKYARD_DATABASE_URL", setting: "databaseUrl", parse: resolveDatabase },
  { name: "STACKYARD_ORGANIZATION", setting: "organization" },
  { name: "STACKYARD_SECRETS_PROVIDER", setting: "secretsProvider" },
  { name: "STACKYARD_PULUMI", setting: "pulumi", parse: resolveTool },
  { name: "STACKYARD_LOG_LEVEL", setting: "logLevel" },
  { name: "STACKYARD_SLOTS", setting: "engine.slots", parse: numberOrText },
  { name: "STACKYARD_POOL", setting: "worker.pool" },
  { name: "STACKYARD_HEALTH_PORT", setting: "worker.healthPort", parse: numberOrText },
  { name: "STACKYARD_TASK_QUEUE", setting: "temporal.taskQueue" },
  { name: "STACKYARD_TEMPORAL", setting: "temporal.binary", parse: resolveTool },
  { name: "STACKYARD_TEMPORAL_UI_URL", setting: "temporal.uiUrl" },
  { name: "TEMPORAL_ADDRESS", setting: "temporal.address" },
  { name: "TEMPORAL_NAMESPACE", setting: "temporal.namespace" },
  { name: "STACKYARD_EARLIER_STATE", setting: "state.earlierFolder", parse: resolve },
  { name: "PULUMI_BACKEND_URL", setting: "backendUrl", parse: resolveBackend },
];

/** A setting's value from a variable or a flag. */
interface Override {
  /** The name of the variable or the flag, for error messages. */
  origin: string;
  setting: string;
  value: Json | undefined;
}

/** Flags win over the environment, and the environment wins over the file. */
export async function loadSettings(flags: SettingFlags, env: NodeJS.ProcessEnv = process.env): Promise<Settings> {
  const path = flags.settings ?? (env.STACKYARD_SETTINGS || defaultFile());
  const file = path === undefined ? undefined : await readSettingsFile(path);
  const overrides = [...fromEnvironment(env), ...fromFlags(flags)].filter(({ value }) => value !== undefined);

  // Merging drops the nulls, so a key whose section is commented out counts as no key.
  let given = mergePatch({}, file?.value ?? {});
  for (const { setting, value = null } of overrides) given = mergePatch(given, patchOf(setting.split("."), value));

  const parsed = settingsSchema.safeParse(given, inPlainWords);
  const faults = parsed.success ? await faultyRules(parsed.data.policies) : faultsOf(parsed.error);
  if (parsed.success && faults.length === 0) {
    return withAbsolutePaths({ ...parsed.data, baseDir: resolve(dirname(path ?? ".")), env: { ...env } });
  }

  const lines = faults.map(({ keys, message }) => {
    const setting = keys.join(".");
    const origin = overrides.findLast((override) => override.setting === setting)?.origin;
    const placeInFile = `${path}, line ${file?.lineOf(keys) ?? 1}: ${setting}`;
    return `${origin ?? placeInFile}: ${message}`;
  });
  throw new StackyardError("invalid_settings", lines.join("\n"));
}

async function faultyRules(policies: Policy[]): Promise<Fault[]> {
  if (policies.length === 0) return [];
  const { problemOf } = await import("../service/policies/rules.js");
  return policies.flatMap(({ name, when }, index) => {
    const problem = problemOf(when);
    return problem
      ? [{ keys: ["policies", String(index), "when"], message: `the rule "${name}" does not compile: ${problem}` }]
      : [];
  });
}

function defaultFile(): string | undefined {
  return ["stackyard.yaml", "stackyard.yml"].find((name) => existsSync(name));
}

async function readSettingsFile(path: string): Promise<Located> {
  const { readLocated } = await import("../files/index.js");
  const schema = z.toJSONSchema(settingsSchema, { io: "input", unrepresentable: "any" }) as JsonObject;
  return readLocated(path, { schema });
}

/** An empty variable counts as one that is not set. */
function fromEnvironment(env: NodeJS.ProcessEnv): Override[] {
  return variables.flatMap(({ name, setting, parse = String }) =>
    env[name] ? { origin: name, setting, value: parse(env[name]) } : [],
  );
}

function fromFlags({ dataDir, programs, host, port, slots, pool, healthPort }: SettingFlags): Override[] {
  return [
    { origin: "--data-dir", setting: "dataDir", value: dataDir && resolve(dataDir) },
    { origin: "--programs", setting: "programs", value: programs && resolveFolders(programs) },
    { origin: "--host", setting: "host", value: host },
    { origin: "--port", setting: "port", value: port },
    { origin: "--slots", setting: "engine.slots", value: slots },
    { origin: "--pool", setting: "worker.pool", value: pool },
    { origin: "--health-port", setting: "worker.healthPort", value: healthPort },
  ];
}

/** The keys `["engine", "slots"]` give `{engine: {slots: value}}`. */
function patchOf([key = "", ...rest]: string[], value: Json): JsonObject {
  return { [key]: rest.length === 0 ? value : patchOf(rest, value) };
}

/** Text that is no number is kept, so that the schema refuses it by name. */
function numberOrText(text: string): Json {
  return Number.isNaN(Number(text)) ? text : Number(text);
}

/** A relative path in the settings file starts from that file's folder. */
function withAbsolutePaths(settings: Settings): Settings {
  const { baseDir, databaseUrl, backendUrl, state, pulumi, temporal } = settings;
  return {
    ...settings,
    dataDir: resolve(baseDir, settings.dataDir),
    programs: resolveFolders(settings.programs, baseDir),
    sources: settings.sources.map((source) => ({
      ...source,
      folder: source.folder && resolve(baseDir, source.folder),
      git: source.git && resolveRepository(source.git, baseDir),
    })),
    policyPacks: settings.policyPacks.map((pack) => ({ ...pack, path: resolve(baseDir, pack.path) })),
    databaseUrl: databaseUrl && resolveDatabase(databaseUrl, baseDir),
    backendUrl: backendUrl && resolveBackend(backendUrl, baseDir),
    state: {
      ...state,
      otherBackends: state.otherBackends.map((url) => resolveBackend(url, baseDir)),
      earlierFolder: state.earlierFolder && resolve(baseDir, state.earlierFolder),
    },
    pulumi: pulumi && resolveTool(pulumi, baseDir),
    temporal: { ...temporal, binary: temporal.binary && resolveTool(temporal.binary, baseDir) },
  };
}

function resolveFolders(folders: string[], base: string = "."): string[] {
  return folders.map((folder) => resolve(base, folder));
}

/** Git takes a text with a colon before its first slash for a URL, and any other for a path. */
function resolveRepository(urlOrPath: string, base: string): string {
  return /^[^/]+:/.test(urlOrPath) ? urlOrPath : resolve(base, urlOrPath);
}

/** A bare name stays as it is, and is looked for on PATH. */
function resolveTool(pathOrName: string, base: string = "."): string {
  return pathOrName.includes("/") ? resolve(base, pathOrName) : pathOrName;
}

function resolveDatabase(url: string, base: string = "."): string {
  if (isPostgresUrl(url)) return url;
  const path = url.replace(/^(sqlite|file):(\/\/)?/, "");
  const hasOtherScheme = /^\w+:/.test(path);
  if (hasOtherScheme || path === ":memory:") {
    const message = "The database URL must start with postgres://, or be the path of a SQLite file.";
    throw new StackyardError("invalid_settings", message);
  }
  return resolve(base, path);
}

/** Each run has a working directory and a HOME of its own, so with `./` or `~` each would get its own state. */
function resolveBackend(url: string, base: string = "."): string {
  if (url.toLowerCase() === STORE_BACKEND) return STORE_BACKEND;
  if (!/^\w+:\/\//.test(url)) {
    const message = "The backend must be a URL, such as s3://bucket or file:///folder, or the word stackyard.";
    throw new StackyardError("invalid_settings", message);
  }
  const [, path, query = ""] = /^file:\/\/([^?]*)(\?.*)?$/.exec(url) ?? [];
  if (path === undefined) return url;
  const withHome = path.replace(/^~(?=\/|$)/, homedir());
  return `file://${resolve(base, withHome)}${query}`;
}
