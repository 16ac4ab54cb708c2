import { revisionOf } from "../../model/deployments/basis.js";
import type { GuardedWork } from "../../model/deployments/guards.js";
import { titleOf } from "../../model/deployments/titles.js";
import type { Actor } from "../../model/identity/actor.js";
import { goBack, revertTo } from "../../model/rollbacks/go-back.js";
import type { RollbackPlan } from "../../model/rollbacks/plan.js";
import { compareSpecs } from "../../model/stacks/comparison.js";
import { sensitiveValues } from "../../model/stacks/spec.js";
import { getStack } from "../../store/stacks.js";
import { toTime, type DeploymentRow } from "../../store/tables.js";
import { refusalOf } from "../deployments/destroy-plan.js";
import { rememberedSpec } from "../deployments/queue.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";
import { findRollbackTarget } from "./target.js";

/** Says what `rollBackStack` would give the stack. */
export async function planRollback(
  { store }: Service,
  actor: Actor,
  stackId: string,
  to?: string,
): Promise<RollbackPlan> {
  await authorizeStack(store.db, actor, "read", stackId);
  const stack = await getStack(store.db, stackId);
  const { spec: earlier, deployment } = await findRollbackTarget(store, stack, to);
  const present = rememberedSpec(store, stack);
  // An input that was secret then comes back with its value, and the present spec no longer knows it as a secret.
  const secretInputs = [...present.secretInputs, ...earlier.secretInputs, ...sensitiveValues(earlier)];
  const after = { ...goBack(present, { revert: revertTo(earlier) }), secretInputs };
  const { program, version = null, profiles } = after;
  const work: GuardedWork = { actor, operation: "up", origin: "rollback", options: {}, program, version, profiles };
  return {
    revision: revisionOf(stack),
    target: deployment ? toTarget(deployment) : null,
    program,
    version,
    differences: compareSpecs(present, after),
    refusal: await refusalOf(store.db, work, stack),
  };
}

function toTarget(row: DeploymentRow): RollbackPlan["target"] {
  const { id, sequence, message } = row;
  return {
    id,
    sequence,
    title: titleOf(row),
    requestedBy: row.requested_by,
    message,
    createdAt: toTime(row.created_at),
  };
}
