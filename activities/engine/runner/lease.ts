import { setTimeout as sleep } from "node:timers/promises";
import type { Stop } from "../../../model/status.js";
import { renewRun, stopOf } from "../../../store/runs.js";
import type { Db } from "../../../store/tables.js";
import type { Job } from "../job.js";

export interface LeaseListener {
  stop(stop: Stop): void;
  /** The engine may live this much longer, whatever becomes of the runner. */
  allow(milliseconds: number): void;
  /** The store is out of reach. With `kill`, the takeover is near. */
  lapse(kill: boolean): void;
}

export interface Lease {
  /** Returns whether it held throughout, so that nobody can have taken the runner for dead. */
  release(): boolean;
}

const STOP_POLL_MS: number = 100;

/**
 * Renews a run's liveness and reads its stop flag, until it is released. `claimedAt` is when the claim was sent:
 * every time here counts from the sending, since the store's own deadline can only be later.
 */
export function holdLease(db: Db, job: Job, claimedAt: number, listener: LeaseListener): Lease {
  let [renewedAt, released] = [claimedAt, false];
  const extend = (sentAt: number): void => {
    renewedAt = sentAt;
    listener.allow(Math.max(0, (job.killMs + job.takeoverMs) / 2 - (performance.now() - sentAt)));
  };
  const every = async (periodMs: number, action: () => Promise<void> | void): Promise<void> => {
    for (await sleep(periodMs); !released; await sleep(periodMs)) {
      try {
        await action();
      } catch {
        // An outage: the third loop decides when it has gone on too long.
      }
    }
  };
  extend(claimedAt);

  void every(Math.min(2000, job.interruptMs / 8), async () => {
    const sentAt = performance.now();
    const renewed = await renewRun(db, job.key, job.takeoverMs);
    if (released) return;
    if (renewed) extend(sentAt);
    else listener.lapse(true);
  });
  void every(STOP_POLL_MS, async () => {
    const stop = await stopOf(db, job.deploymentId);
    if (stop) listener.stop(stop);
  });
  void every(STOP_POLL_MS, () => {
    const silence = performance.now() - renewedAt;
    if (silence >= job.interruptMs) listener.lapse(silence >= job.killMs);
  });
  return {
    release() {
      released = true;
      // The store renews no run that is past its deadline, so a recent renewal speaks for the whole time.
      return performance.now() - renewedAt < job.interruptMs;
    },
  };
}
