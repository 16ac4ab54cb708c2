// The activities that may take long, and so heartbeat.
import type { EngineStep, StepCall, StepResult } from "../model/deployments/plan.js";
import { advanceRollout } from "../service/rollouts/advance.js";
import { settleOrphan, stageOrphan } from "./adopt.js";
import { cancel } from "./cancel.js";
import { measureRollout, measureStack } from "./checks/after-deployment.js";
import { cleanup } from "./cleanup.js";
import { applyEdit, planEdit } from "./edit-state.js";
import { forget } from "./forget.js";
import { installPlugins } from "./install-plugins.js";
import { moveState } from "./move-state.js";
import { readExport, readOutputs } from "./read-outputs.js";
import { rekey } from "./rekey.js";
import { runHook } from "./run-hook.js";
import { runStep } from "./run-step.js";
import type { Context } from "./session/context.js";
import { settleOrphans, stageOrphans } from "./settle.js";
import { verifyHealth } from "./verify-health.js";

function engineStep(step: EngineStep): (context: Context, call: StepCall) => Promise<StepResult> {
  return (context, call) => runStep(context, step, call);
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
  runHook,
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
  measureRollout,
  measureStack,
};
