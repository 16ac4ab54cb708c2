import { sql, type SelectQueryBuilder, type Updateable } from "kysely";
import { randomBytes } from "node:crypto";
import { stackNotFound } from "../model/errors.js";
import type { Reach } from "../model/identity/grants.js";
import { parseStackId } from "../model/names.js";
import type { Readers } from "../model/stacks/references.js";
import type { StackSettings } from "../model/stacks/stack.js";
import { STORE_BACKEND } from "../model/state/backend.js";
import type { StateMoves } from "../model/state/versions.js";
import { applyToRow, insertIfNew, locking, nonEmpty, readColumn, readInChunks, readValue } from "./queries.js";
import { inReach } from "./reach.js";
import type { Db, StackRow, Tables } from "./tables.js";

export type StackChanges = Updateable<Tables["stacks"]>;

/** How many stacks a background task takes at a time. */
const BATCH = 100;
const SWEEP_BATCH = 200;

/** Also finds the row of a stack that was destroyed, or that has only been previewed. */
export function findStack(db: Db, id: string): Promise<StackRow | undefined> {
  return db.selectFrom("stacks").selectAll().where("id", "=", id).executeTakeFirst();
}

export async function getStack(db: Db, id: string): Promise<StackRow> {
  const row = await findStack(db, id);
  if (!row?.listed) throw stackNotFound(id);
  return row;
}

/** Whether the stack has never been configured or had a deployment, so that its name is still free. */
export function isUnused(row: StackRow | undefined): boolean {
  return !row || (!row.listed && row.next_sequence === 0);
}

/** Holds the row until the transaction ends. */
export function lockStackIfPresent(trx: Db, id: string): Promise<StackRow | undefined> {
  return locking(trx, trx.selectFrom("stacks").selectAll().where("id", "=", id)).executeTakeFirst();
}

/** Makes the row if there is none, and holds it until the transaction ends. */
export async function lockStack(trx: Db, id: string): Promise<StackRow> {
  const row = await lockStackIfPresent(trx, id);
  if (row) return row;
  await insertIfNew(trx, "stacks", [{ id, ...parseStackId(id), identity: newIdentity(), hold_on_orphans: 1 }]);
  return lockStack(trx, id);
}

export function newIdentity(): string {
  return randomBytes(6).toString("hex");
}

export async function updateStack(db: Db, row: StackRow, changes: StackChanges): Promise<void> {
  await db.updateTable("stacks").set(changes).where("id", "=", row.id).execute();
  applyToRow(row, changes);
}

export function settingsOf(row: StackRow): StackSettings {
  return {
    pool: row.pool,
    protected: Boolean(row.protected),
    pinned: Boolean(row.pinned),
    holdOnOrphans: Boolean(row.hold_on_orphans),
    readableBy: row.readable_by,
    requireApproval: row.require_approval === "destructive" ? "destructive" : row.require_approval === "always",
    approvers: row.approvers,
    separateApprover: Boolean(row.separate_approver),
    rollbackOnFailure: Boolean(row.rollback_on_failure),
    supersede: Boolean(row.supersede),
    onStale: row.on_stale,
    drift: row.drift,
    window: row.maintenance_window,
  };
}

/** The inverse of `settingsOf`. */
export function settingsColumns(settings: StackSettings): StackChanges {
  return {
    pool: settings.pool,
    protected: Number(settings.protected),
    pinned: Number(settings.pinned),
    hold_on_orphans: Number(settings.holdOnOrphans),
    readable_by: settings.readableBy,
    require_approval: settings.requireApproval === true ? "always" : settings.requireApproval || null,
    approvers: settings.approvers,
    separate_approver: Number(settings.separateApprover),
    rollback_on_failure: Number(settings.rollbackOnFailure),
    supersede: Number(settings.supersede),
    on_stale: settings.onStale,
    drift: settings.drift,
    maintenance_window: settings.window,
  };
}

/** The names of the programs that some stack runs. */
export function listProgramsInUse(db: Db): Promise<string[]> {
  return readColumn(db.selectFrom("stacks").distinct(), "program");
}

export function readSpecs(db: Db, ids: string[]): Promise<Pick<StackRow, "id" | "project" | "spec">[]> {
  return db.selectFrom("stacks").select(["id", "project", "spec"]).where("id", "in", nonEmpty(ids)).execute();
}

/** Some of the stacks that had unfinished work when the sweep last looked, before `time`. */
export function listUnsweptStacks(db: Db, time: number): Promise<string[]> {
  const unswept = db.selectFrom("stacks").where("swept_at", "<", time);
  return readColumn(unswept.orderBy("swept_at").limit(SWEEP_BATCH), "id");
}

/**
 * Some of the expired stacks that may be ready to be destroyed: no dependent is sure to be in their way, and no destroy
 * was queued since they expired, or the last one was queued before `triedBefore`.
 */
export function listExpiredStacks(db: Db, now: number, triedBefore: number): Promise<string[]> {
  const expired = db
    .selectFrom("stacks")
    .where("expires_at", "<=", now)
    .where((eb) =>
      eb.or([
        eb("expiry_queued", "is", null),
        eb("expiry_queued", "<", triedBefore),
        eb("expiry_queued", "<", eb.ref("expires_at")),
      ]),
    )
    .where((eb) =>
      eb.not(eb.exists(eb.selectFrom("dependencies").select("stack_id").whereRef("depends_on", "=", "stacks.id"))),
    )
    .where((eb) => {
      const linked = eb.selectFrom("stack_references").select("stack_id").where("linked", "=", 1);
      const declared = eb.selectFrom("dependencies").select("stack_id").whereRef("stack_id", "=", "stacks.id");
      // A reader may be in a cycle with a stack that has upstreams of its own.
      const hasUpstreams = eb.exists(linked.whereRef("stack_id", "=", "stacks.id")).or(eb.exists(declared));
      return eb.or([eb.not(eb.exists(linked.whereRef("upstream_id", "=", "stacks.id"))), hasUpstreams]);
    });
  // In a fixed order, stacks that turn out to have a dependent could fill every batch.
  return readColumn(expired.orderBy(sql`random()`).limit(BATCH), "id");
}

/** Some of the stacks whose drift setting may differ from their schedule in Temporal. */
export function listUnsyncedStacks(db: Db): Promise<StackRow[]> {
  return db.selectFrom("stacks").selectAll().where("drift_unsynced", ">", 0).limit(BATCH).execute();
}

/** The cron expression of each stack whose drift schedule Temporal is thought to have, by the stack's ID. */
export async function readSyncedCrons(db: Db): Promise<Map<string, string>> {
  const synced = db.selectFrom("stacks").where("drift", "is not", null).where("drift_unsynced", "=", 0);
  const rows = await synced.select(["id", "drift"]).execute();
  return new Map(rows.map(({ id, drift }) => [id, drift?.cron ?? ""]));
}

export async function markUnsynced(db: Db, id: string): Promise<void> {
  await db
    .updateTable("stacks")
    .set((eb) => ({ drift_unsynced: eb("drift_unsynced", "+", 1) }))
    .where("id", "=", id)
    .execute();
}

type StackWindow = Pick<StackRow, "id" | "maintenance_window">;

function selectWindows(db: Db): SelectQueryBuilder<Tables, "stacks", StackWindow> {
  return db.selectFrom("stacks").select(["id", "maintenance_window"]).where("maintenance_window", "is not", null);
}

/** The windows of these stacks. A stack without one is left out. */
export function readWindows(db: Db, ids: string[]): Promise<StackWindow[]> {
  return readInChunks(ids, (some) => selectWindows(db).where("id", "in", some));
}

/** The stacks in reach that have a maintenance window, by ID. */
export function listStacksWithWindows(db: Db, reach: Reach): Promise<StackWindow[]> {
  const visible = selectWindows(db).where(inReach(reach, "stacks", "id"));
  return visible.where("listed", "=", 1).orderBy("id").execute();
}

/** A backend other than the store in which a deployed stack has its state. */
export function findOtherBackendInUse(db: Db): Promise<string | undefined> {
  const deployed = db.selectFrom("stacks").where("program", "is not", null);
  return readValue(deployed.where("backend", "!=", STORE_BACKEND), "backend");
}

export function listStacksInBackend(db: Db, backend: string, pool: string): Promise<string[]> {
  return readColumn(db.selectFrom("stacks").where("backend", "=", backend).where("pool", "=", pool), "id");
}

/**
 * Makes each deployed stack read its state again, and refuse deletes in its next `up`. Returns how many stacks there
 * are.
 */
export async function markAllStacksUnverified(db: Db): Promise<number> {
  const changes = { guarded: 1, facts: null, inventory_due: Date.now() };
  const rows = await db.updateTable("stacks").set(changes).where("program", "is not", null).returning("id").execute();
  return rows.length;
}

/** The stacks whose state was moved out of this backend, which still holds a copy that is out of date. */
export async function listMovedFrom(db: Db, backend: string): Promise<string[]> {
  const rows = await db.selectFrom("stacks").select(["id", "moves"]).where("moves", "is not", null).execute();
  const hasLeft = (moves: StateMoves | null): boolean =>
    moves?.home !== backend && moves?.copies[backend] !== undefined;
  return rows.filter(({ moves }) => hasLeft(moves)).map(({ id }) => id);
}

/** The stacks that have the setting `readableBy`. */
export function listReadable(db: Db): Promise<{ id: string; readable_by: Readers }[]> {
  const readable = db.selectFrom("stacks").select(["id", "readable_by"]).where("readable_by", "is not", null);
  return readable.$narrowType<{ readable_by: Readers }>().execute();
}

/** Some of the pool's deployed stacks, those with the longest history first. */
export function listDeployedInPool(db: Db, pool: string, limit: number): Promise<StackRow[]> {
  const deployed = db.selectFrom("stacks").selectAll().where("pool", "=", pool).where("program", "is not", null);
  return deployed.orderBy("last_run", "desc").limit(limit).execute();
}

const scheduleColumns = [
  "id",
  "drift",
  "drift_actor",
  "expires_at",
  "expiry_actor",
  "on_stale",
  "stale_actor",
] as const;

/** The stacks with a drift schedule, an expiry or `onStale: up`, and on whose behalf those act. */
export function listScheduled(db: Db): Promise<Pick<StackRow, (typeof scheduleColumns)[number]>[]> {
  const scheduled = db
    .selectFrom("stacks")
    .where((eb) => eb("drift", "is not", null).or("expires_at", "is not", null).or("on_stale", "=", "up"));
  return scheduled.select(scheduleColumns).orderBy("id").execute();
}
