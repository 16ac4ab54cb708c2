// Erases what Stackyard and Temporal hold about a stack that is gone.
import { demandsOthers } from "../../model/deployments/approval.js";
import { messageOf, StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { someBlockingDependents } from "../../store/dependencies.js";
import { hasUnfinished } from "../../store/deployments.js";
import { findOpenRolloutOf } from "../../store/members.js";
import { findOpenOrphan } from "../../store/orphans.js";
import { deleteAllOfStack, listDeploymentIds } from "../../store/purge.js";
import { findStack, lockStack, settingsOf } from "../../store/stacks.js";
import { findHead } from "../../store/state-heads.js";
import type { Db, StackRow } from "../../store/tables.js";
import { audit } from "../audit/record.js";
import { authorizeStack, visibleNamesOf } from "../identity/access.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";

/** Temporal goes first, so that a purge which fails half-way can be asked for again. */
export async function purgeStack(service: Service, actor: Actor, id: string): Promise<{ deployments: number }> {
  const { db } = service.store;
  await authorizeStack(db, actor, "purge", id);
  const stack = await findStack(db, id);
  if (!stack) throw new StackyardError("stack_not_found", `Nothing is stored about ${id}.`);
  // A purge also removes the stack's demand for other approvers, so it takes the right to lift that.
  if (demandsOthers(settingsOf(stack))) await authorizeStack(db, actor, "loosenShared", id);
  await requireGone(db, actor, stack);

  const deploymentIds = await listDeploymentIds(db, id);
  await service.workflows.deleteHistories(id, deploymentIds).catch((error: unknown) => {
    throw new StackyardError(
      "unavailable",
      `Temporal did not delete its histories, so the store keeps the stack too: ${messageOf(error)}`,
    );
  });
  await transact(service, async (tx) => {
    await requireGone(tx.db, actor, await lockStack(tx.db, id));
    await deleteAllOfStack(tx.db, id);
    await audit(tx.db, actor, { action: "stack.purge", stackId: id, details: { deployments: deploymentIds.length } });
  });
  return { deployments: deploymentIds.length };
}

async function requireGone(db: Db, actor: Actor, stack: StackRow): Promise<void> {
  const refusal = (why: string): StackyardError =>
    new StackyardError("wrong_status", `${stack.id} cannot be purged: ${why}.`);
  if (stack.program !== null) throw refusal("it is deployed. Destroy or release it first");
  if (stack.protected) throw new StackyardError("stack_protected", `${stack.id} is protected.`);
  const head = await findHead(db, stack.id);
  if (head?.resources) throw refusal("the store has the only state of its resources. Move that out first");
  if (await hasUnfinished(db, stack.id)) throw refusal("it has a deployment that has not ended");
  if (await findOpenOrphan(db, stack.id))
    throw refusal("it has possible orphans. Check them in their cloud, and dismiss them");
  const [dependent] = await visibleNamesOf(db, actor, await someBlockingDependents(db, stack.id));
  if (dependent) throw refusal(`${dependent} depends on it`);
  const rolloutId = await findOpenRolloutOf(db, stack.id);
  if (rolloutId) throw refusal(`the rollout ${rolloutId} is not done with it`);
}
