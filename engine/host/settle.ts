import { setImmediate as nextTurn } from "node:timers/promises";

export type Callback = (value: unknown) => unknown;

/**
 * Keeps track of the callbacks that a program gives to `apply`. The SDK waits only for its own calls to the engine, so
 * it would end a program whose callback awaits something else and has yet to declare its resources, or to throw.
 */
export class CallbackTracker {
  private readonly unfinished: Set<Promise<unknown>> = new Set();
  private startedCount: number = 0;

  /** Returns a callback that does the same as the given one, and that `settle` waits for. */
  track(callback: Callback): Callback {
    return (value) => {
      this.startedCount += 1;
      const result = callback(value);
      if (result instanceof Promise) this.unfinished.add(result);
      return result;
    };
  }

  /**
   * Resolves when no callback is at work and no call to the engine is open. A callback can make a call, and a call's
   * answer can start a callback, so this waits in rounds until one goes by in which no callback has started.
   */
  async settle(waitForEngineCalls: () => Promise<void>): Promise<void> {
    let startedBefore: number;
    do {
      startedBefore = this.startedCount;
      const round = [...this.unfinished];
      this.unfinished.clear();
      await Promise.allSettled(round);
      await nextTurn();
      await waitForEngineCalls();
      await nextTurn();
    } while (this.startedCount !== startedBefore);
  }
}
