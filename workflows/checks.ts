// Measurements outside a deployment. They are taken by a worker of the stack's pool.
import {
  ActivityFailure,
  isCancellation,
  setHandler,
  sleep,
  TimeoutFailure,
  workflowInfo,
  type ActivityOptions,
} from "@temporalio/workflow";
import type { Trigger } from "../model/checks/measurement.js";
import { originTraitsOf } from "../model/deployments/origins.js";
import { engineQueue, poolQueue } from "../model/names.js";
import { longActivities, shortActivities } from "./activities.js";
import { measureSignal } from "./messages.js";

/** A pool counts as having no worker after this many heartbeat timeouts, which is two minutes by default. */
const TIMEOUTS_FOR_A_WORKER = 8;
const PAUSE_AFTER_ERROR_MS = 1000;

/** It waits for no engine slot, and fails if the pool has no worker. */
function atOnce(pool: string, heartbeatTimeoutMs: number): ActivityOptions {
  const taskQueue = poolQueue(workflowInfo().taskQueue, pool);
  return { taskQueue, scheduleToStartTimeout: heartbeatTimeoutMs * TIMEOUTS_FOR_A_WORKER };
}

/** A whole fleet can have one schedule, so its checks take turns behind other work, as its drift checks do. */
function inEngineSlot(pool: string): ActivityOptions {
  const taskQueue = engineQueue(poolQueue(workflowInfo().taskQueue, pool));
  return { taskQueue, priority: { priorityKey: originTraitsOf("drift").priority } };
}

/** Measures a batch of a rollout's stacks. A batch that is cut off is not repeated, since what it left is still due. */
export async function measureInPool(id: string, pool: string, heartbeatTimeoutMs: number): Promise<void> {
  const options = { ...atOnce(pool, heartbeatTimeoutMs), retry: { maximumAttempts: 1 } };
  try {
    await longActivities(heartbeatTimeoutMs, options).measureRollout(id, pool);
  } catch (error) {
    if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
    const foundNoWorker = error.cause instanceof TimeoutFailure && error.cause.timeoutType === "SCHEDULE_TO_START";
    if (foundNoWorker) await shortActivities.pauseForPool(id, pool);
    else await sleep(PAUSE_AFTER_ERROR_MS);
  }
}

/**
 * `checks/<deployment>/<trigger>`: runs the checks of a stack's last `up`. Signals that come meanwhile share one more
 * round.
 */
export async function checks(id: string, trigger: Trigger, heartbeatTimeoutMs: number): Promise<void> {
  const pools = new Set<string>();
  setHandler(measureSignal, (pool) => void pools.add(pool));
  // A loop over a Set also reaches the entries that are added while it runs.
  for (const pool of pools) {
    pools.delete(pool);
    const options = trigger === "schedule" ? inEngineSlot(pool) : atOnce(pool, heartbeatTimeoutMs);
    try {
      await longActivities(heartbeatTimeoutMs, { ...options, retry: { maximumAttempts: 3 } }).measureStack(id, trigger);
    } catch (error) {
      if (!(error instanceof ActivityFailure) || isCancellation(error)) throw error;
      await shortActivities.giveUpChecks(id, trigger);
    }
  }
}
