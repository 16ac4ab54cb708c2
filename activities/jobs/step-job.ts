// The Pulumi command behind each engine step.
import { compact } from "es-toolkit";
import { join } from "node:path";
import type { RunChecks } from "../../engine/events/run-checks.js";
import type { EventOptions, Job } from "../../engine/job.js";
import { acceptsOurHost } from "../../engine/pulumi.js";
import { COPY } from "../../engine/workspace/copy.js";
import { meantOperation, onlyLooks, traitsOf, writesState } from "../../model/deployments/operations.js";
import type { EngineStep } from "../../model/deployments/plan.js";
import { bandOf } from "../../model/deployments/progress.js";
import { StackyardError } from "../../model/errors.js";
import { canonical } from "../../model/json.js";
import type { RunIdentity } from "../../model/runs/run.js";
import { recordNotice } from "../../service/deployments/events.js";
import { covering, keyOfPolicy, policyScopesOf } from "../../service/policies/scopes.js";
import { comparesCode } from "../../service/runs/effects.js";
import { checkProgram } from "../../service/versions/open.js";
import { readChanges } from "../../store/changes.js";
import { readUrns } from "../../store/resources.js";
import { findLastSuccess } from "../../store/runs.js";
import type { DeploymentRow } from "../../store/tables.js";
import { headerFor } from "../config/stack-file.js";
import type { Session } from "../session/session.js";
import { accessToWrite } from "../state/stored.js";
import { findGoneUpstreams, listMovedAway, targetsBesideReferences } from "../state/upstreams.js";
import { ensurePlugins } from "./plugins.js";
import { prepareCode } from "./prepare-code.js";
import { headerFile, initArgs, jobFor } from "./pulumi-command.js";
import { runLayout } from "./run-layout.js";

type StepRun = RunIdentity & { step: EngineStep };

export function timeLeftMs({ options, context }: Pick<Session, "options" | "context">, row: DeploymentRow): number {
  return (options.timeoutSeconds ?? context.settings.engine.timeoutSeconds) * 1000 - row.running_ms;
}

/** With `runProgram`, a refresh or a destroy runs the program too, so that providers get today's credentials. */
export async function stepJob(session: Session, row: DeploymentRow, run: StepRun, runProgram: boolean): Promise<Job> {
  const { step } = run;
  if (step === "createStack") return jobFor(session, run, initArgs(session), await headerFile(session));
  if (step === "removeStack") return jobFor(session, run, ["stack", "rm", "--yes"]);

  const { context, spec, stack } = session;
  const needsProgram = needsProgramFor(row, step);
  const checked = needsProgram || runProgram ? await checkProgram(context, spec, stack) : undefined;
  // This repeats the work of `installPlugins`, which may have run on another host.
  const code = checked && (await prepareCode(session, checked));
  await ensurePlugins(session, [...(code?.plugins ?? []), ...(stack.facts?.plugins ?? [])]);

  const args = await argsDespiteGoneUpstreams(session, row, run);
  if (needsProgram) args.push(...(await replacementsOf(session, row)).map((urn) => `--replace=${urn}`));
  if (runProgram && (!needsProgram || run.inMemory)) args.push("--run-program");
  if (comparesCode(row, stack, step)) args.push("--expect-no-changes");

  const job = jobFor(session, run, args);
  const { layout, moduleCode } = await runLayout(session, checked?.version, code?.node);
  job.layout = layout;
  const layers = (layout.copy?.layers ?? []).map(({ folder }) => folder);
  job.codeFolders = compact([
    layout.stackFolder && join(layout.stackFolder, COPY),
    moduleCode?.compiled?.root,
    ...layers,
  ]);
  if (writesState(row.operation, step, run)) {
    job.state = accessToWrite(session, run, "update", await headerFor(session), guardsRefresh(session, row, run));
  }
  job.references = context.settings.state.references;
  job.recallsReferences = traitsOf(meantOperation(row.operation)).destroysStack;
  job.standsInFor = session.standsInFor;
  if (moduleCode) {
    const names = { organization: session.backend.organization, project: stack.project, stack: stack.stack };
    job.program = { kind: "module", moduleCode, inputs: spec.inputs, secrets: spec.secrets, ...names };
  }
  job.program ??= code?.project;

  job.withoutLanguage = !checked && acceptsOurHost(context.pulumi);
  if (step === "up") job.profileConfig = canonical(session.profiles.config);
  job.stateSecrets = session.stateSecrets;
  job.policies = policyScopesOf(context.settings, row.operation);
  const timeoutMs = timeLeftMs(session, row);
  job.renewals = await session.signTokens(timeoutMs + job.graceMs);
  job.sensitive = [...job.sensitive, ...job.renewals.map(({ token }) => token)];
  return { ...job, timeoutMs, events: await eventOptions(session, row, run) };
}

function needsProgramFor(row: DeploymentRow, step: EngineStep): boolean {
  return traitsOf(row.operation).runsProgram && step !== "refresh" && step !== "adopt";
}

/** Whether the run begins with a refresh, or is one. */
function refreshes({ options }: Session, { step, inMemory }: StepRun): boolean {
  return step === "refresh" || step === "adopt" || Boolean(inMemory) || options.refresh === "combined";
}

/**
 * Whether to check that the refresh does not drop too many resources. A deployment that resumes has passed that check
 * already, and may since have deleted the resources itself.
 */
function guardsRefresh(session: Session, row: DeploymentRow, run: StepRun): boolean {
  const { changesResources, mainStep } = traitsOf(row.operation);
  const resumes = row.steps.some(({ name }) => name === mainStep) && (row.applied === 1 || mainStep === "destroy");
  return changesResources && !resumes && ["refresh", mainStep].includes(run.step) && refreshes(session, run);
}

async function checksOf(session: Session, row: DeploymentRow, run: StepRun): Promise<RunChecks | undefined> {
  if (writesState(row.operation, run.step, run)) return undefined;
  const { stack, options } = session;
  const isPreview = run.step === "preview";
  const targets = isPreview && refreshes(session, run) ? (options.targets ?? []) : [];
  return {
    stackId: stack.id,
    loss: guardsRefresh(session, row, run),
    targets: targets.filter((target) => !target.includes("*")),
    movedAway: isPreview ? await listMovedAway(session) : [],
  };
}

async function eventOptions(session: Session, row: DeploymentRow, run: StepRun): Promise<EventOptions> {
  const { context, stack } = session;
  const { step } = run;
  const { mainStep, detectsDrift } = traitsOf(row.operation);
  const preview = step === mainStep ? await findLastSuccess(context.store.db, row.id, "preview") : undefined;
  const expected = { band: bandOf(row.operation, step), total: preview?.resources ?? (stack.resources || null) };
  const checks = await checksOf(session, row, run);
  if (detectsDrift || (step === "refresh" && run.inMemory)) return { ...expected, diff: "outputs", checks };
  const judged = needsProgramFor(row, step);
  const covered = await covering(context.store.db, row, judged ? context.settings.policyPacks : []);
  const packs = covered.map((pack) => ({ key: keyOfPolicy(pack), path: pack.path, config: pack.config ?? {} }));
  return { ...expected, diff: step === "preview" ? "inputs" : null, packs, checks };
}

/** The URNs that are still to be replaced. A deployment that resumes must not replace a resource twice. */
async function replacementsOf({ context, options, stack }: Session, row: DeploymentRow): Promise<string[]> {
  const { db } = context.store;
  if (!options.replace) return [];
  const urns = await readUrns(db, stack.id);
  for (const urn of options.replace) {
    if (!urns.includes(urn))
      throw new StackyardError("invalid_request", `${stack.id} has no resource ${urn}, so it cannot be replaced.`);
    // Pulumi takes * for a wildcard, and has no way to escape it.
    const other = urns.find((candidate) => candidate !== urn && couldMatch(urn, candidate));
    if (other) {
      throw new StackyardError(
        "invalid_request",
        `Pulumi would take the * of ${urn} for a wildcard, and replace ${other} too. Rename it first.`,
      );
    }
  }
  const done = (await readChanges(db, row.id, "up")).filter(({ diff }) => diff.op === "replace");
  return options.replace.filter((urn) => !done.some(({ diff }) => diff.urn === urn));
}

/** Whether the text could match the pattern, in which `*` stands for anything. */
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

/**
 * A refresh reads each stack reference again, and fails on a stack that is gone. That must not keep a stack from being
 * destroyed. In the store the runner answers such a reference from the stack's own state. Other backends are read by
 * Pulumi itself, so there the refresh has to pass over the references.
 */
async function argsDespiteGoneUpstreams(session: Session, row: DeploymentRow, run: StepRun): Promise<string[]> {
  const { context, stored, options } = session;
  const { destroysStack } = traitsOf(meantOperation(row.operation));
  const readsReferences = destroysStack && !stored && run.step !== "adopt" && refreshes(session, run);
  const gone = readsReferences ? await findGoneUpstreams(session) : [];
  if (gone.length === 0) return argsOf(session, row, run);

  const cause = `${gone.join(", ")} can no longer be read`;
  if (run.step === "refresh") {
    await recordNotice(context.store.db, row.id, `${cause}, so the refresh passes over the stack's references`);
    const targets = options.targets ?? (await targetsBesideReferences(session));
    return argsOf({ ...session, options: { ...options, targets } }, row, run);
  }
  // Within a destroy, Pulumi applies targets to the deletes as well, so its refresh cannot be narrowed.
  await recordNotice(context.store.db, row.id, `${cause}, so the ${run.step} goes by the state, without a refresh`);
  return argsOf({ ...session, options: { ...options, refresh: false } }, row, { ...run, inMemory: false });
}

function argsOf(session: Session, row: DeploymentRow, run: StepRun): string[] {
  const { step } = run;
  const { destroysStack } = traitsOf(meantOperation(row.operation));
  const apply = ["--yes", "--skip-preview"];
  if (row.message) apply.push(`--message=${row.message}`);
  const targets = targetsOf(session, row, run).map((urn) => `--target=${urn}`);
  const common = ["--suppress-outputs", "--suppress-progress", ...targets];
  if (!session.layout.env.PULUMI_PARALLEL) common.push(`--parallel=${session.context.settings.engine.parallel}`);
  // The flag is given either way, so that a project's own `options.refresh` does not refresh a second time.
  const refresh = `--refresh=${refreshes(session, run)}`;

  switch (step) {
    case "refresh":
    case "adopt":
      return ["refresh", ...(writesState(row.operation, step, run) ? apply : ["--preview-only"]), ...common];
    case "preview":
      return destroysStack ? ["destroy", "--preview-only", ...common, refresh] : ["preview", ...common, refresh];
    default:
      return [step, ...apply, ...common, refresh];
  }
}

function targetsOf(session: Session, row: DeploymentRow, run: StepRun): string[] {
  const { adopt, settling, targets = [] } = session.options;
  if (run.step === "adopt") return adopt ? [adopt.urn] : (settling ?? []).map(({ urn }) => urn);
  const refreshesFirst = run.step === "refresh" || (run.step === "preview" && refreshes(session, run));
  if (!refreshesFirst || (run.step === traitsOf(row.operation).mainStep && !onlyLooks(row.operation))) return targets;
  // A refresh refuses a target that is not in the state yet. It accepts a pattern, so each URN is turned into one.
  return targets.map((urn) => urn.replace(/^urn/, "urn*"));
}
