// Temporal for a test. Starting a server takes over a second of CPU, so a run has one, and each user gets a namespace.
import { Connection, ScheduleClient, ScheduleNotFoundError } from "@temporalio/client";
import { msToTs } from "@temporalio/common/time";
import { randomUUID } from "node:crypto";
import { pino } from "pino";
import { SearchAttributes } from "../../client/search-attributes.js";
import { startTemporal } from "../../server/dev/temporal-server.js";
import { freePort } from "./process.js";
import { tool } from "./tools.js";
import { until } from "./until.js";

export interface TestTemporal {
  address: string;
  uiUrl: string;
  namespace: string;
  stop(): Promise<void>;
  /** Starts it again after `stop`, with its data. */
  restart(): Promise<void>;
}

const RETENTION = msToTs("1 day");

/** A whole server, with its data in `dir`. */
export async function startOwnTemporal(dir: string): Promise<TestTemporal> {
  const binary = await tool("temporal");
  const ports = { server: await freePort(), ui: await freePort() };
  let server = await startTemporal(binary, dir, ports);
  return {
    address: server.address,
    uiUrl: server.uiUrl,
    namespace: "default",
    stop: () => server.stop(),
    restart: async () => void (server = await startTemporal(binary, dir, ports)),
  };
}

/** A new namespace on the server that `setup-run.ts` has started. */
export async function openNamespace(): Promise<TestTemporal> {
  const { TEST_TEMPORAL_ADDRESS: address = "", TEST_TEMPORAL_UI: uiUrl = "" } = process.env;
  const namespace = `test-${randomUUID()}`;
  const connection = await Connection.connect({ address });
  await connection.workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: RETENTION });
  const attributes = new SearchAttributes(connection, namespace, pino({ level: "silent" }));
  await until(() => attributes.ensure().then(() => attributes.usable), "the namespace's search attributes");
  return {
    address,
    uiUrl,
    namespace,
    /** Workflows rest once their workers are gone, but schedules would go on firing. */
    async stop() {
      const schedules = new ScheduleClient({ connection, namespace });
      for await (const { scheduleId } of schedules.list()) await deleteIfPresent(schedules, scheduleId);
      await connection.close();
    },
    restart: () => Promise.reject(new Error("A test that restarts Temporal needs the option `ownTemporal`.")),
  };
}

/** The list of schedules lags behind, so it may name one that is already gone. */
async function deleteIfPresent(schedules: ScheduleClient, id: string) {
  try {
    await schedules.getHandle(id).delete();
  } catch (error) {
    if (!(error instanceof ScheduleNotFoundError)) throw error;
  }
}
