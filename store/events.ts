import type { DeploymentEvent, EventBody, Progress } from "../model/deployment.js";
import { limits } from "../model/limits.js";
import { advance } from "../model/progress.js";
import { updateDeployment } from "./rows.js";
import { fromJson, toTime, type Db, type DeploymentRow } from "./tables.js";

export const notice = (text: string): EventBody => ({
  type: "log",
  data: { text: `stackyard: ${text}\n`, notice: true },
});

/**
 * Numbers the events and stores them. The caller's transaction holds the deployment's row, so events commit in the
 * order of their numbers, and a reader that resumes after one misses none.
 */
export async function appendEvents(
  trx: Db,
  row: DeploymentRow,
  events: EventBody[],
  logLimit: number = limits.logBytes,
): Promise<void> {
  let { last_event, log_bytes, log_head } = row;
  let progress = fromJson<Progress>(row.progress);
  const values = events.map((event) => {
    if (event.type === "progress") progress = row.status === "succeeded" ? event.data : advance(progress, event.data);
    const bytes = event.type === "log" ? Buffer.byteLength(event.data.text) : 0;
    if ((log_bytes += bytes) > logLimit / 2) log_head ??= last_event;
    const data = JSON.stringify(event.type === "progress" ? progress : event.data);
    return { deployment_id: row.id, seq: ++last_event, type: event.type, time: Date.now(), data, bytes };
  });
  for (let at = 0; at < values.length; at += 500) {
    await trx
      .insertInto("events")
      .values(values.slice(at, at + 500))
      .execute();
  }
  if (log_bytes > logLimit) log_bytes -= await cutMiddle(trx, row.id, log_head ?? 0, log_bytes - logLimit, logLimit);
  await updateDeployment(trx, row, { last_event, log_bytes, log_head, progress: JSON.stringify(progress) });
}

/** Drops the oldest text after the log's head, and leaves a notice in its place. Returns the bytes dropped. */
async function cutMiddle(trx: Db, id: string, head: number, excess: number, limit: number): Promise<number> {
  const tail = trx.selectFrom("events").where("deployment_id", "=", id).where("type", "=", "log");
  let [dropped, first, last] = [0, 0, head];
  while (dropped < excess) {
    const rows = await tail.select(["seq", "bytes"]).where("seq", ">", last).orderBy("seq").limit(100).execute();
    if (rows.length === 0) break;
    for (const { seq, bytes } of rows) {
      if (dropped < excess) [dropped, first, last] = [dropped + bytes, first || seq, seq];
    }
  }
  await trx
    .deleteFrom("events")
    .where("deployment_id", "=", id)
    .where("type", "=", "log")
    .where("seq", ">", first)
    .where("seq", "<=", last)
    .execute();
  const text = `\nstackyard: the log passed its limit of ${limit / 2 ** 20} MiB, so its middle is cut here\n`;
  await trx
    .updateTable("events")
    .set({ data: JSON.stringify({ text, notice: true }), bytes: 0 })
    .where("deployment_id", "=", id)
    .where("seq", "=", first)
    .execute();
  return dropped;
}

export async function readEvents(db: Db, id: string, after: number, type?: "log"): Promise<DeploymentEvent[]> {
  const rows = await db
    .selectFrom("events")
    .select(["seq", "type", "time", "data"])
    .where("deployment_id", "=", id)
    .where("seq", ">", after)
    .$if(type !== undefined, (query) => query.where("type", "=", "log"))
    .orderBy("seq")
    .limit(100)
    .execute();
  return rows.map((row) => ({ ...row, time: toTime(row.time), data: fromJson<unknown>(row.data) }) as DeploymentEvent);
}

/** Drops the events and the encrypted request of old deployments; their summary stays. Returns how many. */
export async function pruneBefore(db: Db, time: number): Promise<number> {
  const old = await db
    .selectFrom("deployments")
    .select(["id", "stack_id"])
    .where("pruned", "=", 0)
    .where("finished_at", "<", time)
    .limit(100)
    .execute();
  for (const { id, stack_id } of old) {
    await db.transaction().execute(async (trx) => {
      const emptied = { pruned: 1, intent: null, spec: null, diff: null, idempotency_key: null, body_hash: null };
      await trx.updateTable("deployments").set(emptied).where("id", "=", id).execute();
      await trx.deleteFrom("events").where("deployment_id", "=", id).execute();
      // A dirty stack's runs are the proof of whose lock it is.
      const stack = await trx.selectFrom("stacks").select("dirty").where("id", "=", stack_id).executeTakeFirst();
      if (!stack?.dirty) await trx.deleteFrom("runs").where("deployment_id", "=", id).execute();
    });
  }
  return old.length;
}
