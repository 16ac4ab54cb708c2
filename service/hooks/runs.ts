// What a hook's start and end change in its deployment and its stack. This is written in the run's own transaction.
import type { DeploymentHook } from "../../model/deployments/deployment.js";
import { onlyLooks } from "../../model/deployments/operations.js";
import { bandOf, measure } from "../../model/deployments/progress.js";
import type { FinalStatus } from "../../model/deployments/status.js";
import { titleOfHook, whatBecameOf } from "../../model/hooks/failures.js";
import { hookSteps, withoutPlanned } from "../../model/hooks/rules.js";
import { describeCommand } from "../../model/runs/command.js";
import { stepStatusAfter, type RunRecord } from "../../model/runs/run.js";
import { printable } from "../../model/text/printable.js";
import { updateDeployment } from "../../store/deployments.js";
import { updateStack } from "../../store/stacks.js";
import { toTime, type Db, type DeploymentRow, type StackRow } from "../../store/tables.js";
import { appendEvents, notice } from "../deployments/events.js";
import { setStep } from "../deployments/steps.js";

export async function startHook(trx: Db, row: DeploymentRow, stack: StackRow, name: string | undefined): Promise<void> {
  const hook = row.hooks.find((one) => one.name === name);
  if (!hook) throw new Error(`${row.id} has no hook "${name}".`);
  const times = { startedAt: toTime(Date.now()), finishedAt: null };
  await updateHook(trx, row, hook, { status: "running", reason: null, attempts: hook.attempts + 1, ...times });
  await forgetInterruptions(trx, stack, [hook.name]);

  const step = hookSteps[hook.when];
  const isStepRunning = row.steps.some((one) => one.name === step && one.status === "running");
  if (!isStepRunning) await setStep(trx, row, { name: step, status: "running" });
  const ofStep = hooksOfStep(row, hook);
  const done = ofStep.filter(({ status }) => status === "succeeded").length;
  const progress = measure(bandOf(row.operation, step), {
    phase: step,
    done,
    total: ofStep.length,
    current: hook.name,
  });
  const line = `running the ${titleOfHook(hook)}${hook.attempts > 0 ? " again" : ""}: ${describeCommand(hook.run)}`;
  await appendEvents(trx, row, [notice(printable(line)), { type: "progress", data: progress }]);
}

/** A stack has one live run, so the run that has ended is that of the hook which is running. */
export async function endHook(trx: Db, row: DeploymentRow, stack: StackRow, record: RunRecord): Promise<void> {
  const hook = row.hooks.find(({ status }) => status === "running");
  if (!hook) return;
  const { outcome } = record;
  const stepStatus = stepStatusAfter[outcome];
  const status = outcome === "lost" ? "interrupted" : stepStatus;
  const reason = stepStatus === "failed" ? `It ${whatBecameOf(hook, record)}` : null;
  await updateHook(trx, row, hook, { status, reason, finishedAt: toTime(Date.now()) });

  if (outcome === "lost" && !hook.repeatable) {
    const where = { deploymentId: row.id, rolloutId: row.rollout_id };
    const interruption = { name: hook.name, ...where, at: Date.now(), lastSequence: stack.next_sequence };
    await updateStack(trx, stack, { interrupted_hooks: [...(stack.interrupted_hooks ?? []), interruption] });
  }
  const hasNext = outcome === "succeeded" && hooksOfStep(row, hook).some(({ status }) => status === "planned");
  const line = outcome === "lost" ? `the ${titleOfHook(hook)} was cut off` : undefined;
  if (!hasNext) await setStep(trx, row, { name: hookSteps[hook.when], status: stepStatus, notice: line });
}

/** For hooks that somebody has asked to run again, or to skip. */
async function forgetInterruptions(trx: Db, stack: StackRow, names: string[]): Promise<void> {
  const before = stack.interrupted_hooks ?? [];
  const left = before.filter(({ name }) => !names.includes(name));
  if (left.length < before.length) await updateStack(trx, stack, { interrupted_hooks: left });
}

function hooksOfStep(row: DeploymentRow, { when }: DeploymentHook): DeploymentHook[] {
  return row.hooks.filter((hook) => hook.when === when && hook.status !== "skipped");
}

function updateHook(
  trx: Db,
  row: DeploymentRow,
  hook: DeploymentHook,
  changes: Partial<DeploymentHook>,
): Promise<void> {
  return updateDeployment(trx, row, { hooks: row.hooks.with(row.hooks.indexOf(hook), { ...hook, ...changes }) });
}

/** For the transaction that ends a deployment. A preview's hooks stay planned, since that is what it shows. */
export async function closeHooks(trx: Db, row: DeploymentRow, stack: StackRow, status: FinalStatus): Promise<void> {
  if (row.hooks.length === 0 || onlyLooks(row.operation)) return;
  await updateDeployment(trx, row, { hooks: withoutPlanned(row.hooks) });
  if (status === "succeeded") await forgetInterruptions(trx, stack, row.options.skipHooks ?? []);
}
