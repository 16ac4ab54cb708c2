import { sql, type Insertable, type RawBuilder, type Updateable } from "kysely";
import type { Page, Paging } from "../model/deployments/deployment.js";
import { StackyardError } from "../model/errors.js";
import type { Reach } from "../model/identity/grants.js";
import type { JsonObject } from "../model/json.js";
import type { RolloutChange, RolloutStatus } from "../model/rollouts/rollout.js";
import { applyToRow, hasRows, locking, readNewestFirst, readValue } from "./queries.js";
import { inReach } from "./reach.js";
import type { Store } from "./store.js";
import type { Db, RolloutRow, Tables } from "./tables.js";

export type RolloutChanges = Updateable<Tables["rollouts"]>;

export function findRollout(db: Db, id: string): Promise<RolloutRow | undefined> {
  return db.selectFrom("rollouts").selectAll().where("id", "=", id).executeTakeFirst();
}

export async function getRollout(db: Db, id: string): Promise<RolloutRow> {
  return found(id, await findRollout(db, id));
}

/** Holds the row until the transaction ends. */
export async function lockRollout(trx: Db, id: string): Promise<RolloutRow> {
  return found(id, await locking(trx, trx.selectFrom("rollouts").selectAll().where("id", "=", id)).executeTakeFirst());
}

function found(id: string, row: RolloutRow | undefined): RolloutRow {
  if (!row) throw new StackyardError("not_found", `There is no rollout ${id.slice(0, 100)}.`);
  return row;
}

export function insertRollout(db: Db, values: Insertable<Tables["rollouts"]>): Promise<RolloutRow> {
  return db.insertInto("rollouts").values(values).returningAll().executeTakeFirstOrThrow();
}

export async function updateRollout(db: Db, row: RolloutRow, changes: RolloutChanges): Promise<void> {
  await db.updateTable("rollouts").set(changes).where("id", "=", row.id).execute();
  applyToRow(row, changes);
}

/** A caller with a limited reach sees a rollout only if it has stacks, and all of them are within that reach. */
function withAllInReach(reach: Reach): RawBuilder<boolean> {
  if (!reach) return sql<boolean>`1 = 1`;
  const members = sql`select 1 from members where members.rollout_id = rollouts.id`;
  return sql<boolean>`exists (${members}) and not exists (${members} and not ${inReach(reach, "members")})`;
}

export async function isRolloutInReach(db: Db, id: string, reach: Reach): Promise<boolean> {
  return !reach || hasRows(db.selectFrom("rollouts").where("id", "=", id).where(withAllInReach(reach)));
}

/** Newest first. */
export function listRollouts(
  db: Db,
  query: Paging & { status?: RolloutStatus },
  reach?: Reach,
): Promise<Page<RolloutRow>> {
  const visible = db.selectFrom("rollouts").selectAll().where(withAllInReach(reach));
  return readNewestFirst(query.status ? visible.where("status", "=", query.status) : visible, query);
}

/** The rollouts that are running or soaking, or that have a running member, a rollback to start or checks to measure. */
export function listActiveRollouts(db: Db): Promise<RolloutRow[]> {
  return db
    .selectFrom("rollouts")
    .selectAll()
    .where((eb) => {
      const members = eb.selectFrom("members").select("position").whereRef("rollout_id", "=", "rollouts.id");
      const hasRunningMember = eb.exists(members.where("status", "=", "running"));
      const isWatching = eb("status", "=", "awaiting_approval").and(
        eb.exists(members.where("check_due_at", "is not", null)),
      );
      return eb.or([
        eb("status", "in", ["running", "soaking"]),
        eb("rollback_due", "=", 1),
        hasRunningMember,
        isWatching,
      ]);
    })
    .execute();
}

/** The rollouts whose `column` holds this rollout's ID, oldest first. */
export function findRolloutsBy(
  db: Db,
  column: "rollback_of" | "after_id" | "from_id",
  id: string,
): Promise<RolloutRow[]> {
  return db.selectFrom("rollouts").selectAll().where(column, "=", id).orderBy("n").execute();
}

/** The number `n` of the newest rollout, or 0. */
export async function readNewestNumber(db: Db): Promise<number> {
  return (await readValue(db.selectFrom("rollouts").orderBy("n", "desc"), "n")) ?? 0;
}

export function listUnfinishedRollouts(db: Db): Promise<RolloutRow[]> {
  return db.selectFrom("rollouts").selectAll().where("finished_at", "is", null).orderBy("n").execute();
}

export function changeOfRollout({ keys }: Store, { id, change, patch }: RolloutRow): RolloutChange {
  return { ...keys.open<RolloutChange>(change, id), set: keys.open<JsonObject>(patch, id) };
}
