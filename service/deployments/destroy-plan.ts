import { revisionOf } from "../../model/deployments/basis.js";
import { countEffects } from "../../model/deployments/counts.js";
import type { DestroyPlan } from "../../model/deployments/destroy-plan.js";
import type { GuardedWork } from "../../model/deployments/guards.js";
import { orRefusal } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { getStack } from "../../store/stacks.js";
import type { Db, StackRow } from "../../store/tables.js";
import { declaredHooks } from "../hooks/plan.js";
import { authorizeStack } from "../identity/access.js";
import { readDestroyed } from "../resources/destroyed.js";
import type { Service } from "../service.js";
import { checkGuards } from "./guards.js";
import { rememberedSpec } from "./queue.js";

/** It runs no engine, so it answers at once, also while the stack's queue is busy or held. */
export async function planDestroy({ store }: Service, actor: Actor, stackId: string): Promise<DestroyPlan> {
  await authorizeStack(store.db, actor, "read", stackId);
  const stack = await getStack(store.db, stackId);
  const { resources, digest } = await readDestroyed(store.db, stackId);
  const { profiles } = rememberedSpec(store, stack);
  const { program, version } = stack;
  const work: GuardedWork = { actor, operation: "destroy", origin: "api", options: {}, program, version, profiles };
  return {
    revision: revisionOf(stack),
    digest,
    resources,
    counts: { kind: "planned", resources: countEffects(resources) },
    hooks: (await declaredHooks(store.db, version)).filter(({ when }) => when === "before-destroy"),
    outdated: stack.inventory_due !== null,
    refusal: (await refusalOfGuards(store.db, work, stack)) ?? refusalOfProtected(resources),
  };
}

/** What the guards would say to the work now. */
export async function refusalOfGuards(db: Db, work: GuardedWork, stack: StackRow): Promise<DestroyPlan["refusal"]> {
  const error = await orRefusal(checkGuards(db, work, stack));
  return error ? { code: error.code, message: error.message } : null;
}

function refusalOfProtected(resources: DestroyPlan["resources"]): DestroyPlan["refusal"] {
  const [first, ...others] = resources.filter(({ protect }) => protect);
  if (!first) return null;
  const subject = others.length === 0 ? `${first.name} is` : `${first.name} and ${others.length} more are`;
  const advice = `Unprotect ${others.length === 0 ? "it" : "them"} first, among the stack's resources.`;
  return { code: "resource_failed", message: `${subject} protected, so nothing would be deleted. ${advice}` };
}
