// A pause lets the running deployment finish, and keeps queued ones from starting.
import { authorize, type Actor } from "../../model/access.js";
import { stackNotFound } from "../../model/errors.js";
import { parseStackId } from "../../model/names.js";
import type { Stack } from "../../model/stack.js";
import { setServiceValue } from "../../store/service-values.js";
import { lockStack, updateStack } from "../../store/stacks.js";
import { ALL_PAUSED, areAllPaused, wakeIfReady } from "../deployments/queue.js";
import type { Service } from "../service.js";
import { transact } from "../transaction.js";
import { toStack } from "./views.js";

export function setStackPaused(service: Service, actor: Actor, id: string, paused: boolean): Promise<Stack> {
  authorize(actor, "manage", { projects: [parseStackId(id).project] });
  return transact(service, async (tx) => {
    const stack = await lockStack(tx.db, id);
    if (!stack.listed) throw stackNotFound(id);
    await updateStack(tx.db, stack, { paused: Number(paused) });
    await wakeIfReady(tx, id);
    return toStack(tx, stack);
  });
}

/** After a resume, the sweep wakes the stacks, a batch at a time. */
export async function setAllPaused({ store }: Service, actor: Actor, paused: boolean): Promise<{ paused: boolean }> {
  authorize(actor, "manageAll");
  await setServiceValue(store.db, ALL_PAUSED, String(paused));
  return { paused };
}

export async function readAllPaused({ store }: Service, actor: Actor): Promise<{ paused: boolean }> {
  authorize(actor, "read");
  return { paused: await areAllPaused(store.db) };
}
