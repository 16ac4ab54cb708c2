import { longActivities, shortActivities } from "./activities.js";

/** A schedule adds a timestamp to its workflows' IDs, so it cannot start a stack's own workflow. It starts this. */
export function driftCheck(stackId: string): Promise<void> {
  return shortActivities.submitDriftCheck(stackId);
}

/** Has a worker decrypt the stack's outputs: see service/outputs-handover.ts. */
export function revealOutputs(stackId: string): Promise<string> {
  return longActivities(30_000, { retry: { maximumAttempts: 2 } }).readOutputs(stackId);
}

/** Has a worker export the stack's state, and hand it over in the same way. */
export function exportState(stackId: string, showSecrets: boolean): Promise<string> {
  return longActivities(30_000, { retry: { maximumAttempts: 2 } }).readExport(stackId, showSecrets);
}
