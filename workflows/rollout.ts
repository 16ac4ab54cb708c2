import { condition, continueAsNew, setHandler, workflowInfo } from "@temporalio/workflow";
import { rolloutQueue } from "../model/names.js";
import { longActivities } from "./activities.js";
import { measureInPool } from "./checks.js";
import { wakeSignal } from "./messages.js";

/** With more events than this, the workflow continues as new. */
const LONG_HISTORY = 1000;

/**
 * `rollout/<id>`: advances a rollout each time it is woken, such as by the end of a member's deployment, and has
 * the checks measured that are due. It ends when it has nothing to wait for but a person, and a later signal starts it
 * again. All its state is in the store.
 */
export async function rollout(id: string, heartbeatTimeoutMs: number): Promise<void> {
  const activities = longActivities(heartbeatTimeoutMs, { taskQueue: rolloutQueue(workflowInfo().taskQueue) });
  let wakes = 0;
  setHandler(wakeSignal, () => {
    wakes += 1;
  });
  while (true) {
    const wakesBefore = wakes;
    const woken = (): boolean => wakes !== wakesBefore;
    const wait = await activities.advanceRollout(id);
    if (!wait && !woken()) return;
    if (wait?.measureIn) await Promise.all(wait.measureIn.map((pool) => measureInPool(id, pool, heartbeatTimeoutMs)));
    if (wait?.sleepMs) await condition(woken, wait.sleepMs);
    if (workflowInfo().historyLength > LONG_HISTORY) await continueAsNew<typeof rollout>(id, heartbeatTimeoutMs);
  }
}
