// What state a stack is in, whatever it is doing right now. store/stack-conditions.ts works it out.

/** Each condition with its name for people. A stack has the first that fits it. */
export const conditionNames = {
  /** An up or a destroy stopped after it had changed something, and no whole `up` has got through since. */
  "partly-updated": "Partly updated",
  /** No `up` has got as far as applying. */
  "not-deployed": "Not deployed",
  /** Its last up or destroy failed, without leaving it half changed. */
  failed: "Failed",
  "drift-check-failed": "Drift check failed",
  drifted: "Drifted",
  deployed: "Deployed",
} as const;

export type Condition = keyof typeof conditionNames;
export const conditions = Object.keys(conditionNames) as Condition[];

/** The conditions that the filter `failed` finds. */
export const failedConditions: Condition[] = ["partly-updated", "failed", "drift-check-failed"];
