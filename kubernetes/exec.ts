import { pickBy } from "es-toolkit";
import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import { networkVariables } from "../network/variables.js";
import type { Current, ExecPlugin } from "./kubeconfig.js";

/** The variables and files of a deployment that a credential plugin may use. */
export interface Surroundings {
  env: Record<string, string | undefined>;
  /** Each file's text, by its relative path. Those under `home/` are the plugin's HOME, unless `env` sets HOME. */
  files: Record<string, string>;
  signal?: AbortSignal;
}

const pluginTimeoutMs = 30_000;
const maxQuotedLength = 300;

const credentialSchema = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

type ExecCredential = z.output<typeof credentialSchema>["status"];

/** Runs a kubeconfig's credential plugin. The client library's own runner would hand it this process's environment. */
export async function execCredential(
  plugin: ExecPlugin,
  { cluster }: Current["cluster"],
  run: Surroundings,
): Promise<ExecCredential> {
  const folder = await mkdtemp(join(tmpdir(), "stackyard-exec-"));
  try {
    await writeFiles(folder, run.files);
    const spec = { interactive: false, cluster: plugin.provideClusterInfo ? cluster : undefined };
    const env = {
      ...pickBy(process.env, (_value, name) => networkVariables.test(String(name))),
      PATH: process.env.PATH,
      HOME: join(folder, "home"),
      ...run.env,
      ...Object.fromEntries(plugin.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec }),
    };
    return parseCredential(plugin, await runPlugin(plugin, { env, cwd: folder, signal: run.signal }));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function writeFiles(folder: string, files: Surroundings["files"]): Promise<void> {
  await mkdir(join(folder, "home"));
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text, { mode: 0o600 });
  }
}

/**
 * Gives the plugin's standard output. This uses `execFile`, not execa: after a timeout, execa waits for the plugin's
 * own children to close their output, so a shell script around a hung command would hang the health gate.
 */
function runPlugin(
  { command, args }: ExecPlugin,
  options: { env: NodeJS.ProcessEnv; cwd: string; signal?: AbortSignal },
): Promise<string> {
  return new Promise((resolve, reject) => {
    const limited = { ...options, timeout: pluginTimeoutMs, killSignal: "SIGKILL" as const };
    const child = execFile(command, args, limited, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      // Node's own message quotes the arguments, which can hold a client secret.
      const ending = error.code ?? error.signal;
      const lastLine = stderr.trim().split("\n").at(-1)?.slice(0, maxQuotedLength);
      const detail = lastLine ? `${ending}: ${lastLine}` : ending;
      reject(new Error(`the credential plugin ${command} failed (${detail})`));
    });
    child.stdin?.end();
  });
}

function parseCredential(plugin: ExecPlugin, output: string): ExecCredential {
  try {
    return credentialSchema.parse(JSON.parse(output)).status;
  } catch {
    // The parsers' own messages could quote a token.
    throw new Error(`the credential plugin ${plugin.command} printed no ExecCredential`);
  }
}
