import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { Current, ExecPlugin } from "./kubeconfig.js";

/** What a credential plugin may see of the run. */
export interface Surroundings {
  env: Record<string, string | undefined>;
  /** Text by path. Those under `home/` make up the plugin's HOME, unless `env` names one. */
  files: Record<string, string>;
  signal?: AbortSignal;
}

const credentialSchema = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

export type ExecCredential = z.output<typeof credentialSchema>["status"];

/** Runs a kubeconfig's credential plugin. The client library's own runner would hand it this process's environment. */
export async function execCredential(
  plugin: ExecPlugin,
  { cluster }: Current["cluster"],
  run: Surroundings,
): Promise<ExecCredential> {
  const folder = await mkdtemp(join(tmpdir(), "stackyard-exec-"));
  try {
    await mkdir(join(folder, "home"));
    for (const [path, text] of Object.entries(run.files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text, { mode: 0o600 });
    }
    const spec = { interactive: false, ...(plugin.provideClusterInfo && { cluster }) };
    const env = {
      PATH: process.env.PATH,
      HOME: join(folder, "home"),
      ...run.env,
      ...Object.fromEntries(plugin.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec }),
    };
    const output = await new Promise<string>((resolve, reject) => {
      const options = { env, cwd: folder, signal: run.signal, timeout: 30_000, killSignal: "SIGKILL" as const };
      const child = execFile(plugin.command, plugin.args, options, (error, stdout, stderr) => {
        // Node's own message quotes the arguments, which can hold a client secret.
        const said = stderr.trim().split("\n").at(-1)?.slice(0, 300);
        const how = `${error?.code ?? error?.signal}${said ? `: ${said}` : ""}`;
        if (error) reject(new Error(`the credential plugin ${plugin.command} failed (${how})`));
        else resolve(stdout);
      });
      child.stdin?.end();
    });
    try {
      return credentialSchema.parse(JSON.parse(output)).status;
    } catch {
      throw new Error(`the credential plugin ${plugin.command} printed no ExecCredential`);
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
