import type { DeploymentEvent } from "../model/deployments/deployment.js";
import { readValue } from "./queries.js";
import { toTime, type Db, type Tables } from "./tables.js";

export type EventRow = Tables["events"];

const EVENTS_PER_READ = 100;
/** The API buffers a read or two for each client, even one that has stopped reading, so a read is kept small. */
const BYTES_PER_READ = 128 * 1024;

/** The next few of a deployment's events after the one numbered `after`. With `type`, only its log. */
export async function readEvents(db: Db, id: string, after: number, type?: "log"): Promise<DeploymentEvent[]> {
  let query = db.selectFrom("events").where("deployment_id", "=", id).where("seq", ">", after).orderBy("seq");
  if (type) query = query.where("type", "=", type);
  const sizes = await query.select(["seq", "bytes"]).limit(EVENTS_PER_READ).execute();
  if (sizes.length === 0) return [];
  const rows = await query.select(["seq", "type", "time", "data"]).where("seq", "<=", lastThatFits(sizes)).execute();
  return rows.map(toEvent);
}

/** All of a deployment's `step` and `resource` events, in order. */
export async function readStepsAndResources(db: Db, id: string): Promise<DeploymentEvent[]> {
  const query = db.selectFrom("events").where("deployment_id", "=", id).where("type", "in", ["step", "resource"]);
  const rows = await query.select(["seq", "type", "time", "data"]).orderBy("seq").execute();
  return rows.map(toEvent);
}

function toEvent(row: Pick<EventRow, "seq" | "type" | "time" | "data">): DeploymentEvent {
  return { ...row, time: toTime(row.time) } as DeploymentEvent;
}

/** The number of the event at which a read ends. The first event is read whatever its size. */
function lastThatFits(sizes: Pick<EventRow, "seq" | "bytes">[]): number {
  let last = 0;
  let total = 0;
  for (const { seq, bytes } of sizes) {
    last = seq;
    total += bytes;
    if (total >= BYTES_PER_READ) break;
  }
  return last;
}

/** The sizes of the next few log events after the one numbered `after`. */
export function readLogSizes(db: Db, id: string, after: number): Promise<Pick<EventRow, "seq" | "bytes">[]> {
  const log = db.selectFrom("events").where("deployment_id", "=", id).where("type", "=", "log");
  return log.select(["seq", "bytes"]).where("seq", ">", after).orderBy("seq").limit(EVENTS_PER_READ).execute();
}

/** Each log event in order, with its count of line ends. */
export function readLineEnds(db: Db, id: string): Promise<Pick<EventRow, "seq" | "line_ends">[]> {
  const log = db.selectFrom("events").where("deployment_id", "=", id).where("type", "=", "log");
  return log.select(["seq", "line_ends"]).orderBy("seq").execute();
}

export async function readLogText(db: Db, id: string, seq: number): Promise<string> {
  const event = db.selectFrom("events").where("deployment_id", "=", id).where("seq", "=", seq);
  const data = await readValue(event, "data");
  return data && "text" in data ? data.text : "";
}

/** Replaces the log events from `first` to `last` with one notice, which does not count toward the log's size. */
export async function replaceLogRange(trx: Db, id: string, first: number, last: number, text: string): Promise<void> {
  await trx
    .deleteFrom("events")
    .where("deployment_id", "=", id)
    .where("type", "=", "log")
    .where("seq", ">", first)
    .where("seq", "<=", last)
    .execute();
  await trx
    .updateTable("events")
    .set({ data: { text, notice: true }, bytes: 0, line_ends: null })
    .where("deployment_id", "=", id)
    .where("seq", "=", first)
    .execute();
}

export async function deleteEvents(db: Db, id: string): Promise<void> {
  await db.deleteFrom("events").where("deployment_id", "=", id).execute();
}

/** The log's text after the event numbered `after`, a piece at a time. It stops once it has passed the event `until`. */
export async function* readLogPieces(
  db: Db,
  id: string,
  after: number,
  until: number = Infinity,
): AsyncGenerator<string> {
  while (after < until) {
    const batch = await readEvents(db, id, after, "log");
    const last = batch.at(-1);
    if (!last) return;
    after = last.seq;
    yield batch.map((event) => (event.type === "log" ? event.data.text : "")).join("");
  }
}
