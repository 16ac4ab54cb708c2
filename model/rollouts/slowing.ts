// How a rollout slows down while a provider throttles it, and speeds up again.

/** With the default pauses, a stack is given up after about a quarter of an hour. */
export const MOST_TRIES = 6;

/** Rate limits are mostly counted by the minute, so this is 30 s with the default `engine.retrySeconds`. */
const FIRST_PAUSE_IN_RETRIES = 15;

/** The pause doubles each time. `chance`, from 0 to 1, spreads the stacks that were throttled together. */
export function pauseAfter(tries: number, retryMs: number, chance: number): number {
  return Math.ceil(retryMs * FIRST_PAUSE_IN_RETRIES * 2 ** (tries - 1) * (1 + chance / 4));
}

/** How many stacks may run at once. Null stands for the plan's own `maxParallel`. */
type SlowedTo = number | null;

export function afterThrottling(slowedTo: SlowedTo, maxParallel: number): SlowedTo {
  return maxParallel === 1 ? null : Math.max(1, Math.floor((slowedTo ?? maxParallel) / 2));
}

export function afterSuccess(slowedTo: SlowedTo, maxParallel: number): SlowedTo {
  return slowedTo === null || slowedTo + 1 >= maxParallel ? null : slowedTo + 1;
}
