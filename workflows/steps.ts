// The steps of each operation. Its traits are in model/deployments/operations.ts.
import type { Operation } from "../model/deployments/operations.js";
import type { Plan, StackState } from "../model/deployments/plan.js";
import { shortActivities } from "./activities.js";
import { adopt, settle } from "./adopt.js";
import { awaitApproval } from "./approval.js";
import type { Control } from "./control.js";
import type { Engine } from "./engine.js";
import { StartOver } from "./errors.js";

interface StepContext {
  plan: Plan;
  engine: Engine;
  control: Control;
}

/** `state` is kept up to date as the steps go. */
type Steps = (context: StepContext, state: StackState) => Promise<unknown>;

export const stepsByOperation: Record<Operation, (context: StepContext) => Promise<unknown>> = {
  up: onStack(up),
  preview: onStack(look),
  refresh: onStack(({ engine }) => engine.run("refresh")),
  destroy: onStack(destroy, ({ engine }) => engine.run("removeStack")),
  "detect-drift": onStack(({ engine }) => engine.run("refresh")),
  "preview-destroy": onStack(look),
  "edit-state": onStack((context) => editState(context, (id) => context.engine.activities.applyEdit(id))),
  "preview-edit": onStack((context) => onState(context, "planEdit")),
  release: onStack((context) => editState(context, (id) => shortActivities.release(id))),
  "move-state": (context) => onState(context, "moveState"),
  rekey: (context) => onState(context, "rekey"),
  adopt: onStack(({ plan, engine }) => adopt(plan.id, engine)),
  settle: onStack(({ engine }) => settle(engine)),
  unlock: ({ engine }) => engine.recover(),
  forget: ({ plan, engine }) => engine.activities.forget(plan.id),
};

async function up(context: StepContext, state: StackState): Promise<void> {
  const { plan, engine } = context;
  await prepare(context, state, "before-up");
  const { kubernetes } = await engine.run("up");
  await engine.runHooks("after-up");
  await runChecks(context, kubernetes && plan.verifyHealth);
}

/** The activity measures the checks that are due, and says how long it is until the next one. */
async function runChecks({ plan, engine, control }: StepContext, kubernetes: boolean): Promise<void> {
  if (!kubernetes && !plan.checks) return;
  control.display.phase("verifyHealth");
  while (true) {
    const wait = await control.stoppable(() => engine.activities.verifyHealth(plan.id, kubernetes));
    if (!wait) return;
    await control.sleep(wait.sleepMs);
  }
}

async function destroy(context: StepContext, state: StackState): Promise<void> {
  await prepare(context, state, "before-destroy");
  await context.engine.run("destroy");
  await context.engine.run("removeStack");
}

/** `apply` cannot be cancelled. It returns false if the state or the guards have changed since the review. */
async function editState(context: StepContext, apply: (id: string) => Promise<boolean>): Promise<void> {
  const { plan, control } = context;
  await onState(context, "planEdit");
  await awaitApproval(plan.id, false, control);
  if (!(await apply(plan.id))) throw new StartOver();
}

/** Runs an activity that works on the state alone, once all that an earlier engine has left is cleaned up. */
async function onState(
  { plan, engine, control }: StepContext,
  step: "planEdit" | "moveState" | "rekey",
): Promise<void> {
  await engine.recover();
  control.display.phase(step === "planEdit" ? "preview" : step);
  await control.stoppable(() => engine.activities[step](plan.id));
}

/**
 * The steps before an `up` or a `destroy`. There is a review only if the deployment may need approval, or may not
 * delete. A stack with a protected resource is previewed too: the engine would change other resources before it refuses
 * to touch that one, while a preview fails before any change.
 *
 * The hooks come after all that only looks, and before the first write, so their failure leaves the stack as it was.
 */
async function prepare(context: StepContext, state: StackState, hooks: "before-up" | "before-destroy"): Promise<void> {
  const { plan, engine, control } = context;
  const needsDecision = engine.needsReview || state.refusesDeletes;
  if (state.comparesCode) await engine.run("preview");
  state.comparesCode = false;
  if (needsDecision) {
    await look(context, state);
    await awaitApproval(plan.id, state.refusesDeletes, control);
  } else if (state.protects && engine.hasHooks(hooks)) {
    await look(context, state);
  }
  await engine.runHooks(hooks);
  if (!state.exists) await engine.run("createStack");
  state.exists = true;
  await refresh(context, state);
  if (state.protects && !needsDecision) await engine.run("preview");
}

/** A preview that writes nothing: neither what its refresh finds, nor a stack that is not there yet. */
async function look({ plan, engine }: StepContext, state: StackState): Promise<void> {
  await engine.run("preview", { inMemory: plan.refresh && !state.empty, standIn: !state.exists });
}

async function refresh({ plan, engine }: StepContext, state: StackState): Promise<void> {
  if (!state.empty && state.rehearsesRefresh) await engine.run("refresh", { inMemory: true });
  if (!plan.refresh) return;
  if (state.empty) await shortActivities.skipRefresh(plan.id);
  else await engine.run("refresh");
}

/**
 * Installs the plugins, and runs the steps until they get through without starting over. If the backend has no such
 * stack, it runs `ifMissing` in their place.
 */
function onStack(steps: Steps, ifMissing?: Steps): (context: StepContext) => Promise<unknown> {
  return async (context) => {
    const { plan, engine, control } = context;
    const state = await control.stoppable(() => engine.activities.installPlugins(plan.id));
    while (true) {
      try {
        if (!state.exists && ifMissing) return await ifMissing(context, state);
        return await steps(context, state);
      } catch (error) {
        if (!(error instanceof StartOver)) throw error;
        // A lost engine may have made resources.
        state.empty = false;
      }
    }
  };
}
