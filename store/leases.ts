// A lease lets one process at a time do work that is too slow to hold a transaction for.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Db } from "./tables.js";

/** A process that dies holds its leases for this long. */
const LEASE_MS: number = 60_000;
const RENEW_MS: number = 15_000;
const RETRY_MS: number = 500;

/** Waits until nobody else holds the lease, or `signal` aborts, and runs `work`. */
export async function withLease(
  db: Db,
  purpose: string,
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  const name = `lease ${purpose}`;
  const owner = randomUUID();
  // A value starts with the time at which the lease ends, so values compare as their times do.
  const nextValue = (): { value: string } => ({ value: `${Date.now() + LEASE_MS} ${owner}` });
  const take = (): Promise<object | undefined> =>
    db
      .insertInto("flags")
      .values({ name, ...nextValue() })
      .onConflict((conflict) =>
        conflict.column("name").doUpdateSet(nextValue()).where("flags.value", "<", String(Date.now())),
      )
      .returning("name")
      .executeTakeFirst();
  while (!(await take())) await sleep(RETRY_MS, undefined, { signal });

  const renew = (): void => {
    const own = db.updateTable("flags").where("name", "=", name).where("value", "like", `% ${owner}`);
    // If the store is down, the work itself fails and says so.
    own
      .set(nextValue())
      .execute()
      .catch(() => undefined);
  };
  const timer = setInterval(renew, RENEW_MS);
  try {
    await work();
  } finally {
    clearInterval(timer);
    await db.deleteFrom("flags").where("name", "=", name).where("value", "like", `% ${owner}`).execute();
  }
}
