import { allHandlersFinished, CancellationScope, CancelledFailure, condition } from "@temporalio/workflow";
import type { Failure } from "../model/deployments/deployment.js";
import type { DeploymentResult, Plan } from "../model/deployments/plan.js";
import { CANCELLED } from "../model/errors.js";
import { shortActivities } from "./activities.js";
import { Control } from "./control.js";
import { lookUpAttributes, setAttributes } from "./display.js";
import { Engine } from "./engine.js";
import { ignoringFailure, toFailure, toWorkflowError } from "./errors.js";
import { stepsByOperation } from "./steps.js";

/**
 * `deployment/<id>`:
 *
 *     installPlugins → [preview → approval] → [hooks] → refresh → up → [hooks] → verifyHealth
 *     installPlugins → [preview → approval] → [hooks] → refresh → destroy → removeStack
 *     on failure or cancel:  cancel → cleanup
 *
 * Nothing in it is cut short by Temporal's cancellation. That sets the stop flag, as the `cancel` signal does.
 */
export async function deployment(id: string, afterTermination: boolean = false): Promise<DeploymentResult> {
  const control = new Control(id);
  const result = await CancellationScope.nonCancellable(async () => {
    await lookUpAttributes();
    const ended = await runToEnd(id, afterTermination, control);
    await condition(allHandlersFinished);
    return ended;
  });
  setAttributes({ status: result.status });
  control.display.show(result.progress);
  if (result.status === "failed" && result.error) throw toWorkflowError(result.error);
  if (result.status === "cancelled" && control.cancelRequested) throw new CancelledFailure(CANCELLED);
  return result;
}

async function runToEnd(id: string, afterTermination: boolean, control: Control): Promise<DeploymentResult> {
  const plan = await shortActivities.begin(id, afterTermination);
  if (!plan) return shortActivities.readResult(id);
  const error = await runSteps(plan, control);
  return shortActivities.finish(id, error);
}

/** Returns the error that ended the deployment, and never one from its compensation. Null if it succeeded. */
async function runSteps(plan: Plan, control: Control): Promise<Failure | null> {
  const engine = new Engine(plan, control);
  setAttributes({ project: plan.project, stack: plan.stack, operation: plan.operation, status: "running" });
  try {
    await stepsByOperation[plan.operation]({ plan, engine, control });
    return null;
  } catch (error) {
    const failure = toFailure(error);
    await ignoringFailure(() => engine.compensate());
    return failure;
  }
}
