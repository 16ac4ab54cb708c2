// What a rollout is called, wherever it is shown.
import { countOf } from "../text/count.js";
import type { RolloutPlan } from "./rollout.js";

interface TitleFacts {
  plan: Pick<RolloutPlan, "operation" | "dryRun" | "stale" | "failed">;
  stacks: number;
  /** What people call the version that it was asked to ship. */
  versionName?: string;
  isRollback?: boolean;
}

/** Such as "Deploy v2.3 to 7 stacks". */
export function titleOfRollout(facts: TitleFacts): string {
  return facts.plan.dryRun ? `Dry run: ${workOf(facts)}` : workOf(facts);
}

function workOf({ plan, stacks: amount, versionName, isRollback }: TitleFacts): string {
  const stacks = countOf(amount, "stack");
  if (isRollback) return `Roll back ${stacks}`;
  if (plan.failed) return plan.operation === "destroy" ? `Retry the destroy of ${stacks}` : `Retry ${stacks}`;
  if (plan.stale) return `Bring ${stacks} up to date`;
  const titles: Record<RolloutPlan["operation"], string> = {
    up: versionName === undefined ? `Deploy ${stacks}` : `Deploy ${versionName} to ${stacks}`,
    destroy: `Destroy ${stacks}`,
    refresh: `Refresh ${stacks}`,
    "detect-drift": `Check ${stacks} for drift`,
  };
  return titles[plan.operation];
}
