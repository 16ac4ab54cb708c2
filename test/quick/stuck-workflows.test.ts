// What the sweep does about a workflow that no worker gets through. The test takes its tasks, as such a worker would.
import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Temporal } from "../../client/temporal.js";
import { stackWorkflowId } from "../../model/names.js";
import type { Settings } from "../../model/settings.js";
import { ScriptedQueue } from "../support/scripted-queue.js";
import { startScripted, taskQueue, type Scripted } from "../support/scripted.js";
import { until } from "../support/until.js";

const NON_DETERMINISTIC = 24;
const queue = new ScriptedQueue();
const cancelled: string[] = [];
let scripted: Scripted;
let workflows: Temporal;

beforeAll(async () => {
  scripted = await startScripted({
    ...queue.activities,
    timeToWait: async () => 3_600_000,
    cancelDeployment: async (id: string) => void cancelled.push(id),
  });
  const { address, namespace } = scripted;
  const settings = { env: {}, temporal: { address, namespace, taskQueue } } as Settings;
  workflows = new Temporal(settings, pino({ level: "silent" }));
});
afterAll(() => workflows.close().then(() => scripted.stop()));

async function idleQueue(stack: string, options = {}) {
  queue.reset([]);
  const handle = await scripted.wakeStack(stack, options);
  await until(async () => (await workflows.keepRunning(stackWorkflowId(stack))) === "idle");
  return handle;
}

function takeTask() {
  const request = { namespace: scripted.namespace, taskQueue: { name: taskQueue } };
  const { temporal } = scripted;
  return temporal.withDeadline(Date.now() + 60_000, () => temporal.workflowService.pollWorkflowTaskQueue(request));
}

test("a queue whose long history times out again and again starts over, and then does its work", async () => {
  const handle = await idleQueue("shop/starved", { workflowTaskTimeout: "2 seconds" });
  await scripted.whileAway(async () => {
    for (let sent = 0; sent < 210; sent++) await handle.signal("wake", null);
    queue.reset(["waiting"]);
    expect(await workflows.keepRunning(handle.workflowId)).toBe("busy");
    expect((await handle.describe()).runId).toBe(handle.signaledRunId);

    while ((await takeTask()).attempt < 3);
    await workflows.keepRunning(handle.workflowId);
    const restarted = await handle.describe();
    expect(restarted.runId).not.toBe(handle.signaledRunId);
    expect(restarted.historyLength).toBeLessThan(50);
  });
  await until(() => queue.log.includes("finish waiting"));
  expect(queue.unfinished).toEqual([]);
});

test("a workflow that does not replay starts over with the requests that it had not handled, and no others", async () => {
  const handle = await idleQueue("shop/upgraded");
  await handle.signal("cancel", "handled");
  await until(async () => cancelled.length > 0 && (await workflows.keepRunning(handle.workflowId)) === "idle");
  await scripted.whileAway(async () => {
    await handle.signal("cancel", "late");
    const { taskToken } = await takeTask();
    const failure = { namespace: scripted.namespace, taskToken, cause: NON_DETERMINISTIC };
    await scripted.temporal.workflowService.respondWorkflowTaskFailed(failure);
    await workflows.keepRunning(handle.workflowId);
    expect((await handle.describe()).runId).not.toBe(handle.signaledRunId);
  });
  await until(() => cancelled.includes("late"));
  expect(cancelled).toEqual(["handled", "late"]);
});
