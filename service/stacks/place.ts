// Puts a new stack into a pool, for a list of tenants. Moving an existing stack is left to `configure`, which needs
// more rights.
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { DEFAULT_POOL } from "../../model/names.js";
import { hasUnfinished } from "../../store/deployments.js";
import { lockStack, updateStack } from "../../store/stacks.js";
import type { Db, StackRow } from "../../store/tables.js";
import { audit, beforeAndAfter } from "../audit/record.js";

/** Throws unless the stack is already in that pool, or has never run and is still in the default one. */
export async function requirePlaceable(db: Db, stack: StackRow | undefined, pool: string): Promise<void> {
  if (!stack || stack.pool === pool) return;
  const hasRun = stack.program !== null || stack.backend !== null;
  if (stack.pool === DEFAULT_POOL && !hasRun && !(await hasUnfinished(db, stack.id))) return;
  const message = `The stack is in the pool "${stack.pool}", and a list cannot move it to "${pool}".`;
  throw new StackyardError("wrong_pool", `${message} Change the pool in the stack's settings first.`);
}

/** Call this in the transaction that accepts the stack's `up`, since that checks the actor's rights. */
export async function placeStack(trx: Db, actor: Actor, id: string, pool: string): Promise<void> {
  const stack = await lockStack(trx, id);
  await requirePlaceable(trx, stack, pool);
  if (stack.pool === pool) return;
  const details = beforeAndAfter({ pool: stack.pool }, { pool });
  await updateStack(trx, stack, { pool });
  await audit(trx, actor, { action: "stack.configure", stackId: id, details });
}
