// The activities that may take long, and so heartbeat. Their names are in recorded histories, and never change.
import type { Context } from "../engine/context.js";
import { settleOrphan, stageOrphan } from "../engine/steps/adopt.js";
import { cancel } from "../engine/steps/cancel.js";
import { cleanup } from "../engine/steps/cleanup.js";
import { applyEdit, planEdit } from "../engine/steps/edit-state.js";
import { runStep } from "../engine/steps/engine-step.js";
import { forget } from "../engine/steps/forget.js";
import { installPlugins } from "../engine/steps/install-plugins.js";
import { moveState } from "../engine/steps/move-state.js";
import { readExport, readOutputs } from "../engine/steps/read-outputs.js";
import { rekey } from "../engine/steps/rekey.js";
import { settleOrphans, stageOrphans } from "../engine/steps/settle.js";
import { verifyHealth as runHealthGate } from "../engine/steps/verify-health.js";
import type { EngineStep, StepCall, StepResult } from "../model/plan.js";
import { advanceRollout } from "../service/rollouts/advance.js";

function engineStep(step: EngineStep): (context: Context, call: StepCall) => Promise<StepResult> {
  return (context, call) => runStep(context, step, call);
}

async function verifyHealth(context: Context, id: string): Promise<void> {
  // The Kubernetes client is large, and most workers' stacks may never need it.
  const { watchHealth } = await import("../health/watch.js");
  await runHealthGate(context, id, watchHealth);
}

export const longActivities = {
  installPlugins,
  createStack: engineStep("createStack"),
  refresh: engineStep("refresh"),
  preview: engineStep("preview"),
  up: engineStep("up"),
  destroy: engineStep("destroy"),
  removeStack: engineStep("removeStack"),
  adopt: engineStep("adopt"),
  verifyHealth,
  cancel,
  cleanup,
  stageOrphan,
  settleOrphan,
  stageOrphans,
  settleOrphans,
  forget,
  planEdit,
  applyEdit,
  moveState,
  rekey,
  readOutputs,
  readExport,
  advanceRollout,
};
