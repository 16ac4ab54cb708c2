// Config reaches the engine as a `Pulumi.<stack>.yaml` that is written for each run. No value is ever an argument.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Document, isMap, parse, parseDocument, Scalar, visit } from "yaml";
import { StackyardError } from "../../model/errors.js";
import { canonical, stringsIn, type Json, type JsonObject } from "../../model/json.js";
import type { SecretsHeader } from "../../model/run.js";
import { isSecretConfig, qualify } from "../../model/spec.js";
import { updateStack } from "../../store/rows.js";
import type { Session } from "./session.js";

/** Secret config as Pulumi encrypted it. Each value costs a CLI process, so it is encrypted once. */
interface SecureConfig {
  header: SecretsHeader;
  entries: Record<string, { plain: string; secure: string }>;
}

export const CONFIG_FILE: string = "stackyard-config.yaml";
const headerKeys = ["secretsprovider", "encryptedkey", "encryptionsalt"] as const;

/** The text of the stack's file: the project's own, if any, under the profiles' defaults and the stack's config. */
export async function stackFile(session: Session, withConfig: boolean): Promise<string> {
  const { stack, context } = session;
  const document = await ownFile(session);
  const cache = context.store.keys.open<SecureConfig>(stack.secure_config, stack.id);
  const { secretsProvider } = context.settings;
  // The secrets provider that a stack already has is kept, whatever the settings say.
  let header = pickHeader(document.toJS()) ??
    session.facts?.header ??
    cache?.header ?? { secretsprovider: secretsProvider };

  if (withConfig) {
    const config = configOf(session);
    const secrets = Object.entries(config).flatMap(([key, value]) =>
      isSecretConfig(value) ? [[key, value.value] as const] : [],
    );
    const secure = await encrypt(
      session,
      header,
      secrets,
      canonical(cache?.header) === canonical(header) ? cache : null,
    );
    header = secure.header;
    if (!isMap(document.get("config"))) document.set("config", document.createNode({}));
    const short = (key: string): string => key.replace(`${stack.project}:`, "");
    const has = (key: string): boolean => document.hasIn(["config", key]) || document.hasIn(["config", short(key)]);
    for (const [key, value] of Object.entries(session.profileConfig))
      if (!has(key)) document.setIn(["config", key], quoted(document, value));
    for (const [key, value] of Object.entries(config)) {
      document.deleteIn(["config", short(key)]);
      const entry = secure.entries[key];
      // Pulumi hands a program every value as text. A mapping stays one, unless it would be taken for a ciphertext.
      const plain = typeof value === "object" && !canonical(value).includes('"secure"') ? value : textOf(value);
      document.setIn(["config", key], quoted(document, entry ? { secure: entry.secure } : plain));
    }
  }
  for (const key of headerKeys) if (header[key]) document.set(key, header[key]);
  return document.toString({ lineWidth: 0 });
}

/** A user's project has no `run` function to hand inputs and secrets to, so it gets them as config. */
function configOf({ spec, project, stack }: Session): JsonObject {
  if (!project) return spec.config;
  const secrets = Object.entries(spec.secrets).map(([key, value]): [string, Json] => [key, { value, secret: true }]);
  const given = [...Object.entries(spec.inputs), ...secrets].map(
    ([key, value]) => [qualify(key, stack.project), value] as const,
  );
  return { ...spec.config, ...Object.fromEntries(given.filter(([, value]) => value !== null)) };
}

async function ownFile({ project, stack }: Session): Promise<Document> {
  for (const extension of project ? ["yaml", "yml"] : []) {
    const path = join(project?.folder ?? "", project?.configDir ?? "", `Pulumi.${stack.stack}.${extension}`);
    const text = await readFile(path, "utf8").catch(() => undefined);
    if (text === undefined) continue;
    // The failsafe schema leaves every scalar as it was written, for Pulumi to read in its own way.
    const document = parseDocument(text, { schema: "failsafe" });
    const [error] = document.errors;
    if (error) throw new StackyardError("invalid_file", `${path}, line ${error.linePos?.[0].line}: ${error.code}`);
    if (isMap(document.contents)) return document;
  }
  return new Document({});
}

function pickHeader(file: unknown): SecretsHeader | undefined {
  const { secretsprovider, encryptedkey, encryptionsalt } = (file ?? {}) as SecretsHeader;
  const header = { secretsprovider, encryptedkey, encryptionsalt };
  return stringsIn(header).length > 0 ? header : undefined;
}

const textOf = (value: Json): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Quotes every string, so that no YAML dialect takes one for a number or a boolean, and no other scalar. */
function quoted(document: Document, value: Json): unknown {
  const node = new Document(value);
  visit(node, {
    Scalar(_key, scalar) {
      scalar.type = typeof scalar.value === "string" ? Scalar.QUOTE_DOUBLE : Scalar.PLAIN;
      if (document.schema.name === "failsafe") scalar.value = String(scalar.value);
    },
  });
  return node.contents;
}

async function encrypt(
  session: Session,
  header: SecretsHeader,
  secrets: (readonly [string, string])[],
  cache: SecureConfig | null,
): Promise<SecureConfig> {
  const result: SecureConfig = { header, entries: {} };
  const missing = secrets.filter(([key, plain]) => {
    const known = cache?.entries[key];
    if (known?.plain === plain) result.entries[key] = known;
    return known?.plain !== plain;
  });
  if (missing.length === 0) return result;

  const files = { [CONFIG_FILE]: JSON.stringify(header) };
  const file = await session.shell(async (shell) => {
    const set = ["config", "set", "--secret", "--stack", session.stackName, "--config-file", CONFIG_FILE];
    // The CLI drops one newline from the end of its input.
    for (const [index, [, plain]] of missing.entries()) await shell.run([...set, `stackyard:s${index}`], `${plain}\n`);
    return parse(await readFile(join(shell.cwd, CONFIG_FILE), "utf8")) as {
      config: Record<string, { secure: string }>;
    };
  }, files);
  result.header = pickHeader(file) ?? {};
  for (const [index, [key, plain]] of missing.entries()) {
    result.entries[key] = { plain, secure: file.config[`stackyard:s${index}`]?.secure ?? "" };
  }
  const { db, keys } = session.context.store;
  await updateStack(db, session.stack, { secure_config: keys.seal(result, session.stack.id) });
  return result;
}
