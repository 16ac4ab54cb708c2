import { CancellationScope, condition, setHandler } from "@temporalio/workflow";
import { fault, store } from "./activities.js";
import { Display } from "./display.js";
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
  stopped: boolean = false;
  cancelRequested: boolean = false;
  /** Counts the signals after which the store is worth reading again. */
  private wakes: number = 0;
  private scope: CancellationScope | undefined;

  constructor(private readonly id: string) {
    const wake = (): void => void this.wakes++;
    setHandler(cancelSignal, () => this.stop(false));
    setHandler(forceCancelSignal, () => this.stop(true));
    setHandler(approveSignal, () => onSignal(() => store.decideBySignal(id, "approved")).then(wake));
    setHandler(rejectSignal, () => onSignal(() => store.decideBySignal(id, "rejected")).then(wake));
    setHandler(wakeSignal, wake);
    setHandler(progressSignal, (progress) => this.display.show(progress));
    CancellationScope.current().cancelRequested.catch(() => {
      this.cancelRequested = true;
      return this.stop(false);
    });
  }

  /** Runs an activity that a stop withdraws, for one that may still be waiting for a worker. */
  async stoppable<T>(work: () => Promise<T>): Promise<T> {
    this.throwIfStopped();
    this.scope = new CancellationScope();
    try {
      return await this.scope.run(work);
    } finally {
      this.scope = undefined;
    }
  }

  async sleep(milliseconds: number): Promise<void> {
    await condition(() => this.stopped, milliseconds);
    this.throwIfStopped();
  }

  /** Calls `read` until it returns no more time to wait: again after that time, or after any signal. */
  async until(read: () => Promise<number | undefined>): Promise<void> {
    for (;;) {
      const seen = this.wakes;
      const milliseconds = await read();
      if (milliseconds === undefined) return;
      await condition(() => this.wakes !== seen, milliseconds);
    }
  }

  throwIfStopped(): void {
    if (this.stopped) throw fault("cancelled", "Cancelled on request.");
  }

  private async stop(force: boolean): Promise<void> {
    await onSignal(() => store.setStopFlag(this.id, force));
    this.stopped = true;
    this.wakes++;
    this.scope?.cancel();
  }
}
