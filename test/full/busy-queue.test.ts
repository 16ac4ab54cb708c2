// Ten thousand events take a while to make, so this case of continue-as-new is not in the quick suite.
import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { stackWorkflowId } from "../../model/names.js";
import { ScriptedQueue } from "../support/scripted-queue.js";
import { runsOf, startScripted } from "../support/scripted.js";
import { until } from "../support/until.js";

/** A run takes at most 10,000 signals. On a busy machine they can all arrive before the run has continued as new. */
function allowFullRun(error) {
  if (!error.cause?.message.includes("limit for signal events")) throw error;
}

const slow = { timeout: 900_000 };

test("a queue that continues as new during a deployment waits for that one", slow, async ({ onTestFinished }) => {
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
  queue.step = () => released;

  const workflowId = stackWorkflowId("shop/busy");
  const { signaledRunId } = await scripted.wakeStack("shop/busy");
  const latest = scripted.temporal.workflow.getHandle(workflowId);
  while ((await latest.describe()).runId === signaledRunId) {
    await Promise.all(range(5).map(() => scripted.wakeStack("shop/busy").catch(allowFullRun)));
  }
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
