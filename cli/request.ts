// Turns flags and users' files into the fields of a request.
import type { Stackyard } from "../client/sdk/client.js";
import { StackyardError } from "../model/errors.js";
import { isObject, type Json, type JsonObject } from "../model/json.js";
import type { Change } from "../model/request.js";

export interface ChangeFlags {
  program?: string;
  inputs?: string;
  set?: string[];
  secrets?: string;
  secretEnv?: string[];
  secretFile?: string[];
  config?: string[];
  secretConfig?: string;
  profile?: string[];
}

const usage = (message: string): StackyardError => new StackyardError("invalid_request", message);

export function splitPair(flag: string, text: string): [key: string, value: string] {
  const at = text.indexOf("=");
  // The text is not quoted, since it could be a secret that was given by mistake.
  if (at < 1) throw usage(`${flag} takes key=value.`);
  return [text.slice(0, at), text.slice(at + 1)];
}

/** The program's schema decides whether `1.10` or `no` is text. */
export async function inputsSchema(client: Stackyard, program: string | null | undefined): Promise<JsonObject | null> {
  return program
    ? client.program(program).then(
        ({ inputs }) => inputs,
        () => null,
      )
    : null;
}

/** `a.b=1` nests, and `a\.b=1` does not. */
export async function readSet(pairs: string[], schema: JsonObject | null): Promise<JsonObject> {
  const { parseValue, schemaAt } = await import("./files/index.js");
  const patch = Object.create(null) as JsonObject;
  for (const pair of pairs) {
    const [key, text] = splitPair("--set", pair);
    const path = key.split(/(?<!\\)\./).map((part) => part.replaceAll("\\.", "."));
    if (path.some((part) => part === "" || /\[\d+\]$/.test(part)))
      throw usage(`--set ${key}: not a path of fields. A list is set whole: key=[a, b].`);
    let target = patch;
    for (const part of path.slice(0, -1)) {
      const inner = target[part];
      target = target[part] =
        isObject(inner) && Object.hasOwn(target, part) ? inner : (Object.create(null) as JsonObject);
    }
    try {
      target[path.at(-1) ?? ""] = parseValue(text, schemaAt(schema ?? undefined, path));
    } catch (error) {
      throw error instanceof StackyardError ? usage(`--set ${key}: ${error.message}`) : error;
    }
  }
  return patch;
}

export async function readChange(client: Stackyard, stack: string, flags: ChangeFlags): Promise<Change> {
  const change: Change = { program: flags.program, profiles: flags.profile };
  const secretFiles = (flags.secretFile ?? []).map((pair) => splitPair("--secret-file", pair));
  const paths = [flags.inputs, flags.secrets, flags.secretConfig, ...secretFiles.map(([, path]) => path)];
  if (paths.filter((path) => path === "-").length > 1) throw usage("Only one flag can read standard input.");
  const files = (): Promise<typeof import("./files/index.js")> => import("./files/index.js");

  if (flags.inputs !== undefined || flags.set) {
    const schema = await inputsSchema(
      client,
      flags.program ??
        (await client.stack(stack).then(
          ({ program }) => program,
          () => null,
        )),
    );
    if (flags.inputs !== undefined) change.inputs = await (await files()).readDocument(flags.inputs, { schema });
    if (flags.set) change.set = await readSet(flags.set, schema);
  }

  const secrets = flags.secrets === undefined ? [] : Object.entries(await (await files()).readSecrets(flags.secrets));
  for (const given of flags.secretEnv ?? []) {
    const [name, variable] = given.includes("=") ? splitPair("--secret-env", given) : [given, given];
    const value = process.env[variable];
    if (!value) throw usage(`--secret-env ${name}: its environment variable is empty or not set.`);
    secrets.push([name, value]);
  }
  for (const [name, path] of secretFiles) {
    const text = (await (await import("./files/text.js")).readText(path)).text;
    // `echo` and editors end a one-line token with a newline. A key file keeps its own.
    secrets.push([name, /^[^\n]*\n$/.test(text) ? text.replace(/\r?\n$/, "") : text]);
  }
  if (secrets.length > 0) change.secrets = Object.fromEntries(secrets);

  const config = (flags.config ?? [])
    .map((pair) => splitPair("--config", pair))
    .map(([key, text]): [string, Json] => [key, text === "null" ? null : text]);
  for (const [key, value] of flags.secretConfig === undefined
    ? []
    : Object.entries(await (await files()).readSecrets(flags.secretConfig))) {
    config.push([key, value === null ? null : { value, secret: true }]);
  }
  if (config.length > 0) change.config = Object.fromEntries(config);
  return change;
}
