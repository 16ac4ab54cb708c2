import { setTimeout as sleep } from "node:timers/promises";

type Falsy = undefined | null | false | 0 | "";

/** Waits for a condition, and gives its value. A check that throws is tried again. The limit only ends a hung test. */
export async function until<T>(
  check: () => T | Falsy | Promise<T | Falsy>,
  what = String(check),
  limitMs = 150_000,
): Promise<T> {
  let cause: unknown;
  for (const end = Date.now() + limitMs; Date.now() < end; await sleep(40)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Gave up waiting for ${what}`, { cause });
}
