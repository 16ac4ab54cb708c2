// The lines that say what a destroy or a rollback would do, before a person confirms it.
import { describeCounts } from "../../model/deployments/counts.js";
import type { DestroyPlan } from "../../model/deployments/destroy-plan.js";
import type { RollbackPlan } from "../../model/rollbacks/plan.js";
import { diffLines, plannedLabel } from "./deployment.js";
import { plannedHookLines } from "./hooks.js";
import { differenceLines } from "./resource.js";
import { indent, paint, plain, toTheSecond } from "./text.js";

export function destroyPlanLines({ resources, counts, hooks, outdated }: DestroyPlan): string[] {
  const isProtected = new Set(resources.filter(({ protect }) => protect).map(({ urn }) => urn));
  return [
    ...plannedHookLines(hooks),
    ...diffLines(resources, (resource) =>
      isProtected.has(resource.urn) ? paint("yellow", "PROTECTED") : plannedLabel(resource),
    ),
    `Planned: ${describeCounts(counts)}`,
    ...(outdated ? ["The state has changed, and has not been read again yet, so it may hold other resources."] : []),
  ];
}

export function rollbackPlanLines({ target, differences }: RollbackPlan): string[] {
  const why = target?.message ? `: ${target.message}` : "";
  const title = target
    ? `Back to #${target.sequence}, by ${target.requestedBy} at ${toTheSecond(target.createdAt)}${why}`
    : "Back to the last good deploy before this one";
  const lines = differences.length > 0 ? differenceLines(differences) : ["the same version, inputs and config"];
  return [plain(title), ...indent(lines)];
}
