import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../model/errors.js";

/** Runs a chore until `signal` aborts, and again at once when it returns true. A failure is logged when it is new. */
export async function repeat(
  chore: { name: string; periodMs: number; log: Logger; signal: AbortSignal },
  work: () => Promise<boolean | void>,
): Promise<void> {
  const { name, periodMs, log, signal } = chore;
  for (let lastFailure = ""; !signal.aborted;) {
    let more = false;
    try {
      more = (await work()) === true;
      lastFailure = "";
    } catch (error) {
      if (lastFailure !== messageOf(error)) log.warn(`${name}: ${messageOf(error)}`);
      lastFailure = messageOf(error);
    }
    await sleep(more ? 10 : periodMs, undefined, { signal }).catch(() => undefined);
  }
}
