// Notifications wait here until a worker has delivered them to each webhook that wants them.
import type { Selectable } from "kysely";
import { randomUUID } from "node:crypto";
import { insertRows, readColumn } from "./queries.js";
import type { Db, Tables } from "./tables.js";

export type Delivery = Selectable<Tables["outbox"]>;

/** Without `endpoint`, it is for all that want it. */
export async function insertNotification(db: Db, type: string, body: string, endpoint?: string): Promise<void> {
  const values = { id: `msg_${randomUUID()}`, type, body, endpoint, due_at: Date.now() };
  await db.insertInto("outbox").values(values).execute();
}

/** Copies new notifications to the endpoints that want them. Returns how many it took. */
export async function fanOut(
  db: Db,
  endpointsFor: (trx: Db, notification: Omit<Delivery, "n">) => Promise<string[]>,
): Promise<number> {
  const fresh = await readColumn(db.selectFrom("outbox").where("endpoint", "is", null).limit(200), "n");
  if (fresh.length === 0) return 0;
  return db.transaction().execute(async (trx) => {
    const taken = await trx.deleteFrom("outbox").where("n", "in", fresh).returningAll().execute();
    for (const { n, ...row } of taken.sort((a, b) => a.n - b.n)) {
      const copies = (await endpointsFor(trx, row)).map((endpoint) => ({ ...row, endpoint }));
      await insertRows(trx, "outbox", copies);
    }
    return taken.length;
  });
}

/** Takes due deliveries for `leaseMs`. If this process dies, they fall due again. */
export async function leaseDeliveries(db: Db, endpoint: string, leaseMs: number, limit: number): Promise<Delivery[]> {
  const now = Date.now();
  const due = db.selectFrom("outbox").where("endpoint", "=", endpoint).where("due_at", "<=", now);
  const numbers = await readColumn(due.orderBy("due_at").orderBy("n").limit(limit), "n");
  if (numbers.length === 0) return [];
  return db
    .updateTable("outbox")
    .set((eb) => ({ due_at: now + leaseMs, attempts: eb("attempts", "+", 1) }))
    .where("n", "in", numbers)
    .where("due_at", "<=", now)
    .returningAll()
    .execute();
}

/** Schedules another try at `retryAt`. Without that, it deletes the delivery. */
export async function settleDelivery(db: Db, { n }: Delivery, retryAt?: number): Promise<void> {
  if (retryAt === undefined) await db.deleteFrom("outbox").where("n", "=", n).execute();
  else await db.updateTable("outbox").set({ due_at: retryAt }).where("n", "=", n).execute();
}

export async function postponeDeliveries(db: Db, endpoint: string, time: number): Promise<void> {
  await db
    .updateTable("outbox")
    .set({ due_at: time })
    .where("endpoint", "=", endpoint)
    .where("due_at", "<", time)
    .execute();
}

/** Deletes the deliveries that fell due before `time`, except those to these endpoints. */
export async function deleteStrayDeliveries(db: Db, time: number, endpoints: string[]): Promise<void> {
  let query = db.deleteFrom("outbox").where("due_at", "<", time);
  // A notification that has no endpoint yet is kept too, since SQL's `not in` does not match null.
  if (endpoints.length > 0) query = query.where("endpoint", "not in", endpoints);
  await query.execute();
}
