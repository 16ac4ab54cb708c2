// A pause lets the running deployment finish, and keeps queued ones from starting.
import { stackNotFound } from "../../model/errors.js";
import { authorize } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Stack } from "../../model/stacks/stack.js";
import { setServiceValue } from "../../store/service-values.js";
import { lockStack, updateStack } from "../../store/stacks.js";
import { audit } from "../audit/record.js";
import { ALL_PAUSED, areAllPaused, wakeIfReady } from "../deployments/queue.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { toStack } from "./views.js";

export function setStackPaused(service: Service, actor: Actor, id: string, paused: boolean): Promise<Stack> {
  return transact(service, async (tx) => {
    const stack = await lockStack(tx.db, id);
    await authorizeStack(tx.db, actor, "manage", id);
    if (!stack.listed) throw stackNotFound(id);
    await updateStack(tx.db, stack, { paused: Number(paused) });
    await audit(tx.db, actor, { action: paused ? "stack.pause" : "stack.resume", stackId: id });
    await wakeIfReady(tx, id);
    return toStack(tx, actor, stack);
  });
}

/** After a resume, the sweep wakes the stacks, a batch at a time. */
export async function setAllPaused(service: Service, actor: Actor, paused: boolean): Promise<{ paused: boolean }> {
  authorize(actor, "manageAll");
  await transact(service, async ({ db }) => {
    await setServiceValue(db, ALL_PAUSED, String(paused));
    await audit(db, actor, { action: paused ? "queue.pause" : "queue.resume" });
  });
  return { paused };
}

export async function readAllPaused({ store }: Service, actor: Actor): Promise<{ paused: boolean }> {
  authorize(actor, "browse");
  return { paused: await areAllPaused(store.db) };
}
