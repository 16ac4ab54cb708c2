// A folder with a Pulumi.yaml, Pulumi.yml or Pulumi.json: a user's own project, in any language.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { existsSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, dirname, extname, join, resolve } from "node:path";
import { parseDocument } from "yaml";
import { StackyardError } from "../model/errors.js";
import { isObject, type Json, type JsonObject } from "../model/json.js";
import type { SecretsHeader } from "../model/runs/run.js";
import { qualify } from "../model/stacks/config.js";

export interface Project {
  folder: string;
  /** The project's name in its project file, which is part of every URN. */
  name: string;
  description: string | null;
  backendUrl?: string;
  /** Where its stack files are, from the folder. */
  configDir: string;
  /** The project file's extension, with its dot. Pulumi looks for stack files with the same one. */
  extension: string;
  /** By name, the paths of the providers that the project keeps in a folder, and that no download can supply. */
  localProviders: Record<string, string>;
  /** The keys under `config` in its project file, except those of providers. */
  declaredConfig: string[];
  /** The `pulumi:tags` of its project file, which count for a stack that has none of its own. */
  tags?: Json;
  /** The name of its language, such as `python`. */
  runtime?: string;
  /** Where its code starts, from the folder. */
  main?: string;
  /** The options under `runtime`. */
  options: JsonObject;
  /** An option of a Node project. */
  packageManager?: string;
  /** `toolchain` and `virtualenv` are options of a Python project. */
  toolchain?: string;
  virtualenv?: string;
  /** What stands under `stackyard`, a key that Pulumi passes over. It has not been checked. */
  declarations?: Json;
  /** The first fault in the file's YAML. The other fields then hold what could be read. */
  syntaxError?: string;
}

/** A stack's `Pulumi.<stack>.yaml`, as the user saved it. */
export interface OwnStackFile {
  bytes: Buffer;
  header: SecretsHeader | undefined;
  /** The config by qualified key, with secrets still encrypted. Pulumi reads the file itself for the program. */
  config: JsonObject;
  /** Whether it imports or defines a Pulumi ESC environment. */
  hasEnvironment: boolean;
}

/** These are in the order in which Pulumi looks for them. */
const projectFiles = ["Pulumi.json", "Pulumi.yaml", "Pulumi.yml"];
const MOST_ALIASES = 10_000;

export function projectFileIn(folder: string): string | undefined {
  return projectFiles.map((name) => join(folder, name)).find((file) => existsSync(file));
}

export async function readProject(folder: string, file: string): Promise<Project> {
  const { value, error } = parseLeniently(await readFile(file));
  if (typeof value.name !== "string") throw new Error(error ?? "it has no `name`");
  return {
    folder,
    name: value.name,
    description: textAt(value, "description") ?? null,
    backendUrl: textAt(value, "backend", "url"),
    // A `config` that is text is the older spelling of `stackConfigDir`.
    configDir: textAt(value, "stackConfigDir") ?? textAt(value, "config") ?? ".",
    extension: extname(file),
    localProviders: localProvidersOf(value),
    declaredConfig: declaredConfigOf(value.name, value.config),
    tags: tagsIn(value.config),
    runtime: textAt(value, "runtime") ?? textAt(value, "runtime", "name"),
    main: textAt(value, "main"),
    options: isObject(value.runtime) && isObject(value.runtime.options) ? value.runtime.options : {},
    packageManager: textAt(value, "runtime", "options", "packagemanager"),
    toolchain: textAt(value, "runtime", "options", "toolchain"),
    virtualenv: textAt(value, "runtime", "options", "virtualenv"),
    declarations: value.stackyard,
    syntaxError: error,
  };
}

/** The working directory of a project's program, from the project's folder, and the file or folder in it to run. */
export interface EntryPoint {
  folder: string;
  entry: string;
}

export function entryPointOf({ main = "." }: Project, projectFolder: string): EntryPoint {
  const state = statSync(resolve(projectFolder, main), { throwIfNoEntry: false });
  if (!state) {
    throw new StackyardError("program_failed", `Pulumi.yaml names "${main}" as main, and there is no such file.`);
  }
  return state.isDirectory() ? { folder: main, entry: "." } : { folder: dirname(main), entry: basename(main) };
}

/** Where Pulumi looks for a stack's file, from the project's folder. */
export function stackFilePath(project: Project, stack: string): string {
  return join(project.configDir, `Pulumi.${stack}${project.extension}`);
}

export async function readOwnStackFile(project: Project, stack: string): Promise<OwnStackFile | undefined> {
  const path = join(project.folder, stackFilePath(project, stack));
  if (!existsSync(path)) return undefined;
  const bytes = await readFile(path);
  const { value } = parseLeniently(bytes);
  const entries = Object.entries(isObject(value.config) ? value.config : {});
  const config = Object.fromEntries(entries.map(([key, item]) => [qualify(key, project.name), item]));
  const { environment = null } = value;
  const hasEnvironment = Array.isArray(environment) ? environment.length > 0 : environment !== null;
  return { bytes, header: headerIn(value), config, hasEnvironment };
}

/** The lines of a stack file that say how its secrets are encrypted. Undefined if it has none. */
export function headerIn(file: JsonObject): SecretsHeader | undefined {
  const header: SecretsHeader = {
    secretsprovider: textAt(file, "secretsprovider"),
    encryptedkey: textAt(file, "encryptedkey"),
    encryptionsalt: textAt(file, "encryptionsalt"),
  };
  return Object.values(header).some(Boolean) ? header : undefined;
}

/** Reads text in the encodings and with the line ends that Pulumi and pip take. */
export function decode(bytes: Uint8Array): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8").decode(bytes).replace(/\r\n?/g, "\n");
}

/** Reads as much of one of Pulumi's files as it can. Whether the file is valid is for Pulumi to say. */
export function parseLeniently(bytes: Uint8Array): { value: JsonObject; error?: string } {
  const document = parseDocument(decode(bytes), { merge: true, uniqueKeys: false, logLevel: "silent" });
  try {
    // The trip through JSON throws for a value that contains itself through an alias.
    const value: unknown = JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: MOST_ALIASES })));
    return { value: isObject(value) ? (value as JsonObject) : {}, error: document.errors[0]?.message };
  } catch {
    return { value: {}, error: "its aliases cannot be resolved" };
  }
}

function localProvidersOf(project: JsonObject): Record<string, string> {
  const providers = isObject(project.plugins) ? project.plugins.providers : undefined;
  const paths = new Map<string, string>();
  for (const provider of Array.isArray(providers) ? providers : []) {
    const name = textAt(provider, "name");
    if (name) paths.set(name, textAt(provider, "path") ?? ".");
  }
  for (const [name, given] of Object.entries(isObject(project.packages) ? project.packages : {})) {
    const source = textAt(given) ?? textAt(given, "source") ?? "";
    if (/^\.{0,2}\//.test(source)) paths.set(name, source);
  }
  return Object.fromEntries(paths);
}

function textAt(value: unknown, ...path: string[]): string | undefined {
  const found = path.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
  return typeof found === "string" ? found : undefined;
}

function tagsIn(config: Json | undefined): Json | undefined {
  const declared = isObject(config) ? config["pulumi:tags"] : undefined;
  return isObject(declared) ? declared.value : declared;
}

function declaredConfigOf(project: string, config: unknown): string[] {
  const own = `${project}:`;
  const keys = Object.keys(isObject(config) ? config : {}).map((key) =>
    key.startsWith(own) ? key.slice(own.length) : key,
  );
  return keys.filter((key) => !key.includes(":"));
}
