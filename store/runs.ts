// The times of a run are on the store's clock, which is the one clock that every host shares.
import { sql, type Insertable, type RawBuilder } from "kysely";
import { STATE_COMMAND, type RunRecord } from "../model/run.js";
import { storeNow } from "./connect.js";
import { locking } from "./queries.js";
import { fromJson, type Db, type RunRow, type Tables } from "./tables.js";

/** A run, with the store's time when it was read. */
export type RunStatus = RunRow & { now: number };

type NewRun = Omit<Insertable<Tables["runs"]>, "started_at" | "deadline_at">;

function fromNow(db: Db, milliseconds: number): RawBuilder<number> {
  return sql<number>`${storeNow(db)} + ${Math.round(milliseconds)}`;
}

export async function insertRun(db: Db, run: NewRun, leaseMs: number): Promise<void> {
  const times = { started_at: storeNow(db), deadline_at: fromNow(db, leaseMs) };
  await db
    .insertInto("runs")
    .values({ ...run, ...times })
    .execute();
}

/** False when the run has ended, or is already past its deadline. */
export async function extendDeadline(db: Db, key: string, leaseMs: number): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("runs")
    .set({ deadline_at: fromNow(db, leaseMs) })
    .where("key", "=", key)
    .where("exited_at", "is", null)
    .where("deadline_at", ">", storeNow(db))
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Holds the run until the transaction ends, so that nobody can end it meanwhile. False if it has lost its lease. */
export async function holdLiveRun(trx: Db, key: string): Promise<boolean> {
  const run = trx.selectFrom("runs").select("key").where("key", "=", key);
  const live = run.where("exited_at", "is", null).where("deadline_at", ">", storeNow(trx));
  return (await locking(trx, live).executeTakeFirst()) !== undefined;
}

/** False when the run has ended, or has already had a batch with this number. */
export async function countBatch(db: Db, key: string, number: number): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("runs")
    .set({ batches: number })
    .where("key", "=", key)
    .where("batches", "<", number)
    .where("exited_at", "is", null)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Returns how long the run took. Undefined when it had already ended, or had to be overdue and was not. */
export async function markEnded(
  db: Db,
  key: string,
  record: RunRecord,
  onlyIfOverdue: boolean,
): Promise<number | undefined> {
  const ended = await db
    .updateTable("runs")
    .set({ exited_at: storeNow(db), result: JSON.stringify(record) })
    .where("key", "=", key)
    .where("exited_at", "is", null)
    .$if(onlyIfOverdue, (query) => query.where("deadline_at", "<=", storeNow(db)))
    .returning(["started_at", "exited_at"])
    .executeTakeFirst();
  return ended && (ended.exited_at ?? ended.started_at) - ended.started_at;
}

export function findRun(db: Db, key: string): Promise<RunStatus | undefined> {
  return db.selectFrom("runs").selectAll().select(storeNow(db).as("now")).where("key", "=", key).executeTakeFirst();
}

/** The key of the stack's run that has not ended. */
export async function findLiveRun(db: Db, stackId: string): Promise<string | undefined> {
  const ofStack = db.selectFrom("runs").select("key").where("stack_id", "=", stackId);
  const row = await ofStack.where("exited_at", "is", null).executeTakeFirst();
  return row?.key;
}

/** The runs that hold one of a site's engine slots, whichever worker started them. */
export async function countLiveRuns(db: Db, site: string): Promise<number> {
  const { count } = await db
    .selectFrom("runs")
    .select(db.fn.countAll<number>().as("count"))
    .where("site", "=", site)
    .where("exited_at", "is", null)
    .where("deadline_at", ">", storeNow(db))
    .where("step", "!=", STATE_COMMAND)
    .executeTakeFirstOrThrow();
  return count;
}

/** The stack's latest runs that have ended, newest first. */
export function listEndedRuns(db: Db, stackId: string): Promise<RunRow[]> {
  const ended = db.selectFrom("runs").selectAll().where("stack_id", "=", stackId).where("exited_at", "is not", null);
  return ended.orderBy("exited_at", "desc").limit(1000).execute();
}

/** The last run of a deployment's step that succeeded. */
export async function findLastSuccess(db: Db, deploymentId: string, step: string): Promise<RunRecord | undefined> {
  const query = db
    .selectFrom("runs")
    .select("result")
    .where("deployment_id", "=", deploymentId)
    .where("step", "=", step);
  const rows = await query.orderBy("started_at", "desc").execute();
  const records = rows.flatMap((row) => fromJson<RunRecord>(row.result) ?? []);
  return records.find((record) => record.outcome === "succeeded");
}

export async function deleteRuns(db: Db, deploymentId: string): Promise<void> {
  await db.deleteFrom("runs").where("deployment_id", "=", deploymentId).execute();
}
