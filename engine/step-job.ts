// The Pulumi command behind each engine step.
import { StackyardError } from "../model/errors.js";
import { meantOperation, traitsOf, writesState } from "../model/operations.js";
import type { EngineStep } from "../model/plan.js";
import { bandOf } from "../model/progress.js";
import type { RunIdentity } from "../model/run.js";
import { programDigestOf } from "../programs/check.js";
import { covering, keyOfPolicy, policyScopesOf } from "../service/policies/scopes.js";
import { checkProgram } from "../service/versions/open.js";
import { readChanges } from "../store/changes.js";
import { readUrns } from "../store/resources.js";
import { findLastSuccess } from "../store/runs.js";
import type { DeploymentRow } from "../store/tables.js";
import { headerFile, initArgs, jobFor } from "./command.js";
import { headerFor } from "./config/stack-file.js";
import type { EventOptions, Job } from "./job.js";
import { ensurePlugins } from "./plugins.js";
import { runLayout } from "./run-layout.js";
import type { Session } from "./session.js";
import { accessToWrite } from "./stored-state.js";

export function timeLeftMs({ options, context }: Session, row: DeploymentRow): number {
  return (options.timeoutSeconds ?? context.settings.engine.timeoutSeconds) * 1000 - row.running_ms;
}

/** With `runProgram`, a refresh or a destroy runs the program too, so that providers get today's credentials. */
export async function stepJob(
  session: Session,
  row: DeploymentRow,
  run: RunIdentity & { step: EngineStep },
  runProgram: boolean,
): Promise<Job> {
  const { step } = run;
  if (step === "createStack") return jobFor(session, run, initArgs(session), await headerFile(session));
  if (step === "removeStack") return jobFor(session, run, ["stack", "rm", "--yes"]);

  const { context, spec, stack } = session;
  const needsProgram = traitsOf(row.operation).runsProgram && step !== "refresh";
  const checked = needsProgram || runProgram ? await checkProgram(context, spec, stack) : undefined;
  // This may be another host than the one on which installPlugins ran.
  await ensurePlugins(session, [...(checked?.plugins ?? []), ...(session.facts?.plugins ?? [])]);

  const args = argsOf(session, row, step);
  if (needsProgram) args.push(...(await replacementsOf(session, row)).map((urn) => `--replace=${urn}`));
  if (runProgram && !needsProgram) args.push("--run-program");
  const job = jobFor(session, run, args);
  const { layout, source } = await runLayout(session, checked?.version);
  job.layout = layout;
  if (writesState(row.operation, step)) job.state = accessToWrite(session, run, "update", await headerFor(session));
  if (source) {
    const names = { organization: session.backend.organization, project: stack.project, stack: stack.stack };
    job.program = { source, inputs: spec.inputs, secrets: spec.secrets, ...names };
  }
  if (checked && needsProgram) job.programDigest = await programDigestOf(checked, stack);
  job.stateSecrets = session.stateSecrets;
  job.policies = policyScopesOf(context.settings, row.operation);
  const timeoutMs = timeLeftMs(session, row);
  job.renewals = await session.signTokens(timeoutMs + job.graceMs);
  job.sensitive = [...job.sensitive, ...job.renewals.map(({ token }) => token)];
  return { ...job, timeoutMs, events: await eventOptions(session, row, step) };
}

async function eventOptions({ context, stack }: Session, row: DeploymentRow, step: EngineStep): Promise<EventOptions> {
  const { mainStep, detectsDrift, runsProgram } = traitsOf(row.operation);
  const preview = step === mainStep ? await findLastSuccess(context.store.db, row.id, "preview") : undefined;
  const expected = { band: bandOf(row.operation, step), total: preview?.resources ?? (stack.resources || null) };
  if (detectsDrift) return { ...expected, diff: "outputs" };
  const judged = runsProgram && step !== "refresh";
  const covered = await covering(context.store.db, row, judged ? context.settings.policyPacks : []);
  const packs = covered.map((pack) => ({ key: keyOfPolicy(pack), path: pack.path, config: pack.config ?? {} }));
  return { ...expected, diff: step === "preview" ? "inputs" : null, packs };
}

/** The URNs that are still to be replaced. A deployment that resumes replaces none of them twice. */
async function replacementsOf({ context, options, stack }: Session, row: DeploymentRow): Promise<string[]> {
  const { db } = context.store;
  if (!options.replace) return [];
  const urns = await readUrns(db, stack.id);
  for (const urn of options.replace) {
    if (!urns.includes(urn)) throw new StackyardError("invalid_request", `replace: ${stack.id} has no resource ${urn}`);
    // Pulumi takes * for a wildcard, and has no way to escape it.
    const other = urns.find((candidate) => candidate !== urn && couldMatch(urn, candidate));
    if (other) {
      throw new StackyardError(
        "invalid_request",
        `replace: Pulumi would take the * of ${urn} for a wildcard, and replace ${other} too. Rename it first.`,
      );
    }
  }
  const done = (await readChanges(db, row.id, "up")).filter(({ diff }) => diff.op === "replace");
  return options.replace.filter((urn) => !done.some(({ diff }) => diff.urn === urn));
}

/** Whether the text has the parts of the pattern between its stars, in order. */
function couldMatch(pattern: string, text: string): boolean {
  const parts = pattern.split("*");
  if (parts.length === 1 || !text.startsWith(parts[0] ?? "") || !text.endsWith(parts.at(-1) ?? "")) return false;
  let from = 0;
  for (const part of parts) {
    const at = text.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return true;
}

function argsOf(session: Session, row: DeploymentRow, step: EngineStep): string[] {
  const { detectsDrift, destroysStack } = traitsOf(meantOperation(row.operation));
  const apply = ["--yes", "--skip-preview"];
  if (row.message) apply.push(`--message=${row.message}`);
  const targets = targetsOf(session, row, step).map((urn) => `--target=${urn}`);
  const common = ["--suppress-outputs", "--suppress-progress", ...targets];
  // The flag is given either way, so that a project's own `options.refresh` does not refresh a second time.
  const refresh = `--refresh=${session.options.refresh === "combined"}`;

  switch (step) {
    case "refresh":
    case "adopt":
      return detectsDrift ? ["refresh", "--preview-only", ...common] : ["refresh", ...apply, ...common];
    case "preview":
      return destroysStack ? ["destroy", "--preview-only", ...common, refresh] : ["preview", ...common, refresh];
    default:
      return [step, ...apply, ...common, refresh];
  }
}

function targetsOf({ options }: Session, row: DeploymentRow, step: EngineStep): string[] {
  if (options.adopt) return [options.adopt.urn];
  const { targets = [] } = options;
  const { mainStep, detectsDrift } = traitsOf(row.operation);
  if (step !== "refresh" || (mainStep === "refresh" && !detectsDrift)) return targets;
  // A refresh refuses a URN that is not in the state yet, but not a pattern that matches only that URN.
  return targets.map((urn) => urn.replace(/^urn/, "urn*"));
}
