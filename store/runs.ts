// An engine run as a durable job: claimed once, renewed while it lives, and ended once.
import { sql } from "kysely";
import type { EventBody } from "../model/deployment.js";
import type { EngineStep } from "../model/plan.js";
import type { RunProcesses, RunResult } from "../model/run.js";
import type { Stop } from "../model/status.js";
import { lockEverything, storeNow } from "./connect.js";
import { appendEvents } from "./events.js";
import { updateDeployment, withDeployment } from "./rows.js";
import { applyResult, remember } from "./run-effects.js";
import { setStep } from "./steps.js";
import type { Db, RunRow } from "./tables.js";

export interface RunIdentity {
  key: string;
  deploymentId: string;
  /** `repair` is a command of `cancel` or `cleanup`: it runs on a dirty stack, and no request stops it. */
  step: EngineStep | "repair";
}

export interface Claim extends RunIdentity {
  site: string;
  slots: number;
  /** The stack's `last_run` when the job was made. A job made from older knowledge is refused. */
  after: number;
  takeoverMs: number;
  programDigest?: string;
}

export type ClaimAnswer = "claimed" | "refused";

/** The one conditional write that lets an engine start. */
export function claimRun(db: Db, claim: Claim, processes: RunProcesses): Promise<ClaimAnswer> {
  const { key, step, site } = claim;
  return withDeployment(db, claim.deploymentId, async (trx, row, stack) => {
    const existing = await findRun(trx, key);
    if (existing) return existing.token === processes.marker && existing.exited_at === null ? "claimed" : "refused";
    if (row.status !== "running" || stack.last_run !== claim.after) return "refused";
    if (await liveRunOf(trx, stack.id)) return "refused";
    if (step !== "repair") {
      await lockEverything(trx, site);
      if ((row.stop && step !== "removeStack") || stack.dirty || (await countLiveRuns(trx, site)) >= claim.slots)
        return "refused";
    }
    await trx
      .insertInto("runs")
      .values({
        ...{ key, step, site, token: processes.marker, deployment_id: row.id, stack_id: stack.id },
        processes: JSON.stringify(processes),
        started_at: storeNow(trx),
        deadline_at: sql`${storeNow(trx)} + ${Math.round(claim.takeoverMs)}`,
      })
      .execute();
    await trx
      .updateTable("stacks")
      .set({ last_run: stack.last_run + 1 })
      .where("id", "=", stack.id)
      .execute();
    if (claim.programDigest) await updateDeployment(trx, row, { program_digest: claim.programDigest });
    if (step !== "repair") await setStep(trx, row, { name: step, status: "running" });
    return "claimed";
  });
}

/** False when the run is past its deadline: someone else may now take it for dead. */
export async function renewRun(db: Db, key: string, takeoverMs: number): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("runs")
    .set({ deadline_at: sql`${storeNow(db)} + ${Math.round(takeoverMs)}` })
    .where("key", "=", key)
    .where("exited_at", "is", null)
    .where("deadline_at", ">", storeNow(db))
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

export async function stopOf(db: Db, id: string): Promise<Stop | null> {
  return (await db.selectFrom("deployments").select("stop").where("id", "=", id).executeTakeFirst())?.stop ?? null;
}

export interface Batch {
  /** Counts from 1, so that a batch whose acknowledgement was lost is not stored twice. */
  number: number;
  events: EventBody[];
  /** The engine has begun its work. */
  started: boolean;
}

export function writeBatch(db: Db, run: RunIdentity, batch: Batch): Promise<void> {
  return withDeployment(db, run.deploymentId, async (trx, row, stack) => {
    const { numUpdatedRows } = await trx
      .updateTable("runs")
      .set({ batches: batch.number })
      .where("key", "=", run.key)
      .where("batches", "<", batch.number)
      .where("exited_at", "is", null)
      .executeTakeFirst();
    if (numUpdatedRows === 0n) return;
    if (run.step === "up" && batch.started && !row.applied) await remember(trx, row, stack);
    await appendEvents(trx, row, batch.events);
  });
}

/**
 * Ends a run, once. Its runner calls this when every descendant is gone. Anyone else needs proof that they are:
 * either they have looked on its host, or `onlyIfOverdue` has the store check the deadline.
 */
export function endRun(db: Db, run: RunIdentity, result: RunResult, onlyIfOverdue: boolean = false): Promise<void> {
  const { changes, outputs, diff, cutOff, ...record } = result;
  return withDeployment(db, run.deploymentId, async (trx, row, stack) => {
    const ended = await trx
      .updateTable("runs")
      .set({ exited_at: storeNow(trx), result: JSON.stringify(record) })
      .where("key", "=", run.key)
      .where("exited_at", "is", null)
      .$if(onlyIfOverdue, (query) => query.where("deadline_at", "<=", storeNow(trx)))
      .returning(["started_at", "exited_at"])
      .executeTakeFirst();
    if (!ended) return;
    await updateDeployment(trx, row, { running_ms: row.running_ms + (ended.exited_at ?? 0) - ended.started_at });
    await applyResult(trx, row, stack, run.step, result);
  });
}

export type RunStatus = RunRow & { now: number };

export function findRun(db: Db, key: string): Promise<RunStatus | undefined> {
  return db.selectFrom("runs").selectAll().select(storeNow(db).as("now")).where("key", "=", key).executeTakeFirst();
}

export function liveRunOf(db: Db, stackId: string): Promise<{ key: string } | undefined> {
  return db
    .selectFrom("runs")
    .select("key")
    .where("stack_id", "=", stackId)
    .where("exited_at", "is", null)
    .executeTakeFirst();
}

/** Runs that hold one of a site's slots, whichever worker started them. */
export async function countLiveRuns(db: Db, site: string): Promise<number> {
  const { count } = await db
    .selectFrom("runs")
    .select(db.fn.countAll<number>().as("count"))
    .where("site", "=", site)
    .where("exited_at", "is", null)
    .where("deadline_at", ">", storeNow(db))
    .where("step", "!=", "repair")
    .executeTakeFirstOrThrow();
  return count;
}

/** Newest first. */
export function endedRunsOf(db: Db, stackId: string): Promise<RunRow[]> {
  const ended = db.selectFrom("runs").selectAll().where("stack_id", "=", stackId).where("exited_at", "is not", null);
  return ended.orderBy("exited_at", "desc").limit(1000).execute();
}

/** The last run of a deployment's step that succeeded. */
export async function lastSuccess(db: Db, id: string, step: EngineStep): Promise<RunResult | undefined> {
  const query = db.selectFrom("runs").select("result").where("deployment_id", "=", id).where("step", "=", step);
  const rows = await query.where("result", "is not", null).orderBy("started_at", "desc").execute();
  return rows.map((row) => JSON.parse(row.result ?? "") as RunResult).find((run) => run.outcome === "succeeded");
}
