import { CancellationScope, condition, setHandler } from "@temporalio/workflow";
import { CANCELLED } from "../model/errors.js";
import { shortActivities } from "./activities.js";
import { Display } from "./display.js";
import { workflowError } from "./errors.js";
import {
  approveSignal,
  cancelSignal,
  forceCancelSignal,
  progressSignal,
  rejectSignal,
  wakeSignal,
} from "./messages.js";

/** Runs what a signal asks for, even in a workflow that is being cancelled. Its failure must not fail the workflow. */
export function onSignal(work: () => Promise<unknown>): Promise<unknown> {
  return CancellationScope.nonCancellable(work).catch(() => undefined);
}

/** The signals of one deployment's workflow. A request to stop goes to the store, where the runner finds it. */
export class Control {
  readonly display: Display = new Display();
  /** Whether the workflow itself was cancelled in Temporal, and not just signalled. */
  cancelRequested: boolean = false;
  /** Counts the signals that call for reading the store again. */
  wakes: number = 0;
  private stopped: boolean = false;
  private scope: CancellationScope | undefined;

  constructor(private readonly id: string) {
    setHandler(cancelSignal, () => this.stop(false));
    setHandler(forceCancelSignal, () => this.stop(true));
    setHandler(approveSignal, () => this.decide("approved"));
    setHandler(rejectSignal, () => this.decide("rejected"));
    setHandler(wakeSignal, () => this.wake());
    setHandler(progressSignal, (progress) => this.display.show(progress));
    CancellationScope.current().cancelRequested.catch(() => {
      this.cancelRequested = true;
      return this.stop(false);
    });
  }

  /** Runs an activity, and cancels it on a request to stop, since it may still be waiting for a worker. */
  async stoppable<T>(work: () => Promise<T>): Promise<T> {
    this.throwIfStopped();
    this.scope = new CancellationScope();
    try {
      return await this.scope.run(work);
    } finally {
      this.scope = undefined;
    }
  }

  /** Throws as soon as there is a request to stop. */
  async sleep(milliseconds: number): Promise<void> {
    await condition(() => this.stopped, milliseconds);
    this.throwIfStopped();
  }

  /** `wakesBefore` is `wakes` from before the store was last read, so a signal during that read is not missed. */
  async sleepUntilWoken(wakesBefore: number, milliseconds: number): Promise<void> {
    await condition(() => this.wakes !== wakesBefore, milliseconds);
  }

  throwIfStopped(): void {
    if (this.stopped) throw workflowError("cancelled", CANCELLED);
  }

  private wake(): void {
    this.wakes += 1;
  }

  private async decide(decision: "approved" | "rejected"): Promise<void> {
    await onSignal(() => shortActivities.decideBySignal(this.id, decision));
    this.wake();
  }

  private async stop(force: boolean): Promise<void> {
    await onSignal(() => shortActivities.setStopFlag(this.id, force));
    this.stopped = true;
    this.wake();
    this.scope?.cancel();
  }
}
