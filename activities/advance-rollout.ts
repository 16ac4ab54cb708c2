import { setTimeout as sleep } from "node:timers/promises";
import type { RolloutWait } from "../model/plan.js";
import type { Context } from "./context.js";
import { leaveIfUnwanted } from "./heartbeat.js";

const SHIFT_MS: number = 60_000;

/**
 * Drives a rollout for up to a minute. Its state is in the store, so the workflow's history grows with the time that it
 * takes and not with the number of stacks.
 */
export async function advanceRollout({ requests }: Context, id: string): Promise<RolloutWait> {
  for (const end = Date.now() + SHIFT_MS; ; await sleep(100)) {
    const wait = await requests.advanceRollout(id);
    if (wait?.sleepMs !== 0 || Date.now() > end) return wait;
    leaveIfUnwanted(false);
  }
}
