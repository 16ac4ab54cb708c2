import { activities, store } from "./activities.js";

/** A schedule adds a timestamp to its workflows' IDs, so it cannot start a stack's own workflow. It starts this. */
export function driftCheck(stackId: string): Promise<void> {
  return store.submitDriftCheck(stackId);
}

/** Returns the stack's outputs with their secrets, sealed with the store's key. */
export function revealOutputs(stackId: string): Promise<string> {
  return activities(30_000, { retry: { maximumAttempts: 2 } }).readOutputs(stackId);
}
