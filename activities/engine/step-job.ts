// The Pulumi command behind each engine step.
import type { EngineStep } from "../../model/plan.js";
import { bandOf } from "../../model/progress.js";
import { lastSuccess, type RunIdentity } from "../../store/runs.js";
import type { DeploymentRow } from "../../store/tables.js";
import { CONFIG_FILE, stackFile } from "./stack-file.js";
import { headerFile, initArgs, jobFor } from "./command.js";
import type { Job } from "./job.js";
import { ensurePlugins } from "./plugins.js";
import type { Session } from "./session.js";

export function timeLeftMs({ options, context }: Session, row: DeploymentRow): number {
  return (options.timeoutSeconds ?? context.settings.engine.timeoutSeconds) * 1000 - row.running_ms;
}

export async function stepJob(
  session: Session,
  row: DeploymentRow,
  run: RunIdentity & { step: EngineStep },
  runProgram: boolean,
): Promise<Job> {
  const { step } = run;
  if (step === "createStack") return jobFor(session, run, initArgs(session), await headerFile(session));
  if (step === "removeStack") return jobFor(session, run, ["stack", "rm", "--yes"]);

  const { context, spec, stack, project } = session;
  const needsProgram = step === "up" || (step === "preview" && row.operation !== "destroy");
  const checked = needsProgram || runProgram ? await context.registry.check(spec, stack) : undefined;
  // This may be another host than the one on which installPlugins ran.
  await ensurePlugins(session, [...(checked?.plugins ?? []), ...(session.facts?.plugins ?? [])]);

  const args = [...argsOf(session, row, step), ...(runProgram && !needsProgram ? ["--run-program"] : [])];
  const job = jobFor(session, run, args, { [CONFIG_FILE]: await stackFile(session, true) });
  if (project) {
    delete job.layout.files["Pulumi.yaml"];
    job.layout.projectFolder = project.folder;
  }
  if (checked && checked.entry.kind !== "project") {
    const names = { organization: context.settings.organization, project: stack.project, stack: stack.stack };
    job.program = { source: checked.entry.source, inputs: spec.inputs, secrets: spec.secrets, ...names };
  }
  const previewed = step === row.operation ? await lastSuccess(context.store.db, row.id, "preview") : undefined;
  const diff = row.operation === "detect-drift" ? "outputs" : step === "preview" ? "inputs" : null;
  return {
    ...job,
    timeoutMs: timeLeftMs(session, row),
    programDigest: checked && needsProgram ? await context.registry.digest(checked, stack) : undefined,
    events: { band: bandOf(row.operation, step), total: previewed?.resources ?? (stack.resources || null), diff },
  };
}

function argsOf({ options }: Session, row: DeploymentRow, step: EngineStep): string[] {
  const apply = ["--yes", "--skip-preview", ...(row.message ? [`--message=${row.message}`] : [])];
  const combined = options.refresh === "combined";
  let targets = step === "adopt" ? [options.adopt?.urn] : options.targets;
  // A refresh refuses a URN that is not in the state yet, but not a pattern that matches only that URN.
  if (step === "refresh" && row.operation !== "refresh") targets = options.targets?.map((urn) => `urn*${urn.slice(3)}`);
  const common = [
    ...["--suppress-outputs", "--suppress-progress", "--config-file", CONFIG_FILE],
    ...(targets ?? []).map((urn) => `--target=${urn}`),
  ];
  if (step === "refresh" || step === "adopt") {
    return ["refresh", ...(row.operation === "detect-drift" ? ["--preview-only"] : apply), ...common];
  }
  // Said either way, so that a project's own `options.refresh` does not refresh a second time.
  common.push(`--refresh=${combined}`);
  if (step === "preview")
    return [...(row.operation === "destroy" ? ["destroy", "--preview-only"] : ["preview"]), ...common];
  return [step, ...apply, ...common];
}
