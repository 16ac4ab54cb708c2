import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../job.js";
import type { Engine, Runner } from "./run.js";
import type { EngineStopper } from "./stopper.js";
import { StoreCall } from "./store-call.js";

const POLL_MS = 100;
const LONGEST_RENEWAL_PERIOD_MS = 2000;
/** At least this many renewals are tried before the engine is interrupted for lack of one. */
const RENEWALS_BEFORE_INTERRUPT = 8;

/**
 * A run's right to work on its stack. The store lets another worker take the stack over once the lease has not been
 * renewed for `takeoverMs`. Until it is released, this renews the lease and polls for a request to stop.
 *
 * An engine whose state is in the store can start no step without the store, so an outage is no reason to stop it.
 *
 * Times count from when a request was sent, not from its answer, since the store's own deadline can only be later.
 */
export class Lease {
  private renewedAt: number;
  private released: boolean = false;
  private readonly renewing: StoreCall;
  private readonly polling: StoreCall;

  constructor(
    private readonly job: Job,
    private readonly engine: Engine,
    private readonly runner: Runner,
    private readonly stopper: EngineStopper,
    claimSentAt: number,
  ) {
    this.renewing = new StoreCall(runner.log, "renew the lease");
    this.polling = new StoreCall(runner.log, "look for a request to stop");
    this.renewedAt = claimSentAt;
    runner.watchdog.guard(job.key);
    this.extendWatchdog();

    // Three loops, so that a call that hangs in one does not hold up the others.
    const renewalPeriodMs = Math.min(LONGEST_RENEWAL_PERIOD_MS, job.interruptMs / RENEWALS_BEFORE_INTERRUPT);
    void this.repeat(renewalPeriodMs, () => this.renew());
    void this.repeat(POLL_MS, () => this.pollForStop());
    void this.repeat(POLL_MS, () => this.checkOverdue());
  }

  /**
   * Returns whether the lease held throughout, so that nobody can have taken the runner for dead. A recent renewal
   * proves that, because the store renews no run that has been taken over.
   */
  release(): boolean {
    this.released = true;
    return performance.now() - this.renewedAt < this.job.interruptMs;
  }

  private async repeat(periodMs: number, action: () => Promise<void> | void): Promise<void> {
    await sleep(periodMs);
    while (!this.released) {
      try {
        await action();
      } catch {
        // The store's error is in the log. `checkOverdue` decides when the errors have gone on too long.
      }
      await sleep(periodMs);
    }
  }

  private async renew(): Promise<void> {
    const sentAt = performance.now();
    const renewed = await this.renewing.attempt(() => this.runner.store.renew(this.job.key, this.job.takeoverMs));
    if (this.released) return;
    if (renewed) {
      this.renewedAt = sentAt;
      this.extendWatchdog();
    } else {
      // Another worker has taken the stack over. The result of a create in flight is the only record of its resource,
      // so the engine is left to deliver that.
      this.stopper.stop("outage", { force: !this.engine.stateServer?.awaitsCreate });
    }
  }

  /**
   * The watchdog kills the engine even if the runner freezes. Its timer ends halfway between the runner's own kill of
   * the engine and the takeover by another worker.
   */
  private extendWatchdog(): void {
    const allowedMs = (this.job.killMs + this.job.takeoverMs) / 2;
    const usedMs = this.job.state ? 0 : performance.now() - this.renewedAt;
    this.runner.watchdog.killAfter(Math.max(0, allowedMs - usedMs));
  }

  private async pollForStop(): Promise<void> {
    const stop = await this.polling.attempt(() => this.runner.store.readStop(this.job.deploymentId));
    if (stop && this.stopper.isInterruptible) this.stopper.stop("request", { force: stop === "force" });
  }

  private checkOverdue(): void {
    const sinceRenewalMs = performance.now() - this.renewedAt;
    if (sinceRenewalMs < this.job.interruptMs) return;
    // An outage does not stop an engine whose state is in the store, so the watchdog's timer is extended anyway.
    if (this.job.state) this.extendWatchdog();
    else this.stopper.stop("outage", { force: sinceRenewalMs >= this.job.killMs });
  }
}
