// What a run's start and end change in its deployment and its stack. This is written in the run's own transaction, so
// it is recorded even if the workflow is gone.
import { traitsOf, writesState } from "../../model/deployments/operations.js";
import type { EngineStep } from "../../model/deployments/plan.js";
import { versionChangeTo } from "../../model/hooks/rules.js";
import { noPolicyRecord } from "../../model/policies/violations.js";
import { STATE_COMMAND, stepStatusAfter, type RunIdentity, type RunResult } from "../../model/runs/run.js";
import { updateDeployment } from "../../store/deployments.js";
import { increment } from "../../store/metrics.js";
import { updateStack, type StackChanges } from "../../store/stacks.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { recordPreview } from "../deployments/changes.js";
import { setStep } from "../deployments/steps.js";
import { updateGraph } from "../graph/after-run.js";
import { outputChangesOf } from "../graph/preview.js";
import { recordOrphans } from "../orphans/record.js";
import { updateInventory } from "../resources/inventory.js";
import { forgetStack } from "../stacks/forget.js";

/** A repair of a stack whose version is assumed begins with a preview that must find nothing to change. */
export function comparesCode(row: DeploymentRow, stack: StackRow, step: string): boolean {
  return step === "preview" && Boolean(stack.version_assumed && row.options.sameProgram);
}

/** An `up` has started to apply. From here on, the stack remembers its request. */
export async function rememberRequest(trx: Db, row: DeploymentRow, stack: StackRow): Promise<void> {
  const changesProgram = stack.program !== null && stack.program !== row.program;
  const keepsCode = stack.version === row.version && !stack.version_assumed;
  await updateStack(trx, stack, {
    listed: 1,
    revision: Math.max(stack.revision, row.sequence),
    spec: row.spec,
    program: row.program,
    program_digest: row.program_digest,
    version: row.version,
    version_change: versionChangeTo(row.version, stack),
    version_assumed: Number(row.version === null),
    guarded: changesProgram ? 1 : stack.guarded,
    // Other code may bring other versions of providers, which no event shows.
    facts: keepsCode ? stack.facts : null,
  });
  await updateDeployment(trx, row, { applied: 1 });
}

export async function applyResult(
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  { key, step, inMemory }: RunIdentity & { step: EngineStep | typeof STATE_COMMAND },
  result: RunResult,
): Promise<void> {
  const { outcome, changes = {}, cutOff = [] } = result;
  if (!result.clean || result.error?.code === "locked") await updateStack(trx, stack, { dirty: 1 });
  if (step === STATE_COMMAND) return;
  if (outcome === "succeeded" && comparesCode(row, stack, step)) await updateStack(trx, stack, { version_assumed: 0 });

  const { mainStep } = traitsOf(row.operation);
  const wroteState = writesState(row.operation, step, { inMemory });
  const changedState = wroteState && Object.keys(changes).some((op) => op !== "same" && op !== "read");
  const stackChanges: StackChanges = {};
  if (changedState || outcome !== "succeeded") stackChanges.facts = null;
  // The engine counts a resource as the same when only its `protect` has changed.
  if (step === "up" && result.protects !== stack.facts?.protects) stackChanges.facts = null;
  if (wroteState && step === mainStep) stackChanges.resources = countAfter(row, stack.resources, step, result);
  if (Object.keys(stackChanges).length > 0) await updateStack(trx, stack, stackChanges);

  if (wroteState) await updateInventory(trx, row, stack, step, result);
  if (wroteState) await updateGraph(trx, row, stack, { key, step }, result);
  if (result.error?.code === "policy_denied") await updateDeployment(trx, row, { policy: result.policy });
  if (step === mainStep || step === "preview") await updateDeployment(trx, row, { changes });
  if (outcome === "succeeded") await applySuccess(trx, row, stack, step, result);
  const orphans = cutOff.map((resource) => ({ resource, outline: resource }));
  await recordOrphans(trx, row, orphans);

  const notice = outcome === "lost" ? `the engine was lost during ${step}` : undefined;
  await setStep(trx, row, { name: step, status: stepStatusAfter[outcome], changes, notice });
  if (outcome === "lost") await increment(trx, "stackyard_recoveries_total");
}

/** How many resources the stack has after a run that wrote its state. */
function countAfter(row: DeploymentRow, before: number, step: EngineStep, result: RunResult): number {
  const { outcome, changes = {}, resources = 0 } = result;
  const { create: created = 0, import: imported = 0, delete: deleted = 0 } = changes;
  // An `up` that succeeds has reported on every resource, so its own count is exact.
  if (step === "up" && outcome === "succeeded") return resources - deleted;
  if (step === "destroy" && outcome === "succeeded" && !row.options.targets) return 0;
  // An `up` that was cut off reports no counts. At least 1 is recorded, so that the loss of its state would be noticed.
  const least = row.applied ? 1 : 0;
  return Math.max(least, before + created + imported - deleted);
}

async function applySuccess(
  trx: Db,
  row: DeploymentRow,
  stack: StackRow,
  step: EngineStep,
  result: RunResult,
): Promise<void> {
  const { planned = [], policy = noPolicyRecord } = result;
  if (traitsOf(row.operation).detectsDrift) {
    const diff = planned.map((change) => change.diff);
    await updateDeployment(trx, row, { drift: { detected: diff.length > 0, resources: diff } });
  } else if (step === "preview") {
    await recordPreview(trx, row, planned, policy);
    await updateDeployment(trx, row, { output_changes: outputChangesOf(row, stack, result.outputs) });
  } else if (step === "up") {
    await updateDeployment(trx, row, { outputs: result.outputs ?? stack.outputs ?? {} });
  } else if (step === "removeStack") {
    await forgetStack(trx, stack);
  }
}
