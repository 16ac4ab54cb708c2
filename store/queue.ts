import { randomBytes } from "node:crypto";
import type { Insertable } from "kysely";
import type { QueueHead } from "../model/plan.js";
import { noProgress } from "../model/progress.js";
import type { Options } from "../model/spec.js";
import type { Stack } from "../model/stack.js";
import { priorities, repairOperations, unfinishedStatuses } from "../model/status.js";
import { appendEvents } from "./events.js";
import { getFlag } from "./flags.js";
import { findStack, lockStack, updateStack } from "./rows.js";
import type { Db, DeploymentRow, StackRow, Tables } from "./tables.js";

export type NewDeployment = Pick<
  Insertable<Tables["deployments"]>,
  "operation" | "source" | "requested_by" | "message" | "intent" | "spec" | "program"
> &
  Pick<Insertable<Tables["deployments"]>, "idempotency_key" | "body_hash" | "rollout_id"> & { options: Options };

export const newId = (prefix: string): string => `${prefix}_${randomBytes(10).toString("hex")}`;

/** Gives a deployment its place in the queue. The caller's transaction holds the stack's row. */
export async function enqueue(trx: Db, stack: StackRow, fields: NewDeployment): Promise<DeploymentRow> {
  const repair = repairOperations.some((operation) => operation === fields.operation);
  const [id, sequence] = [newId("dep"), stack.next_sequence + 1];
  const row = await trx
    .insertInto("deployments")
    .values({
      ...fields,
      id,
      stack_id: stack.id,
      project: stack.project,
      sequence,
      rank: repair ? 0 : fields.source === "rollback" ? 1 : 2,
      status: "queued",
      options: JSON.stringify(fields.options),
      progress: JSON.stringify(noProgress),
      created_at: Date.now(),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  await appendEvents(trx, row, [{ type: "status", data: { status: "queued" } }]);
  const listed = fields.operation === "up" ? 1 : stack.listed;
  await updateStack(trx, stack, {
    next_sequence: sequence,
    last_deployment: id,
    listed,
    swept_at: stack.swept_at ?? Date.now(),
  });
  return row;
}

export async function countUnfinished(db: Db, stackId: string): Promise<{ queued: number; all: number }> {
  const rows = await db
    .selectFrom("deployments")
    .select(["status", db.fn.countAll<number>().as("count")])
    .where("stack_id", "=", stackId)
    .where("status", "in", unfinishedStatuses)
    .groupBy("status")
    .execute();
  const queued = rows.find((row) => row.status === "queued")?.count ?? 0;
  return { queued, all: rows.reduce((sum, row) => sum + row.count, 0) };
}

/** The deployment that has started, or else the one to start now. Null when the queue is empty or held. */
export async function headOf(db: Db, stackId: string): Promise<QueueHead | null> {
  const queue = db
    .selectFrom("deployments")
    .select(["id", "operation", "source", "rank"])
    .where("stack_id", "=", stackId);
  let row = await queue.where("status", "in", ["running", "awaiting_approval"]).executeTakeFirst();
  if (!row) {
    row = await queue.where("status", "=", "queued").orderBy("rank").orderBy("sequence").limit(1).executeTakeFirst();
    const stack = row?.rank ? await findStack(db, stackId) : undefined;
    if (!row || (stack && (await holdOn(db, stack)))) return null;
  }
  return { id: row.id, operation: row.operation, priority: priorities[row.source] };
}

export async function holdOn(db: Db, stack: StackRow): Promise<Stack["held"]> {
  if (await heldByOrphans(db, stack)) return "orphans";
  if (stack.paused) return "paused";
  return (await getFlag(db, "paused")) === "true" ? "all-paused" : null;
}

export async function heldByOrphans(db: Db, stack: StackRow): Promise<boolean> {
  if (!stack.protected && !stack.hold_on_orphans) return false;
  const open = db.selectFrom("orphans").select("urn").where("stack_id", "=", stack.id).where("resolution", "is", null);
  return (await open.limit(1).executeTakeFirst()) !== undefined;
}

/** The stacks with unfinished work that the sweep has not looked at since `before`; marks them as looked at. */
export async function takeUnswept(db: Db, before: number): Promise<string[]> {
  const due = db.selectFrom("stacks").select("id").where("swept_at", "<", before).orderBy("swept_at").limit(200);
  const busy: string[] = [];
  for (const { id } of await due.execute()) {
    await db.transaction().execute(async (trx) => {
      const stack = await lockStack(trx, id);
      const idle = (await countUnfinished(trx, id)).all === 0;
      await updateStack(trx, stack, { swept_at: idle ? null : Date.now() });
      if (!idle) busy.push(id);
    });
  }
  return busy;
}
