// Measurements outside a deployment. They are taken by a worker of the stack's pool.
import { ActivityFailure, isCancellation, setHandler, sleep, TimeoutFailure, workflowInfo } from "@temporalio/workflow";
import type { LongActivities } from "../activities/index.js";
import type { Trigger } from "../model/checks/measurement.js";
import { poolQueue } from "../model/names.js";
import { longActivities, shortActivities } from "./activities.js";
import { measureSignal } from "./messages.js";

/** A pool counts as having no worker after this many heartbeat timeouts, which is two minutes by default. */
const TIMEOUTS_FOR_A_WORKER = 8;
const PAUSE_AFTER_ERROR_MS = 1000;

function activitiesOf(pool: string, heartbeatTimeoutMs: number, maximumAttempts: number): LongActivities {
  return longActivities(heartbeatTimeoutMs, {
    taskQueue: poolQueue(workflowInfo().taskQueue, pool),
    scheduleToStartTimeout: heartbeatTimeoutMs * TIMEOUTS_FOR_A_WORKER,
    retry: { maximumAttempts },
  });
}

/** Measures a batch of a rollout's stacks. A batch that is cut off is not repeated, since what it left is still due. */
export async function measureInPool(id: string, pool: string, heartbeatTimeoutMs: number): Promise<void> {
  try {
    await activitiesOf(pool, heartbeatTimeoutMs, 1).measureRollout(id, pool);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const foundNoWorker = error.cause instanceof TimeoutFailure && error.cause.timeoutType === "SCHEDULE_TO_START";
    if (foundNoWorker) await shortActivities.pauseForPool(id, pool);
    else await sleep(PAUSE_AFTER_ERROR_MS);
  }
}

/** `checks/<deployment>`: runs the checks of a stack's last `up`. Requests that come meanwhile share one more round. */
export async function checks(id: string, heartbeatTimeoutMs: number): Promise<void> {
  const poolByTrigger = new Map<Trigger, string>();
  setHandler(measureSignal, (trigger, pool) => void poolByTrigger.set(trigger, pool));
  // A loop over a Map also reaches the entries that are added while it runs.
  for (const [trigger, pool] of poolByTrigger) {
    poolByTrigger.delete(trigger);
    try {
      await activitiesOf(pool, heartbeatTimeoutMs, 3).measureStack(id, trigger);
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
      await shortActivities.giveUpChecks(id, trigger);
    }
  }
}
