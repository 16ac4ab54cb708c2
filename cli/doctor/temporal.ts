// The checks that ask Temporal's server. They change nothing there.
import { status } from "@grpc/grpc-js";
import { Client, isGrpcServiceError, ScheduleNotFoundError } from "@temporalio/client";
import { pino } from "pino";
import { connectionTo } from "../../client/temporal-connection.js";
import { Temporal } from "../../client/temporal.js";
import { messageOf } from "../../model/errors.js";
import { driftScheduleId, searchAttributes } from "../../model/names.js";
import type { Settings } from "../../model/settings.js";
import { countOf } from "../view/text.js";
import { someOf } from "./findings.js";

const callMs = 10_000;
const listMs = 60_000;

/** Throws unless the server answers and has the namespace. Returns how many workers have polled it lately. */
export async function countWorkers(settings: Settings): Promise<number> {
  const { address, namespace } = settings.temporal;
  const temporal = new Temporal(settings, pino({ level: "silent" }));
  try {
    await temporal.ping();
    return await temporal.countWorkers();
  } catch (error) {
    throw new Error(`${address}, namespace ${namespace}: ${messageOf(error)}`, { cause: error });
  } finally {
    await temporal.close();
  }
}

export function checkSearchAttributes(settings: Settings): Promise<string> {
  return withClient(settings, async (client) => {
    const names = Object.values(searchAttributes);
    const missing: string[] = [];
    for (const name of names) {
      if (!(await hasSearchAttribute(client, name))) missing.push(name);
    }
    if (missing.length > 0) throw new Error(`Temporal lacks ${missing.join(", ")}, so its UI cannot search by them.`);
    return `all ${names.length} are registered`;
  });
}

/** It tries a query, since listing the attributes takes an operator's rights, which a worker may not have. */
async function hasSearchAttribute(client: Client, name: string): Promise<boolean> {
  const request = { namespace: client.options.namespace, query: `${name} = "doctor"` };
  try {
    await client.withDeadline(Date.now() + callMs, () => client.workflowService.countWorkflowExecutions(request));
    return true;
  } catch (error) {
    if (isGrpcServiceError(error) && error.code === status.INVALID_ARGUMENT) return false;
    throw error;
  }
}

/** `stackIds` are the stacks whose settings ask for drift checks. */
export async function checkDriftSchedules(settings: Settings, stackIds: string[]): Promise<string> {
  if (stackIds.length === 0) return "no stack has one";
  return withClient(settings, async (client) => {
    const listed = await client.withDeadline(Date.now() + listMs, () => listScheduleIds(client));
    const missing: string[] = [];
    for (const stackId of stackIds) {
      const id = driftScheduleId(stackId);
      // The list lags behind, so a schedule that is not on it is asked for by name.
      if (!listed.has(id) && !(await hasSchedule(client, id))) missing.push(stackId);
    }
    if (missing.length > 0) throw new Error(`Temporal has no drift schedule for ${someOf(missing)}.`);
    return `Temporal has those of ${countOf(stackIds.length, "stack")}`;
  });
}

async function listScheduleIds(client: Client): Promise<Set<string>> {
  const ids = new Set<string>();
  for await (const { scheduleId } of client.schedule.list()) ids.add(scheduleId);
  return ids;
}

async function hasSchedule(client: Client, id: string): Promise<boolean> {
  try {
    await client.withDeadline(Date.now() + callMs, () => client.schedule.getHandle(id).describe());
    return true;
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return false;
    throw error;
  }
}

async function withClient<T>(settings: Settings, work: (client: Client) => Promise<T>): Promise<T> {
  const connection = connectionTo(settings);
  try {
    return await work(new Client({ connection, namespace: settings.temporal.namespace }));
  } finally {
    await connection.close();
  }
}
