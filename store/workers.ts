// Each running worker keeps a row here.
import { storeNow, storeTimeIn } from "./connect.js";
import { upsertRow } from "./queries.js";
import type { Db, Tables } from "./tables.js";

type WorkerRow = Tables["workers"];
type WorkerProcess = Pick<WorkerRow, "hostname" | "pid">;

export function renewWorker(db: Db, worker: Omit<WorkerRow, "counts_until">, milliseconds: number): Promise<void> {
  return upsertRow(db, "workers", ["hostname", "pid"], { ...worker, counts_until: storeTimeIn(db, milliseconds) });
}

export async function deleteWorker(db: Db, { hostname, pid }: WorkerProcess): Promise<void> {
  await db.deleteFrom("workers").where("hostname", "=", hostname).where("pid", "=", pid).execute();
}

export async function deleteWorkersSilentFor(db: Db, milliseconds: number): Promise<void> {
  await db.deleteFrom("workers").where("counts_until", "<", storeTimeIn(db, -milliseconds)).execute();
}

export function listWorkers(db: Db): Promise<(WorkerRow & { now: number })[]> {
  return db
    .selectFrom("workers")
    .selectAll()
    .select(storeNow(db).as("now"))
    .orderBy("hostname")
    .orderBy("pid")
    .execute();
}
