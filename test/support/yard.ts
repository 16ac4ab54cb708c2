// The real service for a test: `stackyard serve` and `stackyard worker`, each a process, on Temporal's dev server.
import { Client, Connection } from "@temporalio/client";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { Stackyard, type Deployment, type DeploymentRequest } from "../../client/sdk/index.js";
import { mergePatch, type JsonObject } from "../../model/json.js";
import type { RunProcesses } from "../../model/runs/run.js";
import { openStateStore } from "../../state/packing.js";
import { readCurrentState, replayStateVersion } from "../../state/read.js";
import type { Snapshot } from "../../state/snapshot.js";
import { connect } from "../../store/connect.js";
import { Keyring } from "../../store/keyring.js";
import { findStack } from "../../store/stacks.js";
import { findNewestStateVersion } from "../../store/state-versions.js";
import { Cloud } from "./cloud.js";
import { makeKey } from "./keys.js";
import { freePort, output } from "./process.js";
import {
  isRunning,
  isStopped,
  killAllUnder,
  node,
  processesUnder,
  providersBin,
  root,
  runCli,
  Service,
  shortLivedVariables,
  signalAll,
} from "./service.js";
import { openNamespace, startOwnTemporal } from "./temporal.js";
import { tool } from "./tools.js";
import { until } from "./until.js";
import { vaultVariables } from "./vault.js";

export const fixturePrograms = join(root, "test", "fixtures", "programs");

export interface YardOptions {
  /** Default: test/fixtures/programs. */
  programs?: string[];
  /** Laid over the settings file. */
  settings?: object;
  env?: Record<string, string>;
  /** Folders to put on PATH. */
  path?: string[];
  pulumi?: string;
  /** State is kept in the folder `state`, and not in the store. */
  fileBackend?: boolean;
  /** The API's. */
  port?: number;
  /** The `main.js` of another build, for the API and the workers. */
  cli?: string;
  /** For a test that stops Temporal, or searches its files. Otherwise the yard gets a namespace on a shared server. */
  ownTemporal?: boolean;
  /** Default: 1. */
  workers?: number;
  /** New stacks use the passphrase. Otherwise they get keys of their own, or on files in the full suite use Vault. */
  passphrase?: boolean;
  /** Runs go in the sandbox, and see the mock cloud and its provider. TEST_SANDBOX=1 tries any test so, with all temporary folders. */
  sandbox?: boolean;
}

export type Yard = Awaited<ReturnType<typeof startYard>>;

export function tempDir() {
  return realpathSync(mkdtempSync(join(tmpdir(), "stackyard-test-")));
}

export async function startYard(options: YardOptions = {}) {
  const dir = tempDir();
  const pulumi = options.pulumi ?? (await tool(process.env.TEST_CURRENT_PULUMI ? "pulumi-current" : "pulumi"));
  // The benchmarks and the long chaos run have no shared server.
  const isShared = process.env.TEST_TEMPORAL_ADDRESS && !options.ownTemporal;
  const temporalServer = await (isShared ? openNamespace() : startOwnTemporal(dir));
  const written = options.sandbox ? join(dir, "cloud") : tmpdir();
  const isSandboxed = options.sandbox ?? process.env.TEST_SANDBOX;
  const sandbox = isSandboxed ? { read: [join(root, "test")], write: [written] } : false;
  const settings = {
    programs: options.programs ?? [fixturePrograms],
    runsDir: join(dir, "runs"),
    engine: { retrySeconds: 0.1, sandbox },
    temporal: { uiUrl: temporalServer.uiUrl },
  };
  const merged = mergePatch(settings as JsonObject, (options.settings ?? {}) as JsonObject) as { passEnv?: string[] };
  const passEnv = [...(merged.passEnv ?? []), ...Object.keys(shortLivedVariables)];
  writeFileSync(join(dir, "stackyard.yaml"), JSON.stringify({ ...merged, passEnv }));
  const port = options.port ?? (await freePort());
  const vaultUrl =
    process.env.TEST_CURRENT_PULUMI && options.fileBackend && !options.passphrase && process.env.TEST_VAULT_URL;
  const env = {
    PATH: [...(options.path ?? []), providersBin, process.env.PATH].join(delimiter),
    HOME: dir,
    // Every process of the yard inherits it, even a runner, and so can be found at the end.
    LOGNAME: dir,
    STACKYARD_URL: `http://127.0.0.1:${port}`,
    STACKYARD_TOKEN: "test-admin-token",
    STACKYARD_ENCRYPTION_KEY: makeKey(),
    STACKYARD_DATABASE_URL: join(dir, "store.db"),
    STACKYARD_PULUMI: pulumi,
    TEMPORAL_ADDRESS: temporalServer.address,
    TEMPORAL_NAMESPACE: temporalServer.namespace,
    PULUMI_BACKEND_URL: options.fileBackend ? `file://${join(dir, "state")}` : "stackyard",
    PULUMI_CONFIG_PASSPHRASE: "test-state-passphrase",
    ...(vaultUrl && vaultVariables(vaultUrl)),
    ...(options.passphrase && !options.fileBackend && { STACKYARD_SECRETS_PROVIDER: "passphrase" }),
    ...shortLivedVariables,
    ...options.env,
  };
  const connection = Connection.lazy({
    address: temporalServer.address,
    channelArgs: { "grpc.max_reconnect_backoff_ms": 500 },
  });
  const client = new Stackyard({ url: env.STACKYARD_URL, token: env.STACKYARD_TOKEN });
  const db = connect(env.STACKYARD_DATABASE_URL, 2);
  const cloud = new Cloud(join(dir, "cloud"));
  const services: Service[] = [];
  let otherBuild = options.cli;

  function start(args: string[], more: object = {}) {
    const service = new Service(
      args,
      { cwd: dir, env: { ...env, ...more } },
      otherBuild ? [...node, otherBuild] : undefined,
    );
    services.push(service);
    return service;
  }
  /** Workers with different `host` names have different data directories, so they cannot see each other's runners. */
  const startWorker = (host = "host-1", more: object = {}, args: string[] = []) =>
    start(["worker", "--data-dir", join(dir, host), ...args], { LOGNAME: join(dir, host), ...more }).says(
      "worker ready",
    );
  const startApi = (at = port, more: object = {}) => start(["serve", "--port", `${at}`], more).says("listening");

  async function stop() {
    await Promise.all(services.map((service) => service.kill()));
    await Promise.all([connection.close(), db.destroy()]);
    await killAllUnder(dir);
    await temporalServer.stop();
    rmSync(dir, { recursive: true, force: true });
  }

  const hosts = Array.from({ length: options.workers ?? 1 }, (_, index) => `host-${index + 1}`);
  const [api, ...workers] = await Promise.all([startApi(), ...hosts.map((host) => startWorker(host))]).catch(
    async (error) => {
      await stop();
      throw error;
    },
  );

  const submit = (stack: string, request: DeploymentRequest) => client.deploy(stack, request);
  const deploy = async (stack: string, request: DeploymentRequest) => client.wait((await submit(stack, request)).id);
  /** An `up` of the `things` program. */
  const things = (inputs: object = {}, more: Partial<DeploymentRequest> = {}): DeploymentRequest => ({
    ...{ operation: "up", program: "things", inputs: { cloud: cloud.dir, ...inputs } as JsonObject },
    ...more,
  });
  const stateFile = (stack: string) => join(dir, "state", ".pulumi", "stacks", `${stack}.json`);
  const locksDir = (stack: string) => join(dir, "state", ".pulumi", "locks", "organization", stack);
  const isInStore = env.PULUMI_BACKEND_URL === "stackyard";
  const plainBackend = isInStore && { PULUMI_BACKEND_URL: `file://${join(dir, "state")}` };
  const openStates = () => openStateStore({ db, keys: new Keyring(env.STACKYARD_ENCRYPTION_KEY) });

  async function isInStoreNow(stack: string) {
    const backend = (await findStack(db, stack))?.backend;
    return backend ? backend === "stackyard" : isInStore;
  }

  async function inStore(stack: string) {
    const state = await readCurrentState(await openStates(), stack);
    const isOpen = (await findNewestStateVersion(db, stack))?.status === "running";
    return { exists: state !== undefined, snapshot: state?.deployment, locks: isOpen ? ["an open update"] : [] };
  }

  function inFolder(stack: string) {
    const exists = existsSync(stateFile(stack));
    const checkpoint = exists ? JSON.parse(readFileSync(stateFile(stack), "utf8")).checkpoint : undefined;
    const names = existsSync(locksDir(stack)) ? readdirSync(locksDir(stack)) : [];
    const snapshot: Snapshot | undefined = checkpoint?.latest ?? checkpoint?.Latest;
    return { exists, snapshot, locks: names.filter((name) => name.endsWith(".json")) };
  }

  return {
    ...{
      dir,
      env,
      client,
      cloud,
      db,
      api,
      workers,
      start,
      startApi,
      startWorker,
      stop,
      submit,
      deploy,
      things,
      locksDir,
    },
    /** For the APIs and workers that start from now on. */
    useThisBuild: () => (otherBuild = undefined),
    temporal: new Client({ connection, namespace: temporalServer.namespace }),
    uiUrl: temporalServer.uiUrl,
    /** These two need `ownTemporal`. */
    stopTemporal: () => temporalServer.stop(),
    startTemporal: () => temporalServer.restart(),
    temporalCli: async (args: string[]) => output(await tool("temporal"), args, { env }),
    cli: (args: string[], more: { stdin?: string | Buffer; env?: object } = {}) =>
      runCli(args, { cwd: dir, ...more, env: { ...env, ...more.env } }),
    /** Plain `pulumi`, by default on the file backend. */
    pulumi: (args: string[], cwd = dir, more: object = {}) =>
      output(pulumi, [...args, "--non-interactive"], {
        cwd,
        env: { ...env, ...plainBackend, PULUMI_SKIP_UPDATE_CHECK: "true", ...more },
      }),
    /** The variables with which plain `pulumi` reads through the API. */
    login: (token = env.STACKYARD_TOKEN) => ({ PULUMI_BACKEND_URL: env.STACKYARD_URL, PULUMI_ACCESS_TOKEN: token }),
    fetch: (path: string, init: RequestInit & { json?: unknown } = {}) =>
      fetch(`${env.STACKYARD_URL}${path}`, {
        ...(init.json !== undefined && { method: "POST", body: JSON.stringify(init.json) }),
        ...init,
        headers: {
          authorization: `Bearer ${env.STACKYARD_TOKEN}`,
          "content-type": "application/json",
          ...init.headers,
        },
      }),

    /** Waits for a final status, past any wait for approval. */
    final: (id: string): Promise<Deployment> =>
      until(() => client.wait(id).then((found) => found.finishedAt !== null && found)),
    /** What the backend holds of a stack. In the store, an update that has not ended counts as a lock. */
    async state(stack: string) {
      const { snapshot, ...found } = (await isInStoreNow(stack)) ? await inStore(stack) : inFolder(stack);
      return {
        ...found,
        ids: (snapshot?.resources ?? []).filter(({ type }) => type === "ledger:index:Thing").map(({ id }) => id),
        pending: snapshot?.pending_operations ?? [],
      };
    },
    /** Every version of every state in the store, as Pulumi wrote it. */
    async storedStates() {
      const keys = await db.selectFrom("state_versions").select(["stack_id", "version"]).execute();
      const states = await openStates();
      return JSON.stringify(await Promise.all(keys.map((key) => replayStateVersion(states, key))));
    },
    plantLock(stack: string, lock: object) {
      mkdirSync(locksDir(stack), { recursive: true });
      writeFileSync(
        join(locksDir(stack), "planted.json"),
        JSON.stringify({ timestamp: new Date().toISOString(), ...lock }),
      );
    },
    /** The processes of a deployment's live run. */
    async runOf(id: string): Promise<RunProcesses & { host: string }> {
      const live = db.selectFrom("runs").selectAll().where("deployment_id", "=", id).where("exited_at", "is", null);
      const run = await until(() => live.executeTakeFirst());
      return { ...run.processes, host: run.site.slice(dir.length + 1).split("/")[0] ?? "" };
    },
    /**
     * Stops a process with SIGSTOP. One that was stopped in the middle of a write would keep SQLite's only write lock,
     * and fail every other writer. A transaction takes that lock, so the process cannot have it when it stops.
     */
    async freeze(pid: number) {
      await db.transaction().execute(async () => {
        process.kill(pid, "SIGSTOP");
        await until(() => isStopped(pid) || !isRunning(pid), `process ${pid} to stop`);
      });
    },
    /** Ends a worker, its runners, their watchdogs and their engines in the same instant, as a power cut would. */
    async killHost(host: string) {
      const pids = () => processesUnder(join(dir, host)).map(({ pid }) => pid);
      // The second pass stops what was started during the first. The kill frees any lock on the store at once.
      signalAll(pids(), "SIGSTOP");
      signalAll(pids(), "SIGSTOP");
      await killAllUnder(join(dir, host));
    },
  };
}
