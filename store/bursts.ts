// The bursts of failures that have not ended, for each chat.
import { lockPurpose } from "./connect.js";
import { hasRows, upsertRow } from "./queries.js";
import type { Db, Tables } from "./tables.js";

type BurstRow = Tables["bursts"];
type BurstKey = Pick<BurstRow, "endpoint" | "cause" | "operation">;
const keyColumns: (keyof BurstKey)[] = ["endpoint", "cause", "operation"];

/** Until the transaction ends, no other changes a burst. */
export async function lockBurst(trx: Db, key: BurstKey): Promise<BurstRow | undefined> {
  await lockPurpose(trx, "bursts");
  return trx
    .selectFrom("bursts")
    .selectAll()
    .where((eb) => eb.and(key))
    .executeTakeFirst();
}

export function saveBurst(trx: Db, row: BurstRow): Promise<void> {
  const { failures, stacks, last_at } = row;
  return upsertRow(trx, "bursts", keyColumns, row, { failures, stacks, last_at });
}

/** A burst has ended if its first failure or its last came before these times. */
type BurstCutoffs = Pick<BurstRow, "first_at" | "last_at">;

export function hasEndedBursts(db: Db, { first_at, last_at }: BurstCutoffs): Promise<boolean> {
  return hasRows(db.selectFrom("bursts").where((eb) => eb("first_at", "<", first_at).or("last_at", "<", last_at)));
}

export async function takeEndedBursts(trx: Db, { first_at, last_at }: BurstCutoffs): Promise<BurstRow[]> {
  await lockPurpose(trx, "bursts");
  const ended = trx.deleteFrom("bursts").where((eb) => eb("first_at", "<", first_at).or("last_at", "<", last_at));
  return ended.returningAll().execute();
}

/** For a stack that is purged. A burst keeps its count, and loses the stack's name and message. */
export async function eraseFromBursts(trx: Db, stackId: string): Promise<void> {
  await lockPurpose(trx, "bursts");
  for (const burst of await trx.selectFrom("bursts").selectAll().execute()) {
    const { stacks } = burst;
    if (!stacks.includes(stackId)) continue;
    const erased = { stacks: stacks.filter((id) => id !== stackId), message: stacks[0] === stackId ? "" : undefined };
    await upsertRow(trx, "bursts", keyColumns, burst, erased);
  }
}
