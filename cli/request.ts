// Turns flags and users' files into the fields of a request.
import type { Stackyard } from "../client/sdk/client.js";
import type { StackFilter } from "../client/sdk/types.js";
import { emptyObject, fieldPath, setAt } from "../files/paths.js";
import type { Change, DeploymentRequest, LabelPatch } from "../model/deployments/request.js";
import { StackyardError } from "../model/errors.js";
import type { Json, JsonObject } from "../model/json.js";
import { stackIdOf } from "../model/names.js";
import type { StackSummary } from "../model/stacks/stack.js";
import type { ChangeFlags } from "./declare/options.js";

/** The parsers take a while to load, and many requests need none. */
function loadParsers(): Promise<typeof import("../files/index.js")> {
  return import("../files/index.js");
}

export function usageError(message: string): StackyardError {
  return new StackyardError("invalid_request", message);
}

/** Splits the `key=value` of a flag at its first "=". */
function splitPair(flag: string, text: string): [key: string, value: string] {
  const equals = text.indexOf("=");
  // The message leaves the text out, since it could be a secret that was given by mistake.
  if (equals < 1) throw usageError(`${flag} takes key=value.`);
  return [text.slice(0, equals), text.slice(equals + 1)];
}

/** What the flags change about a stack. */
export async function readChange(client: Stackyard, stack: string, flags: ChangeFlags): Promise<Change & CodeRequest> {
  const code = readCode(flags);
  const schema = async (): Promise<JsonObject | null> =>
    inputsSchema(client, await codeToRun(client, stack, await codeNamedBy(client, code)));
  return { ...code, profiles: flags.profile, ...(await readValues(flags, schema)) };
}

/** The inputs, secrets and config that the flags give. `schemaOf` is asked only if there are inputs. */
export async function readValues(
  flags: Omit<ChangeFlags, "program">,
  schemaOf: () => Promise<JsonObject | null>,
): Promise<Change> {
  refuseSharedStdin(flags);
  const change: Change = {};
  if (flags.inputs !== undefined || flags.set) {
    const schema = await schemaOf();
    const { readInputs } = await loadParsers();
    if (flags.inputs !== undefined) change.inputs = await readInputs(flags.inputs, { schema });
    if (flags.set) change.set = await readSet(flags.set, schema);
  }

  const secrets = await readSecretFlags(flags);
  if (secrets.size > 0) change.secrets = Object.fromEntries(secrets);
  const config = await readConfigFlags(flags);
  if (flags.path) change.setConfig = configPatchOf(config);
  else if (config.size > 0) change.config = Object.fromEntries(config);
  return change;
}

function refuseSharedStdin({ inputs, secrets, secretConfig, secretFile = [] }: ChangeFlags): void {
  const secretPaths = secretFile.map((pair) => splitPair("--secret-file", pair)[1]);
  const stdinReaders = [inputs, secrets, secretConfig, ...secretPaths].filter((path) => path === "-");
  if (stdinReaders.length > 1) throw usageError("Only one flag can read standard input.");
}

export type Code = Pick<Change, "program" | "version">;
type CodeRequest = Code & Pick<DeploymentRequest, "versionOf" | "withInputs">;

/** The API resolves `--version-of`, so that the version and the inputs come from the same up. */
export function readCode({ program, version, versionOf, withInput }: ChangeFlags): CodeRequest {
  if (withInput && versionOf === undefined)
    throw usageError("--with-input needs a stack to copy from. Add --version-of.");
  return { program, version, versionOf, withInputs: withInput };
}

/** The code that the request names, for reading its inputs. If a stack cannot be read, the request itself reports why. */
export async function codeNamedBy(client: Stackyard, { program, version, versionOf }: CodeRequest): Promise<Code> {
  if (versionOf === undefined) return { program, version };
  const other = await client.stack(versionOf).catch(() => undefined);
  return { program: other?.program ?? undefined, version: other?.version ?? undefined };
}

/** The code that the stack will run. If the stack cannot be read, the request itself reports why. */
async function codeToRun(client: Stackyard, id: string, named: Code): Promise<Code> {
  const stack = await client.stack(id).catch(() => undefined);
  const isSameProgram = stack !== undefined && (named.program ?? stack.program) === stack.program;
  if (!isSameProgram || stack.program === null) return named;
  return { program: stack.program, version: named.version ?? (await keptVersionOf(client, stack)) };
}

/** The version that the stack keeps at its next up. Undefined if it follows its source, and gets the current one. */
export async function keptVersionOf(client: Stackyard, stack: StackSummary): Promise<string | undefined> {
  if (!stack.version) return undefined;
  if (stack.settings.pinned) return stack.version;
  const sources = await client.sources().catch(() => undefined);
  const source = sources?.items.find(({ programs }) => programs.some(({ name }) => name === stack.program));
  return source && !source.follow ? stack.version : undefined;
}

/** The JSON Schema of a program's inputs, which decides whether `1.10` or `no` is text. Null if it is not known. */
export async function inputsSchema(client: Stackyard, { program, version }: Code): Promise<JsonObject | null> {
  if (!program) return null;
  const found = await client.program(program, { version }).catch(() => null);
  return found?.inputs ?? null;
}

/** The schema of inputs for a change to many stacks, which is that of the first stack that matches. */
export async function schemaOfMatching(
  client: Stackyard,
  filter: StackFilter,
  version?: string,
): Promise<JsonObject | null> {
  const first = (await client.stacks(filter)).items.find((stack) => stack.program);
  return inputsSchema(client, {
    program: first?.program ?? filter.program,
    version: version ?? (first && (await keptVersionOf(client, first))),
  });
}

/** As with kubectl, `key=value` sets a label and `key-` removes it. */
export function readLabelFlags(texts: string[] | undefined): LabelPatch | undefined {
  const parse = (text: string): [key: string, value: string | null] => {
    const removedKey = /^([^=]+)-$/.exec(text)?.[1];
    return removedKey ? [removedKey, null] : splitPair("--label", text);
  };
  return texts && Object.fromEntries(texts.map(parse));
}

/** The flags that mean this scope, for a command to copy. They are quoted, since a shell would expand a selector's "!". */
export function asFlags(scope: Record<string, string | undefined>): string[] {
  return Object.entries(scope).flatMap(([name, value]) => (value ? `--${name} '${value}'` : []));
}

export function stackOfUrn(urn: string): string {
  const [, stack, project] = /^urn:pulumi:([^:]+)::([^:]+)::/.exec(urn) ?? [];
  if (!stack || !project) {
    throw usageError(
      "That is not a URN. `stackyard resources` and `stackyard orphans` list them; quote one that holds a $.",
    );
  }
  return stackIdOf({ project, stack });
}

/** Turns each `--set a.b=1` into a part of one merge patch. */
async function readSet(pairs: string[], schema: JsonObject | null): Promise<JsonObject> {
  const { parseValue } = await loadParsers();
  const patch = emptyObject();
  for (const pair of pairs) {
    const [key, text] = splitPair("--set", pair);
    const path = fieldPath("--set", key);
    try {
      setAt(patch, path, parseValue(text, schema, path));
    } catch (error) {
      throw error instanceof StackyardError ? usageError(`--set ${key}: ${error.message}`) : error;
    }
  }
  return patch;
}

/** The secrets of `--secrets`, `--secret-env` and `--secret-file`. Where two give the same name, the later one wins. */
async function readSecretFlags(flags: ChangeFlags): Promise<Map<string, string | null>> {
  const secrets = new Map(await secretsIn(flags.secrets));
  for (const given of flags.secretEnv ?? []) {
    const [name, variable] = given.includes("=") ? splitPair("--secret-env", given) : [given, given];
    const value = process.env[variable];
    if (!value) throw usageError(`--secret-env ${name}: its environment variable is empty or not set.`);
    secrets.set(name, value);
  }
  for (const pair of flags.secretFile ?? []) {
    const [name, path] = splitPair("--secret-file", pair);
    const { readWholeSecret } = await loadParsers();
    secrets.set(name, await readWholeSecret(path));
  }
  return secrets;
}

/** The Pulumi config of `--config` and `--secret-config`. A null deletes the key. */
async function readConfigFlags(flags: ChangeFlags): Promise<Map<string, Json>> {
  const config = new Map<string, Json>();
  for (const pair of flags.config ?? []) {
    const [key, text] = splitPair("--config", pair);
    config.set(key, text === "null" ? null : text);
  }
  for (const [key, value] of await secretsIn(flags.secretConfig)) {
    config.set(key, value === null ? null : { value, secret: true });
  }
  return config;
}

/** Turns config whose keys are paths into one merge patch. */
function configPatchOf(config: Map<string, Json>): JsonObject {
  if (config.size === 0) throw usageError("--path needs a key to apply to. Add --config or --secret-config.");
  const patch = emptyObject();
  for (const [key, value] of config) {
    const path = fieldPath("--path", withoutBrackets(key));
    setAt(patch, path, typeof value === "string" ? typedAsPulumiDoes(value) : value);
  }
  return patch;
}

/** Pulumi writes a field with a dot in its name as `a["b.c"]`. This gives `a.b\.c`, which means the same here. */
function withoutBrackets(key: string): string {
  const dotted = key.replace(/\.?\["([^"]*)"\]/g, (_match, field: string) => `.${field.replaceAll(".", "\\.")}`);
  // The first field, with or without a namespace, has no dot before it.
  return key.includes('["') ? dotted.replace(/^([^:.]*:)?\./, "$1") : key;
}

/** `pulumi config set --path` knows booleans and whole numbers. It takes all else, even 1.5 or 007, for text. */
function typedAsPulumiDoes(text: string): Json {
  if (text === "true" || text === "false") return text === "true";
  const isWholeNumber = /^(0|-?[1-9]\d*)$/.test(text) && Number.isSafeInteger(Number(text));
  return isWholeNumber ? Number(text) : text;
}

async function secretsIn(path: string | undefined): Promise<[name: string, value: string | null][]> {
  if (path === undefined) return [];
  const { readSecrets } = await loadParsers();
  return Object.entries(await readSecrets(path));
}

export function timeFromNow(seconds: number): string {
  const time = new Date(Date.now() + seconds * 1000);
  if (Number.isNaN(time.getTime())) throw usageError("That time is too far from now.");
  return time.toISOString();
}

/** A number stands for that many seconds ago. */
export function timeOf(given: string | number | undefined): string | undefined {
  return typeof given === "number" ? timeFromNow(-given) : given;
}
