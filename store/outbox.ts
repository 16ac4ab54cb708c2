import { randomUUID } from "node:crypto";
import type { Selectable } from "kysely";
import { parseStackId } from "../model/names.js";
import type { NotificationType } from "../model/settings.js";
import { fromJson, toTime, type Db, type DeploymentRow, type Tables } from "./tables.js";

export type Delivery = Selectable<Tables["outbox"]>;

/** Written in the transaction of the change that it tells of, so that neither exists without the other. */
export async function notify(trx: Db, type: NotificationType, data: object): Promise<void> {
  const body = JSON.stringify({ type, timestamp: toTime(Date.now()), data });
  await trx
    .insertInto("outbox")
    .values({ id: `msg_${randomUUID()}`, type, body, due_at: Date.now() })
    .execute();
}

export function notifyOf(trx: Db, type: NotificationType, row: DeploymentRow, more: object = {}): Promise<void> {
  const { id, operation, status, source } = row;
  const results = { changes: fromJson<unknown>(row.changes), error: fromJson<unknown>(row.error) };
  return notify(trx, type, { id, ...parseStackId(row.stack_id), operation, status, source, ...results, ...more });
}

/** Copies new notifications to the endpoints that want them. Returns how many it took. */
export async function fanOut(db: Db, endpointsFor: (type: string) => string[]): Promise<number> {
  const fresh = await db.selectFrom("outbox").select("n").where("endpoint", "is", null).limit(200).execute();
  if (fresh.length === 0) return 0;
  return db.transaction().execute(async (trx) => {
    const numbers = fresh.map((row) => row.n);
    const taken = await trx.deleteFrom("outbox").where("n", "in", numbers).returningAll().execute();
    for (const { n, ...row } of taken.sort((a, b) => a.n - b.n)) {
      const copies = endpointsFor(row.type).map((endpoint) => ({ ...row, endpoint }));
      if (copies.length > 0) await trx.insertInto("outbox").values(copies).execute();
    }
    return taken.length;
  });
}

/** Takes due deliveries for `leaseMs`. If this process dies, they fall due again. */
export async function leaseDeliveries(db: Db, endpoint: string, leaseMs: number): Promise<Delivery[]> {
  const now = Date.now();
  const due = db.selectFrom("outbox").select("n").where("endpoint", "=", endpoint).where("due_at", "<=", now);
  const numbers = (await due.orderBy("due_at").limit(10).execute()).map((row) => row.n);
  if (numbers.length === 0) return [];
  return db
    .updateTable("outbox")
    .set((eb) => ({ due_at: now + leaseMs, attempts: eb("attempts", "+", 1) }))
    .where("n", "in", numbers)
    .where("due_at", "<=", now)
    .returningAll()
    .execute();
}

/** Without `retryAt`, the delivery is over. */
export async function settleDelivery(db: Db, { n }: Delivery, retryAt?: number): Promise<void> {
  if (retryAt === undefined) await db.deleteFrom("outbox").where("n", "=", n).execute();
  else await db.updateTable("outbox").set({ due_at: retryAt }).where("n", "=", n).execute();
}
