// The runner's process. It is detached from the worker that starts it, so that a run outlives that worker. It loads
// neither the Pulumi SDK nor users' code, and does one job at a time. Between jobs it waits for the worker's next
// order, and it ends when the worker disconnects.
import { on } from "node:events";
import { messageOf } from "../../model/errors.js";
import { recordLateResults } from "../../service/orphans/record.js";
import { claimRun, endRun, writeBatch } from "../../service/runs/runs.js";
import { refusalOfReference } from "../../service/stacks/references.js";
import { stateStoreOf } from "../../state/packing.js";
import { StateServer } from "../../state/server/server.js";
import { connect } from "../../store/connect.js";
import { readStop } from "../../store/deployments.js";
import { extendDeadline, findRun } from "../../store/runs.js";
import type { Db } from "../../store/tables.js";
import type { HostPlan } from "../host/plan.js";
import type { Order, RunnerMessage, Setup } from "../job.js";
import { removeWorkspace, workDirOf } from "../workspace/workspace.js";
import { SandboxLaunchers } from "./admission.js";
import { unrecordedStore } from "./command.js";
import { serveLanguage } from "./language-server.js";
import { RunnerLog, secretsOfDatabaseUrl } from "./log.js";
import { killTree, MARKER, thisProcess } from "./processes.js";
import { referenceReader } from "./references.js";
import type { RunStore } from "./run-store.js";
import { run, type Runner } from "./run.js";
import { SpareHost } from "./spare-host.js";
import { StoreCall } from "./store-call.js";
import { Watchdog } from "./watchdog.js";

/** One each for the lease's renewal, the poll for a stop, the run's log, and its state. */
const STORE_CONNECTIONS = 4;

const [workRoot = "", logFile = ""] = process.argv.slice(2);
const self = thisProcess();
const marker = process.env[MARKER] ?? "";
const workDir = workDirOf(workRoot, self, marker);
const log = new RunnerLog(logFile, "runner");
const watchdog = new Watchdog({ marker, runner: self, workDir, logFile });
const messages = on(process, "message", { close: ["disconnect"] });

// A service manager signals every process of a service at once. Only the store says when a run should stop.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => undefined);
// The process still ends, and the watchdog then kills what it leaves.
process.on("uncaughtExceptionMonitor", (error) => logFailure(error, "crashed"));

function logFailure(error: unknown, message: string): void {
  log.error({ error: messageOf(error), trace: error instanceof Error ? error.stack : undefined }, message);
}

/** Does nothing if the worker is gone. */
function tellWorker(message: RunnerMessage): void {
  if (process.connected) process.send?.(message, () => undefined);
}

/** Undefined once the worker has disconnected. */
async function nextMessage<T>(): Promise<T | undefined> {
  if (!process.connected) return undefined;
  const next = (await messages.next()) as IteratorResult<[T]>;
  return next.done ? undefined : next.value[0];
}

function runStoreOn(db: Db): RunStore {
  return {
    claim: (claim, processes) => claimRun(db, claim, processes),
    renew: (key, leaseMs) => extendDeadline(db, key, leaseMs),
    readStop: (deploymentId) => readStop(db, deploymentId),
    writeBatch: (run, batch) => writeBatch(db, run, batch),
    end: (run, result) => endRun(db, run, result),
    serveState(job, access) {
      const refusalFor = (stackId: string): Promise<string | undefined> =>
        refusalOfReference(db, job.deploymentId, stackId, job.references);
      return StateServer.start(db, access, {
        readReference: referenceReader(stateStoreOf(db, access.keys), job, access, workDir, refusalFor),
        keepLateResults: (results) => recordLateResults(db, job.deploymentId, results),
      });
    },
  };
}

async function serveOrders({ databaseUrl, launcher }: Setup): Promise<void> {
  const storeSecrets = secretsOfDatabaseUrl(databaseUrl);
  log.setContext({}, storeSecrets);
  const db = connect(databaseUrl, STORE_CONNECTIONS);
  // Any query opens the connection, which saves the first job that time. If it fails, the claim tries again.
  new StoreCall(log, "open the store").attempt(() => findRun(db, "")).catch(() => undefined);

  // gRPC takes a while to load, so a server is started and closed now, before the first job.
  (await serveLanguage({ plugins: [], run: () => Promise.resolve(false) })).close();

  const launchers = launcher && (await SandboxLaunchers.open(launcher));
  const runner: Runner = { store: runStoreOn(db), log, self, marker, workDir, watchdog, launchers, tellWorker };
  let spare: SpareHost | undefined;
  while (true) {
    const order = await nextMessage<Order>();
    if (!order) return;
    if (spare && !("job" in order && spare.fits(order.job, workDir))) {
      await clearUp(runner);
      spare = undefined;
    }
    if ("prepare" in order) {
      spare = await prepare(order.prepare, runner);
      continue;
    }
    const { job } = order;
    log.setContext({ deployment: job.deploymentId, run: job.key }, [...storeSecrets, ...job.sensitive]);
    const reusable = await run(job, spare, job.unrecorded ? { ...runner, store: unrecordedStore } : runner);
    spare = undefined;
    launchers?.forget();
    if (!reusable) return;
    log.setContext({}, storeSecrets);
  }
}

/** Starts what the next job is likely to need. If that fails, the job meets the same fault and reports it. */
async function prepare(plan: HostPlan | "withoutHost", runner: Runner): Promise<SpareHost | undefined> {
  let spare: SpareHost | undefined;
  if (plan !== "withoutHost") {
    spare = await SpareHost.start(plan, runner).catch((error) => void logFailure(error, "could not start a host"));
    if (!spare) await clearUp(runner);
    if (plan.workspace) tellWorker({ reusable: true });
  }
  runner.launchers?.prepare("ignore");
  if (!spare) runner.launchers?.prepare("ipc");
  return spare;
}

/** Ends a spare host with all that it has started, and removes its workspace. */
async function clearUp({ launchers }: Runner): Promise<void> {
  const survivors = await killTree(marker, self);
  if (survivors.length > 0) throw new Error(`process ${survivors.join(", ")} of a spare host cannot be killed`);
  launchers?.forget();
  await removeWorkspace(workDir);
}

try {
  const setup = await nextMessage<Setup>();
  if (setup) await serveOrders(setup);
} catch (error) {
  logFailure(error, "failed");
  tellWorker({ error: messageOf(error) });
} finally {
  await killTree(marker, self);
  await removeWorkspace(workDir);
  watchdog.dismiss();
  process.exit();
}
