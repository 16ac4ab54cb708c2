// What a run may see of the worker's environment. Everything else, the store's key above all, stays out.
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import type { Settings } from "../../model/settings.js";

const always: RegExp =
  /^(PATH|LANG|LC_\w+|TZ|USER|LOGNAME|(HTTPS?|NO|ALL)_PROXY|(https?|no|all)_proxy|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/;

/** `PULUMI_OPTION_*` would set flags behind Stackyard's back, and without checkpoints a crash forgets resources. */
const pulumiVariable: RegExp = /^PULUMI_(?!OPTION_|HOME$|STACK$|SKIP_CHECKPOINTS$|NODEJS_)/;

/** What the CLI needs to reach a state backend or a key service, by the URL's scheme. */
const byScheme: Record<string, RegExp> = {
  s3: /^AWS_/,
  awskms: /^AWS_/,
  gs: /^GOOGLE_(APPLICATION_CREDENTIALS|CREDENTIALS)$/,
  gcpkms: /^GOOGLE_(APPLICATION_CREDENTIALS|CREDENTIALS)$/,
  azblob: /^AZURE_/,
  azurekeyvault: /^AZURE_/,
  hashivault: /^VAULT_/,
  postgres: /^PG[A-Z]+$/,
};

const looksSecret: RegExp = /PASSPHRASE$|PASSWORD$|SECRET|TOKEN$|_KEY$|^GOOGLE_CREDENTIALS$/;

export interface Environment {
  env: Record<string, string>;
  /** By path from the working directory. */
  files: Record<string, string>;
  sensitive: string[];
}

function pick(env: Settings["env"], wanted: (name: string) => boolean | undefined): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined && !!wanted(entry[0])),
  );
}

/** For a runner and a program host that have no job yet. */
export const bareEnvironment = (settings: Settings): Record<string, string> =>
  pick(settings.env, (name) => always.test(name));

export function runEnvironment(settings: Settings, backendUrl: string, pulumi: string): Environment {
  const schemes = [backendUrl, settings.secretsProvider ?? ""].map((url) => byScheme[url.split(":")[0] ?? ""]);
  const passed = pick(
    settings.env,
    (name) =>
      [always, pulumiVariable, ...schemes].some((pattern) => pattern?.test(name)) || settings.passEnv.includes(name),
  );
  const password = /^\w+:\/\/[^/:]*:([^/]*)@/.exec(backendUrl)?.[1];
  const sensitive = [...Object.values(pick(passed, (name) => looksSecret.test(name))), ...(password ? [password] : [])];
  const sdk = dirname(createRequire(import.meta.url).resolve("@pulumi/pulumi"));
  const env = {
    ...passed,
    // The SDK's folder has the launcher of dynamic providers, which looks for the SDK and for `node` itself.
    PATH: [passed.PATH, dirname(pulumi), dirname(process.execPath), sdk].filter(Boolean).join(delimiter),
    NODE_PATH: join(sdk, "..", ".."),
    PYTHONDONTWRITEBYTECODE: "1",
    PULUMI_BACKEND_URL: withoutSidecars(backendUrl),
    PULUMI_SKIP_UPDATE_CHECK: "true",
    // `--event-log` does not exist without it.
    PULUMI_DEBUG_COMMANDS: "true",
    PULUMI_AUTOMATION_API: "true",
  };
  return backendUrl.startsWith("s3://") ? withStateProfile(env, sensitive, settings) : { env, files: {}, sensitive };
}

/**
 * A file backend replaces a checkpoint atomically, but rewrites the `.attrs` file beside it in place. A kill in that
 * instant leaves the stack unreadable. Pulumi needs nothing from those files, so none is written.
 */
function withoutSidecars(url: string): string {
  if (!url.startsWith("file://") || /[?&]metadata=/.test(url)) return url;
  return `${url}${url.includes("?") ? "&" : "?"}metadata=skip`;
}

/**
 * The backend and the AWS provider read the same variables. The backend's keys move to a profile that its URL names,
 * so that a tenant's keys do not displace them, and no provider picks them up by default.
 */
function withStateProfile(all: Record<string, string>, sensitive: string[], settings: Settings): Environment {
  const { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: key, AWS_SESSION_TOKEN: token, ...rest } = all;
  const [base, query] = (all.PULUMI_BACKEND_URL ?? "").split("?");
  const options = new URLSearchParams(query);
  const region = all.AWS_REGION ?? all.AWS_DEFAULT_REGION;
  if (region && !options.has("region")) options.set("region", region);
  const url = (): string => (options.size > 0 ? `${base}?${options.toString()}` : (base ?? ""));
  if (!id || !key || options.has("profile")) {
    const files = {
      AWS_SHARED_CREDENTIALS_FILE: join(homedir(), ".aws/credentials"),
      AWS_CONFIG_FILE: join(homedir(), ".aws/config"),
    };
    return { env: { ...files, ...all, PULUMI_BACKEND_URL: url() }, files: {}, sensitive };
  }
  options.set("profile", "stackyard-state");
  const lines = [
    "[stackyard-state]",
    `aws_access_key_id=${id}`,
    `aws_secret_access_key=${key}`,
    token && `aws_session_token=${token}`,
  ];
  const shared = settings.secretsProvider?.startsWith("awskms:") || settings.passEnv.includes("AWS_ACCESS_KEY_ID");
  return {
    env: {
      ...(shared ? all : rest),
      PULUMI_BACKEND_URL: url(),
      AWS_SHARED_CREDENTIALS_FILE: "../../state-credentials",
    },
    files: { "../../state-credentials": `${lines.filter(Boolean).join("\n")}\n` },
    sensitive,
  };
}
