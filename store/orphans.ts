import type { Deployment, Orphan, Page } from "../model/deployment.js";
import { StackyardError } from "../model/errors.js";
import { parseStackId, parseUrn } from "../model/names.js";
import { appendEvents, notice } from "./events.js";
import { notifyOf } from "./outbox.js";
import { paged, updateDeployment } from "./rows.js";
import { fromJson, toTime, type Db, type DeploymentRow, type Tables } from "./tables.js";

/** Records creates that were cut off. `state` is sealed. The caller's transaction holds the deployment's row. */
export async function recordOrphans(
  trx: Db,
  row: DeploymentRow,
  found: { urn: string; state?: string; outline?: string }[],
): Promise<void> {
  for (const { urn, ...what } of found) {
    const place = { stack_id: row.stack_id, project: row.project, deployment_id: row.id };
    await trx
      .insertInto("orphans")
      .values({ ...place, urn, ...what, found_at: Date.now() })
      .onConflict((conflict) =>
        conflict.columns(["stack_id", "urn", "deployment_id"]).doUpdateSet({ ...what, resolution: null }),
      )
      .execute();
    const known = fromJson<Deployment["possibleOrphans"]>(row.possible_orphans);
    if (known.some((orphan) => orphan.urn === urn)) continue;
    await updateDeployment(trx, row, {
      possible_orphans: JSON.stringify([...known, { urn, type: parseUrn(urn).type }]),
    });
    await appendEvents(trx, row, [notice(`a create was cut off, so this may exist outside the stack's state: ${urn}`)]);
    await notifyOf(trx, "orphan.found", row, { urn });
  }
}

export interface OrphanFilter {
  stackId?: string;
  projects?: string[];
  cursor?: string;
  limit: number;
}

export async function listOrphans(db: Db, { stackId, projects, cursor, limit }: OrphanFilter): Promise<Page<Orphan>> {
  let query = db.selectFrom("orphans").selectAll().where("resolution", "is", null);
  if (stackId) query = query.where("stack_id", "=", stackId);
  if (projects) query = query.where("project", "in", ["", ...projects]);
  // Open orphans are few, so an offset serves as the cursor.
  const offset = Number(cursor ?? 0);
  const ordered = query.orderBy("found_at").orderBy("stack_id").orderBy("urn");
  const { rows, next } = paged(
    await ordered
      .offset(offset)
      .limit(limit + 1)
      .execute(),
    limit,
    () => `${offset + limit}`,
  );
  const items = rows.map((row) => ({
    ...parseStackId(row.stack_id),
    urn: row.urn,
    type: parseUrn(row.urn).type,
    deploymentId: row.deployment_id,
    foundAt: toTime(row.found_at),
  }));
  return { items, next };
}

/** The oldest open report of a URN. Each report is a resource that may exist, so each is dealt with by itself. */
export async function getOrphan(db: Db, stackId: string, urn: string): Promise<Tables["orphans"]> {
  const open = db.selectFrom("orphans").where("stack_id", "=", stackId).where("resolution", "is", null);
  const row = await open.selectAll().where("urn", "=", urn).orderBy("found_at").executeTakeFirst();
  if (row) return row;
  throw new StackyardError(
    "not_found",
    `${stackId} has no possible orphan with that URN. \`stackyard orphans\` lists them.`,
  );
}

export async function resolveOrphan(
  db: Db,
  { stackId, urn }: { stackId: string; urn: string },
  resolution: "adopted" | "dismissed",
  by: string,
): Promise<void> {
  const { deployment_id } = await getOrphan(db, stackId, urn);
  await db
    .updateTable("orphans")
    .set({ resolution, resolved_by: by, state: null, outline: null })
    .where("stack_id", "=", stackId)
    .where("urn", "=", urn)
    .where("deployment_id", "=", deployment_id)
    .execute();
}
