// The built workflows on Temporal's real dev server, with activities that a test writes itself. No Pulumi runs.
import { Client, Connection, WorkflowContinuedAsNewError } from "@temporalio/client";
import { NativeConnection, Worker, type WorkerOptions } from "@temporalio/worker";
import { join } from "node:path";
import { engineQueue, rolloutQueue, stackWorkflowId } from "../../model/names.js";
import { root } from "./service.js";
import { quietenTemporal } from "./temporal-runtime.js";
import { openNamespace } from "./temporal.js";

export const taskQueue = "scripted";

export type Scripted = Awaited<ReturnType<typeof startScripted>>;

/** Gives the function that stops it. */
async function startWorker(options: WorkerOptions) {
  const worker = await Worker.create(options);
  const running = worker.run();
  return () => {
    if (worker.getState() === "RUNNING") worker.shutdown();
    return running;
  };
}

export async function startScripted(activities: object) {
  const server = await openNamespace();
  const { address, namespace } = server;
  quietenTemporal();
  const connection = await Connection.connect({ address });
  const workerConnection = await NativeConnection.connect({ address });
  const all = { hasSearchAttributes: async () => true, timeToWait: async () => null, ...activities };
  const shared = { connection: workerConnection, namespace, activities: all, maxHeartbeatThrottleInterval: 100 };
  const workflowBundle = { codePath: join(root, "dist", "workflow-bundle.js") };
  const startWorkflows = (more = {}) =>
    startWorker({ ...shared, taskQueue, workflowBundle, enableNonLocalActivities: false, ...more });
  const stopActivities = await startWorker({ ...shared, taskQueue });
  const stopEngines = await startWorker({ ...shared, taskQueue: engineQueue(taskQueue) });
  const stopRollouts = await startWorker({ ...shared, taskQueue: rolloutQueue(taskQueue) });
  let stopWorkflows = await startWorkflows();
  const temporal = new Client({ connection, namespace });

  return {
    address,
    namespace,
    temporal,
    wakeStack(stackId: string, more = {}) {
      const options = { workflowId: stackWorkflowId(stackId), taskQueue, args: [stackId], ...more };
      return temporal.workflow.signalWithStart("stack", { ...options, signal: "wake", signalArgs: [null] });
    },
    /** No workflow runs meanwhile. Activities go on. */
    async whileAway(work: () => Promise<void>) {
      await stopWorkflows();
      await work();
      // What has piled up is one task, which may take longer than the five seconds that the SDK otherwise allows.
      stopWorkflows = await startWorkflows({ debugMode: true });
    },
    async stop() {
      try {
        await Promise.all([stopWorkflows(), stopActivities(), stopEngines(), stopRollouts()]);
        await Promise.all([connection.close(), workerConnection.close()]);
      } finally {
        await server.stop();
      }
    },
  };
}

/** Waits for a workflow to complete, and gives the IDs of the given run and of those that continued it as new. */
export async function runsOf(temporal: Client, workflowId: string, runId: string): Promise<string[]> {
  try {
    await temporal.workflow.result(workflowId, runId, { followRuns: false });
    return [runId];
  } catch (error) {
    if (!(error instanceof WorkflowContinuedAsNewError)) throw error;
    return [runId, ...(await runsOf(temporal, workflowId, error.newExecutionRunId))];
  }
}
