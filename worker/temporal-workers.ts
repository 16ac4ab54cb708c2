import {
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type LogEntry,
  type NativeConnectionOptions,
} from "@temporalio/worker";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../model/errors.js";
import { engineQueue, poolQueue, rolloutQueue } from "../model/names.js";
import { built } from "../programs/installation.js";
import type { Service } from "../service/service.js";

interface PollingOptions {
  connection: NativeConnectionOptions;
  activities: object;
  /** How many engine activities run at once. */
  slots: number;
  signal: AbortSignal;
  onReady: () => void;
}

const RECONNECT_MS = 1000;

/** Temporal's warnings that are logged only at debug level. A failed deployment has its own line in the log. */
const routineWarnings = /^((Workflow|Activity) failed|No workflows registered)/;

/** Polls the task queues until `signal` aborts, and resolves when the running activities have ended. */
export async function runTemporalWorkers(service: Service, options: PollingOptions): Promise<void> {
  const { signal } = options;
  const runtime = Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger("WARN", (entry) => logEntry(service.log, entry)),
    telemetryOptions: { logging: { forward: {}, filter: { core: "ERROR", other: "ERROR" } } },
  });
  const connection = await connectWhenReady(service, options);
  // The runtime ends when its last connection closes. One that never had a connection would keep the process alive.
  if (!connection) return runtime.shutdown();

  const workers = await createWorkers(service, connection, options);
  const stopAll = (): void => {
    for (const worker of workers) {
      if (worker.getState() === "RUNNING") worker.shutdown();
    }
  };
  const running = workers.map((worker) => worker.run().finally(stopAll));
  if (signal.aborted) stopAll();
  signal.addEventListener("abort", stopAll);
  options.onReady();
  await Promise.all(running);
  await connection.close();
}

function logEntry(log: Logger, { level, message, meta }: LogEntry): void {
  const details = { ...meta, error: meta?.error ? messageOf(meta.error) : undefined };
  if (level === "ERROR") log.error(details, message);
  else if (routineWarnings.test(message)) log.debug(details, message);
  else log.warn(details, message);
}

/** Workers may start before Temporal does, so this waits for it. Undefined when the worker is stopped first. */
async function connectWhenReady(
  { settings, workflows, log }: Service,
  options: PollingOptions,
): Promise<NativeConnection | undefined> {
  let warned = false;
  while (!options.signal.aborted) {
    try {
      await workflows.ping();
      await workflows.registerSearchAttributes();
      return await NativeConnection.connect(options.connection);
    } catch (error) {
      if (!warned) log.warn(`Waiting for Temporal at ${settings.temporal.address}: ${messageOf(error)}`);
      warned = true;
    }
    await sleep(RECONNECT_MS);
  }
  return undefined;
}

function createWorkers(
  { settings }: Service,
  connection: NativeConnection,
  options: PollingOptions,
): Promise<Worker[]> {
  const { namespace, taskQueue, heartbeatSeconds } = settings.temporal;
  const heartbeatMs = Math.round(heartbeatSeconds * 1000);
  const shared = {
    connection,
    namespace,
    activities: options.activities,
    maxHeartbeatThrottleInterval: heartbeatMs,
    defaultHeartbeatThrottleInterval: heartbeatMs,
  };
  const stepsQueue = poolQueue(taskQueue, settings.worker.pool);
  const isDefaultPool = stepsQueue === taskQueue;
  // These activities mostly wait, so they are not limited by slots. A clean-up must never queue behind them.
  const withoutSlots = { ...shared, maxConcurrentActivityTaskExecutions: 1000 };
  const workers = [
    // Workflows use no credentials or engine, so any worker runs those of any pool.
    Worker.create({
      ...withoutSlots,
      taskQueue,
      enableNonLocalActivities: isDefaultPool,
      workflowBundle: { codePath: built("workflow-bundle.js") },
      maxCachedWorkflows: 500,
      // A dead worker holds up its workflows for this long.
      stickyQueueScheduleToStartTimeout: 3000,
    }),
    Worker.create({
      ...shared,
      taskQueue: engineQueue(stepsQueue),
      maxConcurrentActivityTaskExecutions: options.slots,
    }),
    Worker.create({ ...withoutSlots, taskQueue: rolloutQueue(taskQueue) }),
  ];
  if (!isDefaultPool) workers.push(Worker.create({ ...withoutSlots, taskQueue: stepsQueue }));
  return Promise.all(workers);
}
