// What all sequences share: the real CLI, and one key for their secrets, which Vault wraps.
import { spawn } from "node:child_process";
import { createDecipheriv, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { State } from "../../state/snapshot.js";
import { startDeadProxy } from "../support/dead-proxy.js";
import { output } from "../support/process.js";
import { vaultVariables, wrapWithVault } from "../support/vault.js";
import { tempDir } from "../support/yard.js";
import { PROJECT, STACK } from "./declarations.js";
import { grpc, listen } from "./grpc.js";
import { addProgram } from "./program.js";
import { addProvider, type Scene } from "./provider.js";
import type { Operation } from "./sequence.js";

const HUNG_MS = 120_000;
const stackFlags = ["--stack", `organization/${PROJECT}/${STACK}`, "--non-interactive"];

export type Lab = Awaited<ReturnType<typeof openLab>>;

export async function openLab(pulumi: string, vaultUrl: string) {
  const dir = tempDir();
  const proxy = await startDeadProxy();
  const dataKey = randomBytes(32);
  const { STACKYARD_SECRETS_PROVIDER: secretsprovider, ...vault } = vaultVariables(vaultUrl);
  const header = { secretsprovider, encryptedkey: await wrapWithVault(vaultUrl, dataKey) };
  const env = {
    ...vault,
    ...proxy.env,
    HOME: dir,
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    // Memory is plentiful, and collecting it often would only slow each short command.
    GOGC: "300",
  };

  function writeProject(folder: string, config: Operation["config"] = { value: 0, zone: 0 }) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "Pulumi.json"), JSON.stringify({ name: PROJECT, runtime: "nodejs" }));
    const values = { "mock:value": `${config.value}`, "mock:zone": `${config.zone}` };
    writeFileSync(join(folder, `Pulumi.${STACK}.json`), JSON.stringify({ ...header, config: values }));
  }

  /** `backend` has the variables that name the backend. */
  function command(cwd: string, backend: object, args: string[]) {
    return output(pulumi, args, { cwd, env: { ...env, ...backend, PULUMI_HOME: join(cwd, "home") } });
  }

  /** `moments` has the state that a crash would have left at each change, by all that had happened until then. */
  async function operate(cwd: string, backend: object, operation: Operation, read: () => State | Promise<State>) {
    writeProject(cwd, operation.config);
    const server = new grpc.Server();
    const scene = { operation, seen: [], hasStruck: false } as unknown as Scene;
    const moments = new Map<string, State>();
    scene.onChange = async () => {
      if (!operation.isParallel) moments.set(scene.seen.join("\n"), await read());
    };
    addProvider(server, scene);
    addProgram(server, scene, () => `127.0.0.1:${port}`);
    const port = await listen(server);

    const parallel = operation.isParallel ? 16 : 1;
    const flags = ["--yes", "--skip-preview", `--parallel=${parallel}`, `--client=127.0.0.1:${port}`, ...stackFlags];
    const variables = { ...env, ...backend, PULUMI_HOME: join(cwd, "home"), PULUMI_DEBUG_PROVIDERS: `mock:${port}` };
    const cli = spawn(pulumi, [...operation.args, ...flags], {
      cwd,
      env: variables,
      timeout: HUNG_MS,
      killSignal: "SIGQUIT",
    });
    let log = "";
    for (const stream of [cli.stdout, cli.stderr]) stream.on("data", (text) => (log += text));
    scene.signal = (name) => cli.kill(name);
    scene.exited = once(cli, "close");
    await scene.exited;
    server.forceShutdown();
    return { seen: scene.seen, hasStruck: scene.hasStruck, code: cli.exitCode, log, moments };
  }

  function decrypt(ciphertext: string) {
    const [, nonce, sealed] = ciphertext.split(":").map((part) => Buffer.from(part, "base64"));
    const decipher = createDecipheriv("aes-256-gcm", dataKey, nonce).setAuthTag(sealed.subarray(-16));
    return Buffer.concat([decipher.update(sealed.subarray(0, -16)), decipher.final()]).toString();
  }

  const emptyBackend = join(dir, "empty");
  writeProject(emptyBackend);
  const init = ["stack", "init", STACK, "--secrets-provider", secretsprovider, "--non-interactive"];
  await command(emptyBackend, { PULUMI_BACKEND_URL: `file://${emptyBackend}` }, init);

  return {
    dir,
    /** A `file://` backend whose stack has just been made. */
    emptyBackend,
    version: (await command(emptyBackend, { PULUMI_BACKEND_URL: "file://." }, ["version"])).trim().replace(/^v/, ""),
    writeProject,
    operate,
    decrypt,
    onStack: (cwd: string, backend: object, args: string[]) => command(cwd, backend, [...args, ...stackFlags]),
    close() {
      proxy.close();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
