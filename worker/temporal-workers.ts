import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import type { Services } from "../client/services.js";
import { temporalOptions } from "../client/temporal-options.js";
import { messageOf } from "../model/errors.js";
import { engineQueue } from "../model/names.js";

/** Workers may start before Temporal does, so this waits for it. Undefined when `signal` aborts first. */
async function connect(
  { settings, temporal, log }: Services,
  signal: AbortSignal,
): Promise<NativeConnection | undefined> {
  for (let said = ""; !signal.aborted; await sleep(1000)) {
    try {
      await temporal.ping();
      await temporal.registerSearchAttributes();
      return await NativeConnection.connect(temporalOptions(settings));
    } catch (error) {
      if (said === "") log.warn(`Waiting for Temporal at ${settings.temporal.address}: ${(said = messageOf(error))}`);
    }
  }
  return undefined;
}

/** Polls both task queues until `signal` aborts, and resolves when the activities in hand have ended. */
export async function runTemporalWorkers(
  services: Services,
  {
    activities,
    slots,
    signal,
    onReady,
  }: { activities: object; slots: number; signal: AbortSignal; onReady: () => void },
): Promise<void> {
  const { settings, log } = services;
  const { namespace, taskQueue, heartbeatSeconds } = settings.temporal;
  Runtime.install({
    shutdownSignals: [],
    // A failed deployment is no fault of the worker's, and has its own line in the log.
    logger: new DefaultLogger("WARN", ({ level, message, meta }) => {
      log[
        level === "ERROR"
          ? "error"
          : /^((Workflow|Activity) failed|No workflows registered)/.test(message)
            ? "debug"
            : "warn"
      ]({ ...meta, error: meta?.error && messageOf(meta.error) }, message);
    }),
    telemetryOptions: { logging: { forward: {}, filter: { core: "ERROR", other: "ERROR" } } },
  });
  const connection = await connect(services, signal);
  if (!connection) return;

  const throttle = Math.round(heartbeatSeconds * 1000);
  const shared = {
    connection,
    namespace,
    activities,
    maxHeartbeatThrottleInterval: throttle,
    defaultHeartbeatThrottleInterval: throttle,
  };
  const workers = await Promise.all([
    Worker.create({
      ...shared,
      taskQueue,
      workflowBundle: { codePath: fileURLToPath(new URL("../workflow-bundle.js", import.meta.url)) },
      // Its activities mostly wait, and compensation must never wait for them.
      maxConcurrentActivityTaskExecutions: 1000,
      maxCachedWorkflows: 500,
      // A dead worker holds up its workflows for this long.
      stickyQueueScheduleToStartTimeout: 3000,
    }),
    Worker.create({ ...shared, taskQueue: engineQueue(taskQueue), maxConcurrentActivityTaskExecutions: slots }),
  ]);
  const stop = (): void => workers.forEach((worker) => worker.getState() === "RUNNING" && worker.shutdown());
  const running = workers.map((worker) => worker.run().finally(stop));
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  onReady();
  await Promise.all(running);
  await connection.close();
}
