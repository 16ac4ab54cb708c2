// The stacks whose state is in the store. A stack's head points to its current state version.
import type { SelectQueryBuilder } from "kysely";
import type { Reach } from "../model/identity/grants.js";
import { upsertRow } from "./queries.js";
import { inReach } from "./reach.js";
import type { StateHeadRow, StateVersionRow } from "./state-tables.js";
import type { Db, Tables } from "./tables.js";

type Head = StateHeadRow & Pick<StateVersionRow, "resources" | "flaw">;
type HeadSummary = Pick<StateVersionRow, "stack_id" | "resources" | "ended_at">;
type Joined = Tables & { h: Tables["state_heads"]; v: Tables["state_versions"] };

function selectHeads(db: Db): SelectQueryBuilder<Joined, "h" | "v", object> {
  return db
    .selectFrom("state_heads as h")
    .innerJoin("state_versions as v", (join) =>
      join.onRef("v.stack_id", "=", "h.stack_id").onRef("v.version", "=", "h.version"),
    );
}

export function findHead(db: Db, stackId: string): Promise<Head | undefined> {
  const ofStack = selectHeads(db).where("h.stack_id", "=", stackId);
  return ofStack.selectAll("h").select(["v.resources", "v.flaw"]).executeTakeFirst();
}

/** Ordered by stack ID, starting after `after`. */
export function listHeads(
  db: Db,
  { reach, project, after = "" }: { reach: Reach; project?: string; after?: string },
  limit: number,
): Promise<HeadSummary[]> {
  let query = selectHeads(db).where("h.stack_id", ">", after).where(inReach(reach, "h"));
  if (project !== undefined) query = query.where("h.project", "=", project);
  return query.select(["h.stack_id", "v.resources", "v.ended_at"]).orderBy("h.stack_id").limit(limit).execute();
}

export function setHead(trx: Db, head: StateHeadRow): Promise<void> {
  return upsertRow(trx, "state_heads", ["stack_id"], head);
}

/** The stack's state versions are kept. */
export async function deleteHead(trx: Db, stackId: string): Promise<void> {
  await trx.deleteFrom("state_heads").where("stack_id", "=", stackId).execute();
}
