import { setImmediate as nextTurn } from "node:timers/promises";

type Callback = (value: unknown) => unknown;
export interface Applicable {
  apply(this: unknown, callback: Callback, runWithUnknowns?: boolean): unknown;
}

/**
 * Follows the callbacks of `apply`, and returns a function that resolves once none is at work and no call to the engine
 * is open. The SDK waits only for its own calls, so it would end a program whose callback awaits something else and has
 * yet to declare its resources, or to throw.
 */
export function followApplies(output: Applicable, waitForCalls: () => Promise<void>): () => Promise<void> {
  const working = new Set<Promise<unknown>>();
  let started = 0;
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is called with its `this` below.
  const { apply } = output;
  output.apply = function (callback, runWithUnknowns) {
    const followed: Callback = (value) => {
      started++;
      const result = callback(value);
      if (result instanceof Promise) working.add(result);
      return result;
    };
    return apply.call(this, followed, runWithUnknowns);
  };
  return async () => {
    for (let seen = -1; seen !== started; await nextTurn()) {
      seen = started;
      const round = [...working];
      working.clear();
      await Promise.allSettled(round);
      await nextTurn();
      await waitForCalls();
    }
  };
}
