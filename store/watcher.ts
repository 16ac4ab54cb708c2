import type { Db } from "./tables.js";

interface Waiter {
  id: string;
  after: number;
  wake(): void;
}

const POLL_MS: number = 10;

/** Tells waiting requests of new events. One query serves all of them, and none runs while nobody waits. */
export class Watcher {
  private readonly waiters: Set<Waiter> = new Set();
  private polling: boolean = false;

  constructor(private readonly db: Db) {}

  /** True when the deployment has an event after `after`. False when `signal` aborts, or after `timeoutMs`. */
  changed(id: string, after: number, signal: AbortSignal, timeoutMs: number = 60_000): Promise<boolean> {
    if (signal.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const end = (changed: boolean): void => {
        this.waiters.delete(waiter);
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
        resolve(changed);
      };
      const giveUp = (): void => end(false);
      const waiter: Waiter = { id, after, wake: () => end(true) };
      const timer = setTimeout(giveUp, timeoutMs);
      signal.addEventListener("abort", giveUp);
      this.waiters.add(waiter);
      this.schedule(POLL_MS);
    });
  }

  private schedule(delayMs: number): void {
    if (this.polling || this.waiters.size === 0) return;
    this.polling = true;
    setTimeout(() => {
      // During an outage the waiters keep waiting, and the poll slows down.
      void this.poll()
        .then(
          () => POLL_MS + Math.min(this.waiters.size, 200),
          () => 500,
        )
        .then((nextMs) => {
          this.polling = false;
          this.schedule(nextMs);
        });
    }, delayMs);
  }

  private async poll(): Promise<void> {
    const ids = [...new Set([...this.waiters].map((waiter) => waiter.id))];
    const latest = new Map<string, number>();
    for (let at = 0; at < ids.length; at += 500) {
      const query = this.db.selectFrom("deployments").select(["id", "last_event"]);
      for (const row of await query.where("id", "in", ids.slice(at, at + 500)).execute())
        latest.set(row.id, row.last_event);
    }
    for (const waiter of this.waiters) if ((latest.get(waiter.id) ?? 0) > waiter.after) waiter.wake();
  }
}
