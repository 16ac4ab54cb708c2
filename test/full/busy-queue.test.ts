// Ten thousand events take a while to make, so this case of continue-as-new is not in the quick suite.
import { chunk, range } from "es-toolkit";
import { expect, test } from "vitest";
import { stackWorkflowId } from "../../model/names.js";
import { ScriptedQueue } from "../support/scripted-queue.js";
import { runsOf, startScripted } from "../support/scripted.js";
import { until } from "../support/until.js";

/** A run takes at most 10,000 signals. Each is one event, and the queue's own events make up the rest. */
const wakes = 9990;
const wakesAtOnce = 30;

test("a queue that continues as new during a deployment waits for that one", async ({ onTestFinished }) => {
  const queue = new ScriptedQueue();
  const scripted = await startScripted(queue.activities);
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  onTestFinished(() => {
    release();
    return scripted.stop();
  });
  queue.reset(["held", "next"]);
  let isHeld = false;
  queue.step = () => {
    isHeld = true;
    return released;
  };

  const workflowId = stackWorkflowId("shop/busy");
  const { signaledRunId } = await scripted.wakeStack("shop/busy", { workflowTaskTimeout: "2 minutes" });
  const latest = scripted.temporal.workflow.getHandle(workflowId);
  await until(() => isHeld, "the deployment to reach its step");
  // Sent to a worker, each wake would cost a workflow task and a read of the queue, and all of them minutes.
  await scripted.whileAway(async () => {
    for (const some of chunk(range(wakes), wakesAtOnce)) await Promise.all(some.map(() => latest.signal("wake", null)));
  });
  await until(async () => (await latest.describe()).runId !== signaledRunId, "the queue to continue as new");
  await until(async () => {
    const { events } = await latest.fetchHistory();
    return events?.some((event) => event.startChildWorkflowExecutionFailedEventAttributes);
  }, "the next run to find the deployment's workflow");
  expect(queue.log).toEqual(["begin held"]);

  // No signal follows, and the deployment is not this run's child.
  release();
  expect(await runsOf(scripted.temporal, workflowId, signaledRunId)).toHaveLength(2);
  expect(queue.log).toEqual(["begin held", "finish held", "begin next", "finish next"]);
});
