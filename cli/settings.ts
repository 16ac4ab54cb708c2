import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, resolve } from "node:path";
import { z } from "zod";
import { StackyardError } from "../model/errors.js";
import { mergePatch, type Json, type JsonObject } from "../model/json.js";
import { settingsSchema, type Settings } from "../model/settings.js";

export interface SettingFlags {
  settings?: string;
  dataDir?: string;
  programs?: string[];
  host?: string;
  port?: number;
  slots?: number;
}

const number = (text: string): Json => (Number.isNaN(Number(text)) ? text : Number(text));

const variables: [name: string, path: string, read?: (text: string) => Json][] = [
  ["STACKYARD_HOST", "host"],
  ["STACKYARD_PORT", "port", number],
  ["STACKYARD_DATA_DIR", "dataDir", (text) => resolve(text)],
  ["STACKYARD_PROGRAMS", "programs", (text) => text.split(delimiter).map((folder) => resolve(folder))],
  ["STACKYARD_DATABASE_URL", "databaseUrl", (text) => placeDatabase(text, ".")],
  ["STACKYARD_ORGANIZATION", "organization"],
  ["STACKYARD_SECRETS_PROVIDER", "secretsProvider"],
  ["STACKYARD_PULUMI", "pulumi", (text) => placeTool(text, ".")],
  ["STACKYARD_LOG_LEVEL", "logLevel"],
  ["STACKYARD_SLOTS", "engine.slots", number],
  ["STACKYARD_TASK_QUEUE", "temporal.taskQueue"],
  ["STACKYARD_TEMPORAL", "temporal.binary", (text) => placeTool(text, ".")],
  ["STACKYARD_TEMPORAL_UI_URL", "temporal.uiUrl"],
  ["TEMPORAL_ADDRESS", "temporal.address"],
  ["TEMPORAL_NAMESPACE", "temporal.namespace"],
  ["PULUMI_BACKEND_URL", "backendUrl", (text) => placeBackend(text, ".")],
];

/** Flags win over the environment, and that over the file. */
export async function loadSettings(flags: SettingFlags, env: NodeJS.ProcessEnv = process.env): Promise<Settings> {
  const file =
    flags.settings ?? (env.STACKYARD_SETTINGS || ["stackyard.yaml", "stackyard.yml"].find((name) => existsSync(name)));
  const schema = z.toJSONSchema(settingsSchema, { io: "input", unrepresentable: "any" }) as JsonObject;
  const read = file === undefined ? undefined : await (await import("./files/index.js")).readLocated(file, { schema });
  // A key with nothing after it, as a commented-out section leaves, is the same as no key.
  let given = mergePatch({}, read?.value ?? {});
  const origins = new Map<string, string>();
  const override = (origin: string, path: string, value: Json | undefined): void => {
    if (value === undefined) return;
    origins.set(path, origin);
    given = mergePatch(
      given,
      path.split(".").reduceRight<Json>((inner, key) => ({ [key]: inner }), value) as JsonObject,
    );
  };
  for (const [name, path, convert] of variables)
    override(name, path, env[name] ? (convert?.(env[name]) ?? env[name]) : undefined);
  override("--data-dir", "dataDir", flags.dataDir && resolve(flags.dataDir));
  override(
    "--programs",
    "programs",
    flags.programs?.map((folder) => resolve(folder)),
  );
  override("--host", "host", flags.host);
  override("--port", "port", flags.port);
  override("--slots", "engine.slots", flags.slots);

  const parsed = settingsSchema.safeParse(given);
  if (!parsed.success) {
    const lines = parsed.error.issues.map((issue) => {
      const path = [...issue.path, ...(issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [])].map(String);
      return `${origins.get(path.join(".")) ?? `${file}, line ${read?.lineOf(path) ?? 1}: ${path.join(".")}`}: ${issue.message}`;
    });
    throw new StackyardError("invalid_settings", lines.join("\n"));
  }
  const [settings, baseDir] = [parsed.data, resolve(dirname(file ?? "."))];
  return {
    ...{ ...settings, baseDir, env: { ...env } },
    dataDir: resolve(baseDir, settings.dataDir),
    programs: settings.programs.map((folder) => resolve(baseDir, folder)),
    databaseUrl: settings.databaseUrl && placeDatabase(settings.databaseUrl, baseDir),
    backendUrl: settings.backendUrl && placeBackend(settings.backendUrl, baseDir),
    pulumi: settings.pulumi && placeTool(settings.pulumi, baseDir),
    temporal: {
      ...settings.temporal,
      binary: settings.temporal.binary && placeTool(settings.temporal.binary, baseDir),
    },
  };
}

const placeTool = (path: string, base: string): string => (path.includes("/") ? resolve(base, path) : path);

function placeDatabase(url: string, base: string): string {
  if (/^postgres(ql)?:\/\//.test(url)) return url;
  const path = url.replace(/^(sqlite|file):(\/\/)?/, "");
  if (!/^\w+:/.test(path) && path !== ":memory:") return resolve(base, path);
  throw new StackyardError(
    "invalid_settings",
    "The database URL must start with postgres://, or be the path of a SQLite file.",
  );
}

/** Each run has a working directory and a HOME of its own, so a relative folder would give each its own state. */
function placeBackend(url: string, base: string): string {
  if (!/^\w+:\/\//.test(url))
    throw new StackyardError("invalid_settings", "The backend must be a URL, such as s3://bucket or file:///folder.");
  const [, path, query = ""] = /^file:\/\/([^?]*)(\?.*)?$/.exec(url) ?? [];
  return path === undefined ? url : `file://${resolve(base, path.replace(/^~(?=\/|$)/, homedir()))}${query}`;
}
