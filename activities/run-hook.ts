import { stackFolderOf } from "../engine/workspace/stack-folder.js";
import type { HookCall, StepResult } from "../model/deployments/plan.js";
import { hookFailure } from "../model/hooks/failures.js";
import type { Hook } from "../model/hooks/hook.js";
import { hookSteps, type HookStep } from "../model/hooks/rules.js";
import { limits } from "../model/limits.js";
import { runKey, type RunIdentity } from "../model/runs/run.js";
import { policyScopesOf } from "../service/policies/scopes.js";
import { follow } from "./jobs/follow.js";
import { ensureRun, launch } from "./jobs/start.js";
import { commandJob } from "./jobs/user-command.js";
import type { Context } from "./session/context.js";
import { currentRows, type Rows } from "./session/rows.js";
import { openSession } from "./session/session.js";

/**
 * Runs one hook of a deployment. The keys of its runs depend on nothing that a workflow remembers, so a workflow that
 * starts over or is reset finds the result on record, and only a repeatable hook ever gets a second run.
 */
export async function runHook(context: Context, { id, name, followOnly }: HookCall): Promise<StepResult> {
  const { row } = await currentRows(context, id);
  const hook = row.hooks.find((one) => one.name === name);
  if (!hook) throw new Error(`${id} has no hook "${name}".`);
  const step = hookSteps[hook.when];

  for (let attempt = 0; ; attempt += 1) {
    const run = { key: runKey(id, `${step}/${name}`, attempt), deploymentId: id, step };
    const withoutRun = await ensureRun(context, run, followOnly, (rows) => tryToStart(context, run, hook, rows));
    if (withoutRun) return withoutRun;
    const record = await follow(context, run.key);
    if (record.outcome === "succeeded" || record.outcome === "stopped") return { status: record.outcome };
    const isRepeated = record.outcome === "lost" && hook.repeatable && attempt < limits.resumes;
    if (!isRepeated) return { status: "failed", error: hookFailure(hook, record) };
  }
}

async function tryToStart(
  context: Context,
  run: RunIdentity & { step: HookStep },
  hook: Hook,
  { row, stack }: Rows,
): Promise<StepResult | undefined> {
  const session = await openSession(context, stack, row, run.step);
  const variables = {
    STACKYARD_DEPLOYMENT: row.id,
    STACKYARD_VERSION_BEFORE: row.plan?.hooks?.versionBefore ?? "",
    STACKYARD_ROLLBACK: String(row.plan?.hooks?.isRollback ?? false),
  };
  const job = await commandJob(session, run, { ...hook, variables }, stackFolderOf(context.runsRoot, stack.id));
  const policies = policyScopesOf(context.settings, row.operation);
  return launch(context, stack.id, { ...job, hook: hook.name, policies });
}
