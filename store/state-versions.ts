// The saved versions of a stack's state, and the journals of updates that are running or have left a flawed state.
import type { Insertable, Updateable } from "kysely";
import { insertIfNew, insertRows, readColumn } from "./queries.js";
import type { StateTables, StateVersionRow } from "./state-tables.js";
import type { Db, DeploymentRow } from "./tables.js";

type Table = StateTables["state_versions"];
export type StateVersionKey = Pick<StateVersionRow, "stack_id" | "version">;
export type NewStateVersion = Omit<Insertable<Table>, "version">;
type StateVersionChanges = Updateable<Table>;

/** A state version, with details from its deployment if that is still on record. */
export interface ListedStateVersion extends StateVersionRow {
  message: string | null;
  requested_by: string | null;
  changes: DeploymentRow["changes"] | null;
}

const PRUNED_AT_ONCE = 200;

const allButData = [
  "v.stack_id",
  "v.version",
  "v.base",
  "v.kind",
  "v.status",
  "v.deployment_id",
  "v.run_key",
  "v.cli",
  "v.started_at",
  "v.ended_at",
  "v.resources",
  "v.bytes",
  "v.flaw",
] as const;

/** Returns the new state version's number. The caller must hold the stack's row, or be its one live run. */
export async function insertStateVersion(trx: Db, row: NewStateVersion): Promise<number> {
  const version = ((await findNewestStateVersion(trx, row.stack_id))?.version ?? 0) + 1;
  await insertRows(trx, "state_versions", [{ ...row, version }]);
  return version;
}

export function findNewestStateVersion(db: Db, stackId: string): Promise<StateVersionRow | undefined> {
  const ofStack = db.selectFrom("state_versions as v").select(allButData).where("stack_id", "=", stackId);
  return ofStack.orderBy("version", "desc").limit(1).executeTakeFirst();
}

export function findStateVersion(db: Db, { stack_id, version }: StateVersionKey): Promise<StateVersionRow | undefined> {
  const ofStack = db.selectFrom("state_versions as v").select(allButData).where("stack_id", "=", stack_id);
  return ofStack.where("version", "=", version).executeTakeFirst();
}

export function findStateVersionWithData(db: Db, { stack_id, version }: StateVersionKey): Promise<Table | undefined> {
  const ofStack = db.selectFrom("state_versions").selectAll().where("stack_id", "=", stack_id);
  return ofStack.where("version", "=", version).executeTakeFirst();
}

/** Newest first. */
export function listStateVersions(
  db: Db,
  stackId: string,
  { before, offset = 0, limit }: { before?: number; offset?: number; limit: number },
): Promise<ListedStateVersion[]> {
  return db
    .selectFrom("state_versions as v")
    .leftJoin("deployments as d", "d.id", "v.deployment_id")
    .select([...allButData, "d.message", "d.requested_by", "d.changes"])
    .where("v.stack_id", "=", stackId)
    .$if(before !== undefined, (query) => query.where("v.version", "<", before ?? 0))
    .orderBy("v.version", "desc")
    .limit(limit)
    .offset(offset)
    .execute();
}

/** Returns false if the state version's update has already ended. */
export async function updateRunningStateVersion(
  trx: Db,
  key: StateVersionKey,
  changes: StateVersionChanges,
): Promise<boolean> {
  const { numUpdatedRows } = await trx
    .updateTable("state_versions")
    .set(changes)
    .where("stack_id", "=", key.stack_id)
    .where("version", "=", key.version)
    .where("status", "=", "running")
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

export async function deleteStateVersion(db: Db, { stack_id, version }: StateVersionKey): Promise<void> {
  await db.deleteFrom("state_versions").where("stack_id", "=", stack_id).where("version", "=", version).execute();
}

/**
 * Deletes a batch of state versions that were replaced before `time` and have at least `keep` newer ones, and returns
 * how many. It keeps the current state, that of the last successful `up`, and each flawed one together with the state
 * that its journal starts from.
 */
export async function deleteOldStateVersions(db: Db, time: number, keep: number): Promise<number> {
  const others = db.selectFrom("state_versions as other");
  const due = await db
    .selectFrom("state_versions as v")
    .select(["stack_id", "version"])
    .where("ended_at", "<", time)
    .where("flaw", "is", null)
    .where((eb) => {
      const ofStack = others.select("other.version").where("other.stack_id", "=", eb.ref("v.stack_id"));
      const later = ofStack.where("other.version", ">", eb.ref("v.version"));
      const laterGood = later.where("other.kind", "=", "update").where("other.status", "=", "succeeded");
      const heads = eb.selectFrom("state_heads as h").select("h.version").whereRef("h.stack_id", "=", "v.stack_id");
      return eb
        .exists(ofStack.where("other.version", ">=", eb("v.version", "+", keep)))
        .and(eb.exists(later.where("other.ended_at", "<", time)))
        .and(eb.or([eb("v.kind", "!=", "update"), eb("v.status", "!=", "succeeded"), eb.exists(laterGood)]))
        .and(eb.not(eb.exists(heads.whereRef("h.version", "=", "v.version"))))
        .and(
          eb.not(eb.exists(ofStack.where("other.base", "=", eb.ref("v.version")).where("other.flaw", "is not", null))),
        );
    })
    .limit(PRUNED_AT_ONCE)
    .execute();
  for (const key of due) await deleteStateVersion(db, key);
  return due.length;
}

/** Ignores a batch that is sent again because its acknowledgement was lost. */
export function insertBatch(trx: Db, key: StateVersionKey, batch: number, data: string): Promise<void> {
  return insertIfNew(trx, "state_journal", [{ stack_id: key.stack_id, version: key.version, batch, data }]);
}

export function readBatches(db: Db, { stack_id, version }: StateVersionKey): Promise<string[]> {
  const ofVersion = db.selectFrom("state_journal").where("stack_id", "=", stack_id).where("version", "=", version);
  return readColumn(ofVersion.orderBy("batch"), "data");
}

export async function deleteJournal(trx: Db, { stack_id, version }: StateVersionKey): Promise<void> {
  await trx.deleteFrom("state_journal").where("stack_id", "=", stack_id).where("version", "=", version).execute();
}
