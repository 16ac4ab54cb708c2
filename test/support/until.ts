import { clamp } from "es-toolkit";
import { setTimeout as sleep } from "node:timers/promises";

type Falsy = undefined | null | false | 0 | "";

/** A mistake in the test. Node's `fetch` also throws a TypeError, for a server that is not there yet. */
function isMistake(error: unknown) {
  return error instanceof ReferenceError || (error instanceof TypeError && error.message !== "fetch failed");
}

/** Asking the API or Temporal every 40 ms takes a tenth of a core, so a long wait asks less often. */
const pauseAfter = (waitedMs: number) => clamp(waitedMs / 10, 40, 250);

/** Waits for a condition, and gives its value. A check that throws is tried again, unless the test has a mistake. */
export async function until<T>(
  check: () => T | Falsy | Promise<T | Falsy>,
  what = String(check),
  limitMs = 150_000,
): Promise<T> {
  let cause: unknown;
  for (const start = Date.now(); Date.now() - start < limitMs; await sleep(pauseAfter(Date.now() - start))) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      if (isMistake(error)) throw error;
      cause = error;
    }
  }
  throw new Error(`Gave up waiting for ${what}`, { cause });
}
