// The times of a run are on the store's clock, which is the one clock that every host shares.
import { sql, type Insertable, type UpdateQueryBuilder, type UpdateResult } from "kysely";
import type { EngineStep } from "../model/deployments/plan.js";
import type { Reach } from "../model/identity/grants.js";
import { isCommandStep, STATE_COMMAND, type RunRecord } from "../model/runs/run.js";
import { storeNow, storeTimeIn } from "./connect.js";
import { countRows, hasRows, insertRows, locking, readColumn, readValue } from "./queries.js";
import { inReach } from "./reach.js";
import type { Db, RunRow, Tables } from "./tables.js";

/** A run, with the store's time when it was read. */
export type RunStatus = RunRow & { now: number };

type NewRun = Omit<Insertable<Tables["runs"]>, "started_at" | "deadline_at">;

export async function insertRun(db: Db, run: NewRun, leaseMs: number): Promise<void> {
  const times = { started_at: storeNow(db), watched_at: storeNow(db), deadline_at: storeTimeIn(db, leaseMs) };
  await insertRows(db, "runs", [{ ...run, ...times }]);
}

function updateLiveRun(db: Db, key: string): UpdateQueryBuilder<Tables, "runs", "runs", UpdateResult> {
  return db.updateTable("runs").where("key", "=", key).where("exited_at", "is", null);
}

/** Returns false if the run has ended. A run past its deadline can still be extended, until somebody takes it over. */
export async function extendDeadline(db: Db, key: string, leaseMs: number): Promise<boolean> {
  const times = { deadline_at: storeTimeIn(db, leaseMs), watched_at: storeNow(db) };
  const { numUpdatedRows } = await updateLiveRun(db, key).set(times).executeTakeFirst();
  return numUpdatedRows > 0;
}

/** A live runner renews its lease more often than this, so `discountOutage` leaves its row alone. */
const SILENT_MS = 2500;
const SHORTEST_OUTAGE_MS = 5000;

/**
 * Keeps the time in which the store was down from counting toward a takeover. While it is up, the APIs and workers
 * stamp each silent run every few seconds. A longer gap means that nobody could reach the store, and so neither could
 * the runner. Its deadline then moves by the length of the gap.
 */
export async function discountOutage(db: Db): Promise<void> {
  const gap = sql<number>`(${storeNow(db)} - watched_at)`;
  const live = db.selectFrom("runs").select("key").where("exited_at", "is", null);
  for (const { key } of await live.where(gap, ">", SILENT_MS).execute()) {
    const deadline = sql<number>`deadline_at + case when ${gap} > ${SHORTEST_OUTAGE_MS} then ${gap} else 0 end`;
    await db
      .updateTable("runs")
      .set({ deadline_at: deadline, watched_at: storeNow(db) })
      .where("key", "=", key)
      .execute();
  }
}

/** Holds the run until the transaction ends, so that nobody can end it meanwhile. False if it has been taken over. */
export function holdLiveRun(trx: Db, key: string): Promise<boolean> {
  return hasRows(locking(trx, trx.selectFrom("runs").where("key", "=", key).where("exited_at", "is", null)));
}

/** False when the run has ended, or has already had a batch with this number. */
export async function countBatch(db: Db, key: string, number: number): Promise<boolean> {
  const behind = updateLiveRun(db, key).where("batches", "<", number);
  const { numUpdatedRows } = await behind.set({ batches: number }).executeTakeFirst();
  return numUpdatedRows > 0;
}

/**
 * Returns how long the run took. Undefined if it had already ended, or if `onlyIfOverdue` is set and its deadline has
 * not passed.
 */
export async function markEnded(
  db: Db,
  key: string,
  record: RunRecord,
  onlyIfOverdue: boolean,
): Promise<number | undefined> {
  const ended = await updateLiveRun(db, key)
    .set({ exited_at: storeNow(db), result: record })
    .$if(onlyIfOverdue, (query) => query.where("deadline_at", "<=", storeNow(db)))
    .returning(["started_at", "exited_at"])
    .executeTakeFirst();
  return ended && (ended.exited_at ?? ended.started_at) - ended.started_at;
}

export function findRun(db: Db, key: string): Promise<RunStatus | undefined> {
  return db.selectFrom("runs").selectAll().select(storeNow(db).as("now")).where("key", "=", key).executeTakeFirst();
}

/** The key of the stack's run that has not ended. */
export function findLiveRun(db: Db, stackId: string): Promise<string | undefined> {
  return readValue(db.selectFrom("runs").where("stack_id", "=", stackId).where("exited_at", "is", null), "key");
}

/** The runs that hold one of a site's engine slots, whichever worker started them. */
export function countLiveRuns(db: Db, site: string, reach?: Reach): Promise<number> {
  const ofSite = db.selectFrom("runs").where("site", "=", site).where("step", "!=", STATE_COMMAND);
  const live = ofSite.where("exited_at", "is", null).where("deadline_at", ">", storeNow(db));
  const visible = db.selectFrom("stacks").where(inReach(reach, "stacks", "id"));
  return countRows(reach ? live.where("stack_id", "in", visible.select("id")) : live);
}

/** The stack's latest runs that have ended, newest first. */
export function listEndedRuns(db: Db, stackId: string): Promise<RunRow[]> {
  const ended = db.selectFrom("runs").selectAll().where("stack_id", "=", stackId).where("exited_at", "is not", null);
  return ended.orderBy("exited_at", "desc").limit(1000).execute();
}

/** The steps for which a deployment has started an engine. */
export async function listStartedSteps(db: Db, deploymentId: string): Promise<EngineStep[]> {
  const runs = db.selectFrom("runs").select("step").where("deployment_id", "=", deploymentId);
  const rows = await runs.where("step", "!=", STATE_COMMAND).$narrowType<{ step: EngineStep }>().execute();
  return rows.map(({ step }) => step).filter((step) => !isCommandStep(step));
}

/** The last run of a deployment's step that succeeded. */
export async function findLastSuccess(db: Db, deploymentId: string, step: string): Promise<RunRecord | undefined> {
  const ofStep = db.selectFrom("runs").where("deployment_id", "=", deploymentId).where("step", "=", step);
  const records = await readColumn(ofStep.orderBy("started_at", "desc"), "result");
  return records.find((record) => record.outcome === "succeeded");
}

/** Null for a run that has not ended. */
export async function listRunResults(db: Db, deploymentId: string): Promise<(RunRecord | null)[]> {
  const rows = await db.selectFrom("runs").select("result").where("deployment_id", "=", deploymentId).execute();
  return rows.map((row) => row.result);
}

export async function deleteRuns(db: Db, deploymentId: string): Promise<void> {
  await db.deleteFrom("runs").where("deployment_id", "=", deploymentId).execute();
}
