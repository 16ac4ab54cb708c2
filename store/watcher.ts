import { setTimeout as sleep } from "node:timers/promises";
import { readInChunks } from "./queries.js";
import type { Db } from "./tables.js";

interface Waiter {
  id: string;
  after: number;
  wake(): void;
}

const POLL_MS = 10;
/** Events come in bursts. Between them the pause grows by this share of the silence, up to `LONGEST_EXTRA_MS`. */
const SHARE_OF_SILENCE = 0.05;
const LONGEST_EXTRA_MS = 100;
const OUTAGE_POLL_MS = 500;

/** A query for many waiters costs more, so it runs less often. */
export function pauseBeforePoll(waiters: number, silentMs: number): number {
  const forWaiters = Math.min(waiters, 200);
  const forSilence = Math.min(silentMs * SHARE_OF_SILENCE, LONGEST_EXTRA_MS);
  return POLL_MS + Math.max(forWaiters, forSilence);
}

/** Tells waiting requests of new events. One query serves all of them, and none runs while nobody waits. */
export class Watcher {
  private readonly waiters: Set<Waiter> = new Set();
  private polling: boolean = false;
  /** When a wait last began or ended. */
  private silentSince: number = 0;

  constructor(private readonly db: Db) {}

  /** True when the deployment has an event after `after`. False when `signal` aborts, or after `timeoutMs`. */
  changed(id: string, after: number, signal: AbortSignal, timeoutMs: number = 60_000): Promise<boolean> {
    if (signal.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const end = (changed: boolean): void => {
        this.waiters.delete(waiter);
        this.silentSince = performance.now();
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
        resolve(changed);
      };
      const giveUp = (): void => end(false);
      const waiter: Waiter = { id, after, wake: () => end(true) };
      const timer = setTimeout(giveUp, timeoutMs);
      signal.addEventListener("abort", giveUp);
      this.waiters.add(waiter);
      this.silentSince = performance.now();
      if (!this.polling) void this.pollWhileAnyoneWaits();
    });
  }

  private async pollWhileAnyoneWaits(): Promise<void> {
    this.polling = true;
    let pauseMs = POLL_MS;
    while (this.waiters.size > 0) {
      await sleep(pauseMs);
      try {
        await this.poll();
        pauseMs = pauseBeforePoll(this.waiters.size, performance.now() - this.silentSince);
      } catch {
        // An outage of the store does not end the waits. If it lasts, each waiter's own next read reports it.
        pauseMs = OUTAGE_POLL_MS;
      }
    }
    this.polling = false;
  }

  private async poll(): Promise<void> {
    const ids = [...this.waiters].map((waiter) => waiter.id);
    const query = this.db.selectFrom("deployments").select(["id", "last_event"]);
    const rows = await readInChunks(ids, (some) => query.where("id", "in", some));
    const lastEvents = new Map(rows.map((row) => [row.id, row.last_event]));
    for (const waiter of this.waiters) {
      if ((lastEvents.get(waiter.id) ?? 0) > waiter.after) waiter.wake();
    }
  }
}
