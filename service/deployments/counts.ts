import { pick } from "es-toolkit";
import { countEffects, effects, type Counts } from "../../model/deployments/counts.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { isFinal } from "../../model/deployments/status.js";
import type { DeploymentRow } from "../../store/tables.js";

/** Counts the resources that the deployment's page lists, so that a list and the page agree. */
export function countsOf(row: DeploymentRow): Counts {
  const listed = row.drift?.resources ?? row.diff;
  const resources = listed ? countEffects(listed) : pick(row.kept_counts ?? {}, effects);
  return { kind: kindOfCounts(row), resources };
}

/** Until a deployment has ended, and if it never reached its main step, its diff is that of its preview. */
function kindOfCounts({ operation, status, steps }: DeploymentRow): Counts["kind"] {
  const { mainStep, previewOf } = traitsOf(operation);
  if (mainStep === "refresh") return "found";
  const hasActed = !previewOf && isFinal(status) && steps.some(({ name }) => name === mainStep);
  return hasActed ? "applied" : "planned";
}
