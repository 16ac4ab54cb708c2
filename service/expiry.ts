// The destroy of an expired stack runs on behalf of the actor who set its time to live. If the guards refuse it when
// it starts, it fails with the reason, so that the refusal is seen where users look.
import { hasUnfinished } from "../store/deployments.js";
import { listExpiredStacks, lockStack, updateStack } from "../store/stacks.js";
import { actorOfSetting } from "./actors.js";
import { enqueue, forecastOf } from "./deployments/queue.js";
import type { Service } from "./service.js";
import { transact, type Transaction } from "./transaction.js";

const EXPIRY: string = "expiry";
/** A destroy that fails or is cancelled is tried again after this long. */
const RETRY_MS: number = 3_600_000;

/** Queues a destroy for each stack whose time is up. A stack that others depend on waits until they are gone. */
export async function submitExpired(service: Service): Promise<void> {
  const now = Date.now();
  for (const id of await listExpiredStacks(service.store.db, now, now - RETRY_MS)) {
    await transact(service, (tx) => queueDestroy(tx, id, now));
  }
}

async function queueDestroy(tx: Transaction, id: string, now: number): Promise<void> {
  const stack = await lockStack(tx.db, id);
  if (stack.expires_at === null || stack.expires_at > now) return;
  await updateStack(tx.db, stack, { expiry_queued: now });
  if (await hasUnfinished(tx.db, id, { operations: ["destroy"] })) return;

  const forecast = await forecastOf(tx, stack);
  await enqueue(tx, stack, {
    actor: actorOfSetting(stack.expiry_actor, EXPIRY),
    requestedBy: EXPIRY,
    operation: "destroy",
    source: "expiry",
    message: "Its time to live has ended",
    options: {},
    intent: { changes: [] },
    spec: forecast.spec,
  });
}
