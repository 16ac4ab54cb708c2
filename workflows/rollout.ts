import { condition, continueAsNew, setHandler, workflowInfo } from "@temporalio/workflow";
import { activities } from "./activities.js";
import { wakeSignal } from "./messages.js";

const LONG_HISTORY: number = 1000;

/** `rollout/<id>`: drives a rollout, and ends when that is over or waits for a person. A wake starts it again. */
export async function rollout(id: string, heartbeatTimeoutMs: number): Promise<void> {
  let wakes = 0;
  setHandler(wakeSignal, () => void wakes++);
  for (;;) {
    const mark = wakes;
    const wait = await activities(heartbeatTimeoutMs).advanceRollout(id);
    if (!wait && wakes === mark) return;
    if (wait?.sleepMs) await condition(() => wakes !== mark, wait.sleepMs);
    if (workflowInfo().historyLength > LONG_HISTORY) await continueAsNew<typeof rollout>(id, heartbeatTimeoutMs);
  }
}
