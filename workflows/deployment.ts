import { allHandlersFinished, CancellationScope, CancelledFailure, condition } from "@temporalio/workflow";
import type { Failure } from "../model/deployment.js";
import type { DeploymentResult, Plan, StackState } from "../model/plan.js";
import { failureOf, faultOf, store } from "./activities.js";
import { adopt } from "./adopt.js";
import { passGate } from "./approval.js";
import { Control } from "./control.js";
import { setAttributes } from "./display.js";
import { Engine, StartOver } from "./engine.js";

/**
 * `deployment/<id>`:
 *
 *     installPlugins → refresh → [preview → approval] → up → verifyHealth
 *     installPlugins → refresh → [preview → approval] → destroy → removeStack
 *     on failure or cancel:  cancel → cleanup
 *
 * Nothing in it is cut short by Temporal's cancellation. That sets the stop flag, as the `cancel` signal does.
 */
export async function deployment(id: string, afterTermination: boolean = false): Promise<DeploymentResult> {
  const control = new Control(id);
  const result = await CancellationScope.nonCancellable(async () => {
    const plan = await store.begin(id, afterTermination);
    const ended = plan ? await store.finish(id, await carryOut(plan, control)) : await store.readResult(id);
    await condition(allHandlersFinished);
    return ended;
  });
  setAttributes({ status: result.status });
  control.display.show(result.progress);
  if (result.status === "failed" && result.error) throw faultOf(result.error);
  if (result.status === "cancelled" && control.cancelRequested) throw new CancelledFailure("Cancelled on request.");
  return result;
}

/** Returns the error that ended the deployment, and never one from its compensation. */
async function carryOut(plan: Plan, control: Control): Promise<Failure | null> {
  const engine = new Engine(plan, control);
  setAttributes({ project: plan.project, stack: plan.stack, operation: plan.operation, status: "running" });
  try {
    if (plan.operation === "unlock") return await engine.recover().then(() => null);
    let state = await control.stoppable(() => engine.activities.installPlugins(plan.id));
    if (!state.exists && plan.operation === "destroy") return await engine.run("removeStack").then(() => null);
    for (;;) {
      try {
        if (!state.exists) state = await engine.run("createStack").then(() => ({ ...state, exists: true }));
        await steps(plan, state, engine, control);
        return null;
      } catch (error) {
        if (!(error instanceof StartOver)) throw error;
        state = { ...state, empty: false };
      }
    }
  } catch (error) {
    const failure = failureOf(error);
    await engine.repair().catch(failureOf);
    return failure;
  }
}

async function steps(plan: Plan, state: StackState, engine: Engine, control: Control): Promise<void> {
  const { id, operation } = plan;
  if (operation === "adopt") return adopt(id, engine);
  if (operation === "refresh" || operation === "detect-drift") return void (await engine.run("refresh"));

  if (plan.refresh) await (state.empty ? store.skipRefresh(id) : engine.run("refresh"));
  if (operation === "preview" || plan.approval || state.guarded) await engine.run("preview");
  if (operation === "preview") return;
  if (plan.approval || state.guarded) await passGate(id, state.guarded, control);

  if (operation === "destroy") {
    await engine.run("destroy");
    await engine.run("removeStack");
  } else if ((await engine.run("up")).kubernetes && plan.verifyHealth) {
    control.display.phase("verifyHealth");
    await control.stoppable(() => engine.activities.verifyHealth(id));
  }
}
