// Finds what a rollback of one stack goes back to.
import { traitsOf } from "../../model/deployments/operations.js";
import { StackyardError } from "../../model/errors.js";
import { isSameRevert } from "../../model/rollbacks/go-back.js";
import type { Spec } from "../../model/stacks/spec.js";
import { getDeployment, listDeployments } from "../../store/deployments.js";
import type { Store } from "../../store/store.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { basisAt, checkBasis } from "../deployments/basis.js";
import { rememberedSpec } from "../deployments/queue.js";
import { specOf } from "../deployments/request.js";

/** How many of the newest good ups are searched for the one that a remembered spec came from. */
const UPS_SEARCHED = 50;

export interface RollbackTarget {
  spec: Spec;
  /** Absent if that `up` has been pruned, or lies too far back. */
  deployment?: DeploymentRow;
}

/** Without `to`, the last good `up` before the present one. */
export async function findRollbackTarget(store: Store, stack: StackRow, to?: string): Promise<RollbackTarget> {
  if (to !== undefined) return namedTarget(store, stack, to);
  const spec = lastGoodSpec(store, stack);
  const filter = { stackId: stack.id, operation: "up", status: "succeeded" } as const;
  const { items } = await listDeployments(store.db, filter, { limit: UPS_SEARCHED });
  const deployment = items.find((row) => {
    const own = store.keys.open<Spec>(row.spec, stack.id);
    return own && isSameRevert(own, spec);
  });
  return { spec, deployment };
}

/**
 * The newest successful `up` that differs from the present spec. After a failed `up` that is the last one, and
 * otherwise the one before.
 */
function lastGoodSpec(store: Store, stack: StackRow): Spec {
  const present = rememberedSpec(store, stack);
  for (const sealed of [stack.good_spec, stack.earlier_spec]) {
    const spec = store.keys.open<Spec>(sealed, stack.id);
    if (spec && !isSameRevert(spec, present)) return spec;
  }
  const advice = "Choose the deployment to go back to.";
  throw new StackyardError("wrong_status", `${stack.id} has no earlier update with other code or inputs. ${advice}`);
}

async function namedTarget(store: Store, stack: StackRow, id: string): Promise<RollbackTarget> {
  const row = await getDeployment(store.db, id);
  if (row.stack_id !== stack.id)
    throw new StackyardError("invalid_request", `${id} is not a deployment of ${stack.id}`);
  if (!traitsOf(row.operation).remembersRequest || row.status !== "succeeded") {
    throw new StackyardError("wrong_status", `${id} is not a successful update, so the stack cannot go back to it.`);
  }
  await checkBasis(store, { basis: basisAt(row), operation: row.operation }, stack);
  return { spec: specOf(store, row), deployment: row };
}
