// Keeps a burst of failures from flooding a chat. A burst is counted in the transaction that distributes its
// notifications, and for each chat apart, so it survives a restart and holds only what that chat would have been sent.
import { union } from "es-toolkit";
import type { Deployment } from "../../model/deployments/deployment.js";
import {
  BURST_ENDED,
  BURST_QUIET_MS,
  LONGEST_BURST_MS,
  STACKS_NAMED_IN_BURST,
  type BurstSummary,
} from "../../model/failures/bursts.js";
import { stackIdOf } from "../../model/names.js";
import { printable } from "../../model/text/printable.js";
import { hasEndedBursts, lockBurst, saveBurst, takeEndedBursts } from "../../store/bursts.js";
import { insertNotification, type Delivery } from "../../store/outbox.js";
import type { Db } from "../../store/tables.js";

type Finished = Pick<Deployment, "project" | "stack" | "operation" | "error"> & Partial<Pick<Deployment, "cause">>;

/** Counts a failure toward its burst. Returns true if the chat has heard of that burst already. */
export async function joinsBurst(
  trx: Db,
  endpoint: string,
  { type, body }: Pick<Delivery, "type" | "body">,
): Promise<boolean> {
  if (type !== "deployment.finished") return false;
  const { data } = JSON.parse(body) as { data: Finished };
  if (!data.cause || !data.error) return false;

  // A preview's failure must not silence that of an up, so each operation has its own bursts.
  const key = { endpoint, cause: data.cause, operation: data.operation };
  const earlier = await lockBurst(trx, key);
  const now = Date.now();
  const burst = earlier ?? { ...key, failures: 0, stacks: [], message: printable(data.error.message), first_at: now };
  const stacks = union(burst.stacks, [stackIdOf(data)]).slice(0, STACKS_NAMED_IN_BURST);
  await saveBurst(trx, { ...burst, failures: burst.failures + 1, stacks, last_at: now });
  return earlier !== undefined;
}

/** Queues the summary of each burst that has ended, unless its only failure has been reported already. */
export async function endBursts(db: Db, chats: string[]): Promise<void> {
  const cutoffs = { first_at: Date.now() - LONGEST_BURST_MS, last_at: Date.now() - BURST_QUIET_MS };
  if (!(await hasEndedBursts(db, cutoffs))) return;
  await db.transaction().execute(async (trx) => {
    for (const { endpoint, first_at, last_at, ...burst } of await takeEndedBursts(trx, cutoffs)) {
      if (burst.failures === 1 || !chats.includes(endpoint)) continue;
      const data: BurstSummary = { ...burst, durationMs: last_at - first_at };
      await insertNotification(trx, BURST_ENDED, JSON.stringify({ type: BURST_ENDED, data }), endpoint);
    }
  });
}
