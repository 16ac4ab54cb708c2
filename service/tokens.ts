// Only the APIs read the tokens. Each publishes its tokens' names and rights in the store, so that a worker can check
// a token's rights at the moment of acting. A token counts for as long as any API lists it.
import { hostname } from "node:os";
import type { Actor } from "../model/access.js";
import { deleteTokenList, deleteTokenListsOlderThan, readTokenLists, upsertTokenList } from "../store/token-lists.js";
import type { Service } from "./service.js";
import { transact } from "./transaction.js";

export const RENEW_TOKENS_MS: number = 5000;
/** A running API drops the list of one that has not renewed it for this long. While no API runs, the lists stay. */
const LIST_LASTS_MS: number = 30_000;

/** For an API that starts. Its list takes the place of those that earlier processes on this host left. */
export function publishTokens(service: Service, tokens: Actor[]): Promise<void> {
  const self = { hostname: hostname(), pid: process.pid };
  return transact(service, async ({ db }) => {
    for (const list of await readTokenLists(db)) {
      const replaced = list.hostname === self.hostname && (list.pid === self.pid || !isRunning(list.pid));
      if (replaced) await deleteTokenList(db, list);
    }
    await upsertTokenList(db, self, JSON.stringify(tokens));
    await deleteTokenListsOlderThan(db, LIST_LASTS_MS);
  });
}

export async function renewTokens({ store }: Service, tokens: Actor[]): Promise<void> {
  await upsertTokenList(store.db, { hostname: hostname(), pid: process.pid }, JSON.stringify(tokens));
  await deleteTokenListsOlderThan(store.db, LIST_LASTS_MS);
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 is not delivered. It only tests whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
