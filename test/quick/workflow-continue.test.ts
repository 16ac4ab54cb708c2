// A queue and a rollout continue as new when their history is long. The test's activities stand in for the store.
import { activityInfo } from "@temporalio/activity";
import { range } from "es-toolkit";
import { afterAll, beforeAll, expect, test } from "vitest";
import { rolloutWorkflowId, stackWorkflowId } from "../../model/names.js";
import { ScriptedQueue } from "../support/scripted-queue.js";
import { runsOf, startScripted, taskQueue, type Scripted } from "../support/scripted.js";

const HOUR_MS = 3_600_000;
const queue = new ScriptedQueue();
let advanceRollout: (id: string) => Promise<unknown>;
const batches: string[] = [];
let scripted: Scripted;

beforeAll(async () => {
  scripted = await startScripted({
    ...queue.activities,
    advanceRollout: (id: string) => advanceRollout(id),
    measureRollout: async (_id: string, pool: string) => void batches.push(`measured ${pool}`),
    pauseForPool: async (_id: string, pool: string) => void batches.push(`paused for ${pool}`),
  });
});
afterAll(() => scripted.stop());

const idsOf = (stack: string) => range(30).map((number) => `${stack}-${number}`);
const oneAtATime = (ids: string[]) => ids.flatMap((id) => [`begin ${id}`, `finish ${id}`]);

test("a long queue runs each deployment once and in order, on a single wake", async () => {
  const ids = idsOf("backlog");
  queue.reset(ids);
  const { signaledRunId } = await scripted.wakeStack("shop/backlog");

  const runs = await runsOf(scripted.temporal, stackWorkflowId("shop/backlog"), signaledRunId);
  expect(runs.length).toBeGreaterThan(1);
  expect(queue.log).toEqual(oneAtATime(ids));
});

test("a queue loses no deployment that arrives just after it was read as empty", async () => {
  const ids = idsOf("late");
  const toCome = [...ids];
  queue.reset([]);
  queue.afterEmptyRead = async () => {
    const id = toCome.shift();
    if (!id) return;
    queue.unfinished.push(id);
    await scripted.wakeStack("shop/late");
  };
  const { signaledRunId } = await scripted.wakeStack("shop/late");

  const runs = await runsOf(scripted.temporal, stackWorkflowId("shop/late"), signaledRunId);
  expect(runs.length).toBeGreaterThan(1);
  expect(queue.log).toEqual(oneAtATime(ids));
});

test("a rollout advances once for each wake, and its next run has the same arguments", async () => {
  const wakes = 200;
  const workflowId = rolloutWorkflowId("long");
  const calls: object[] = [];
  advanceRollout = async (id) => {
    calls.push({ id, heartbeatTimeoutMs: activityInfo().heartbeatTimeoutMs });
    if (calls.length > wakes) return null;
    // The wake comes after the store was read. If it were lost, the workflow would end, or sleep for an hour.
    await scripted.temporal.workflow.getHandle(workflowId).signal("wake");
    return calls.length % 2 === 0 ? null : { sleepMs: HOUR_MS };
  };
  const options = { workflowId, taskQueue, args: ["long", HOUR_MS] };
  const { firstExecutionRunId } = await scripted.temporal.workflow.start("rollout", options);

  expect((await runsOf(scripted.temporal, workflowId, firstExecutionRunId)).length).toBeGreaterThan(1);
  expect(calls).toEqual(Array(wakes + 1).fill({ id: "long", heartbeatTimeoutMs: HOUR_MS }));
});

test("a rollout has each pool measure its own stacks, and pauses for a pool that has no worker", async () => {
  const isPaused = () => batches.includes("paused for empty");
  advanceRollout = async () => (isPaused() ? null : { sleepMs: 0, measureIn: ["default", "empty"] });
  await scripted.temporal.workflow.execute("rollout", {
    workflowId: rolloutWorkflowId("pools"),
    taskQueue,
    args: ["pools", 1500],
  });
  expect(batches).toEqual(["measured default", "paused for empty"]);
});
