// Finds the deployments that decide what a stack runs now.
import { hasRows } from "./queries.js";
import type { Db, DeploymentRow } from "./tables.js";

/** A rollback goes ahead of the queue, so the last one need not have the highest sequence. */
export function findLastAppliedUp(db: Db, stackId: string): Promise<DeploymentRow | undefined> {
  const ups = db.selectFrom("deployments").where("stack_id", "=", stackId).where("operation", "=", "up");
  const last = ups.where("applied", "=", 1).select("id").orderBy("started_at", "desc").orderBy("n", "desc").limit(1);
  return db.selectFrom("deployments").selectAll().where("id", "=", last).executeTakeFirst();
}

/** Whether an `up` or a destroy is running, whose hooks count too, or has stopped half-way for an approval. */
export function isBeingChanged(db: Db, stackId: string): Promise<boolean> {
  const started = db
    .selectFrom("deployments")
    .where("stack_id", "=", stackId)
    .where("status", "in", ["running", "awaiting_approval"])
    .where("operation", "in", ["up", "destroy"]);
  return hasRows(started.where((eb) => eb("status", "=", "running").or("applied", "=", 1)));
}
