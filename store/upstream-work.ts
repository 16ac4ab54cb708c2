// The deployments that wait for each other across stacks.
import { operations, onlyLooks } from "../model/deployments/operations.js";
import { unfinishedStatuses } from "../model/deployments/status.js";
import { nonEmpty, readColumn } from "./queries.js";
import type { Db, DeploymentRow } from "./tables.js";

const changingOperations = operations.filter((operation) => !onlyLooks(operation));

export type UpstreamWork = Pick<DeploymentRow, "n" | "stack_id" | "status" | "waits">;

/** The unfinished deployments that may change these stacks, the oldest first. */
export function listChangingWork(db: Db, stackIds: string[]): Promise<UpstreamWork[]> {
  return db
    .selectFrom("deployments")
    .select(["n", "stack_id", "status", "waits"])
    .where("stack_id", "in", nonEmpty(stackIds))
    .where("status", "in", unfinishedStatuses)
    .where("operation", "in", changingOperations)
    .orderBy("n")
    .execute();
}

/** The stack's direct dependents that have a queued deployment. */
export function listQueuedDependents(db: Db, stackId: string): Promise<string[]> {
  const declaring = db.selectFrom("dependencies").select("stack_id").where("depends_on", "=", stackId);
  const reading = db.selectFrom("stack_references").select("stack_id").where("upstream_id", "=", stackId);
  const queued = db.selectFrom("deployments").distinct().where("status", "=", "queued");
  return readColumn(queued.where("stack_id", "in", declaring.union(reading.where("linked", "=", 1))), "stack_id");
}
