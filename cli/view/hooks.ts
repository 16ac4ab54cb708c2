// The hooks of a deployment, or of a dry run.
import type { DeploymentHook } from "../../model/deployments/deployment.js";
import type { Hook } from "../../model/hooks/hook.js";
import { describeCommand } from "../../model/runs/command.js";
import { indent, section, table } from "./text.js";

export function hookLines(hooks: DeploymentHook[]): string[] {
  const rows = hooks.map((hook) => [hook.name, hook.when, describeCommand(hook.run), describeStatus(hook)]);
  return section("Hooks:", table(rows));
}

/** These go with the changes of a dry run, or of a destroy that is to be confirmed. */
export function plannedHookLines(hooks: Hook[]): string[] {
  return indent(table(hooks.map(({ name, when, run }) => [`${when} hook ${name}:`, describeCommand(run)])));
}

function describeStatus({ status, reason, attempts, startedAt, finishedAt }: DeploymentHook): string {
  if (status === "skipped" && reason) return `skipped: ${reason.charAt(0).toLowerCase()}${reason.slice(1)}`;
  const attempt = attempts > 1 ? `, at attempt ${attempts}` : "";
  if (!startedAt || !finishedAt) return status + attempt;
  const seconds = (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000;
  return `${status} ${status === "succeeded" ? "in" : "after"} ${seconds.toFixed(1)} s${attempt}`;
}
