// The destroy of an expired stack runs on behalf of the actor who set its time to live. If the guards refuse it when
// it starts, it fails with the reason, so that the refusal is seen where users look.
import { systemActor } from "../../model/identity/actor.js";
import { stackWorkflowId } from "../../model/names.js";
import { someBlockingDependents } from "../../store/dependencies.js";
import { hasUnfinished } from "../../store/deployments.js";
import { findStack, listExpiredStacks, updateStack } from "../../store/stacks.js";
import type { StackRow } from "../../store/tables.js";
import { enqueue } from "../deployments/queue.js";
import type { Service } from "../service.js";
import { transactOnStack, type Transaction } from "../transaction.js";

const EXPIRY = "expiry";
/** A destroy that fails or is cancelled is tried again after this long. */
const RETRY_MS = 3_600_000;

/** When the stack's destroy is next to be queued. Null if it has no time to live. */
export function expiryDueAt({ expires_at: expiresAt, expiry_queued: queuedAt }: StackRow): number | null {
  if (expiresAt === null) return null;
  return queuedAt !== null && queuedAt >= expiresAt ? queuedAt + RETRY_MS : expiresAt;
}

/** Queues a destroy if the stack's time is up. A stack that others depend on waits until they are gone. */
export async function submitIfExpired(service: Service, id: string): Promise<void> {
  if (isDue(await findStack(service.store.db, id))) await transactOnStack(service, id, queueDestroy);
}

/** For the sweep. It finds a stack whose last dependent has gone, or whose timer Temporal has lost. */
export async function wakeExpired({ store, workflows }: Service): Promise<void> {
  const now = Date.now();
  for (const id of await listExpiredStacks(store.db, now, now - RETRY_MS)) {
    if ((await someBlockingDependents(store.db, id)).length > 0) continue;
    if ((await workflows.keepRunning(stackWorkflowId(id))) !== "busy") await workflows.wakeStack(id);
  }
}

function isDue(stack: StackRow | undefined): boolean {
  const dueAt = stack ? expiryDueAt(stack) : null;
  return dueAt !== null && dueAt <= Date.now();
}

async function queueDestroy(tx: Transaction, stack: StackRow): Promise<void> {
  if (!isDue(stack) || (await someBlockingDependents(tx.db, stack.id)).length > 0) return;
  await updateStack(tx.db, stack, { expiry_queued: Date.now() });
  if (await hasUnfinished(tx.db, stack.id, { operations: ["destroy"] })) return;

  await enqueue(tx, stack, {
    actor: stack.expiry_actor ?? systemActor(EXPIRY),
    requestedBy: EXPIRY,
    operation: "destroy",
    origin: "expiry",
    message: "Its time to live has ended",
  });
}
