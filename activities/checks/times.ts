import type { DeploymentRow } from "../../store/tables.js";
import { timeLeftMs } from "../jobs/step-job.js";
import type { Context } from "../session/context.js";

/** When a deployment's checks began, on whichever worker, and when its time limit ends them. */
export function stepTimesOf(context: Context, row: DeploymentRow): { startedAt: number; deadline: number } {
  const step = row.steps.find(({ name }) => name === "verifyHealth");
  const startedAt = step ? Date.parse(step.startedAt) : Date.now();
  return { startedAt, deadline: startedAt + timeLeftMs({ context, options: row.options }, row) };
}
