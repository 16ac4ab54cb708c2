// When a rollout undoes itself, with nobody asking.
import { traitsOf } from "../deployments/operations.js";
import { statusAfter } from "../deployments/status.js";
import type { RolloutPlan } from "./rollout.js";

export function rollsItselfBack({ onFailure, operation, dryRun }: RolloutPlan): boolean {
  return onFailure === "rollback" && traitsOf(operation).remembersRequest && !dryRun;
}

interface Outcome {
  /** The error codes of the failures that no `resume` has accepted. */
  codes: (string | null)[];
  /** Whether a stack of the wave in which it stopped has succeeded. */
  anySucceeded: boolean;
}

/**
 * Whether a rollout that has stopped has shown its change to be bad. A cancel, a rejection and a check that could not
 * tell are no evidence of that, and neither are the failures that `maxFailures` tolerates.
 */
export function hasProvedBad({ maxFailures }: RolloutPlan, { codes, anySucceeded }: Outcome): boolean {
  const faults = codes.filter((code) => code !== "check_inconclusive" && statusAfter(code ?? "") === "failed");
  if (faults.some((code) => code === "unhealthy" || code === "check_failed")) return true;
  return faults.length > (anySucceeded ? maxFailures : 0);
}
