// What policies have found in a deployment, and what follows from it.
import { sortBy } from "es-toolkit";
import type { Failure, Violation } from "../deployments/deployment.js";
import { failure } from "../deployments/status.js";
import { limits } from "../limits.js";
import type { StackScope } from "../stacks/selector.js";
import { someOf } from "../text/count.js";
import { describeViolation } from "../text/sentences.js";

/** From the most severe to the least. */
export const violationLevels = ["deny", "approve", "warn"] as const;

/** Which stacks a rule or a pack covers. `key` is a hash of its whole definition. */
export interface PolicyScope extends StackScope {
  key: string;
}

/** Which policies have checked a deployment's last preview, and what they found. It is stored with the deployment. */
export interface PolicyRecord {
  /** The keys of the rules that were evaluated, and of the packs that ran. */
  checked: string[];
  violations: Violation[];
}

export const noPolicyRecord: PolicyRecord = { checked: [], violations: [] };

const NAMED_IN_DENIAL = 5;

/** Undefined unless a violation denies. */
export function denialOf(violations: Violation[]): Failure | undefined {
  const denials = violations.filter(({ level }) => level === "deny");
  if (denials.length === 0) return undefined;
  const named = someOf(denials.map(describeViolation), NAMED_IN_DENIAL, (count) => `${count} more are denied too.`);
  return failure("policy_denied", named.join("\n"));
}

/** Sorts by severity before it applies the limit, so that a denial is never cut off. */
export function mostSevere<Found extends Pick<Violation, "level">>(violations: Found[]): Found[] {
  return sortBy(violations, [({ level }) => violationLevels.indexOf(level)]).slice(0, limits.violations);
}
