// Counters and histograms live in the store, so that every process reports the same figures and a restart loses none.
// A counter's row is named `name{label="value"}`. A histogram has a row `name|label="value"|sum`, and one such row
// for each bucket, with the bucket's bound in the place of `sum`.
import { unfinishedStatuses, type Status } from "../model/deployments/status.js";
import { countRows } from "./queries.js";
import { countStacks } from "./stack-lists.js";
import type { Db } from "./tables.js";

/** Label values come from fixed lists and never from users, so they need no escaping. */
export type Labels = Record<string, string>;

interface Counter {
  name: string;
  labels: Labels;
  value: number;
}

export interface Histogram {
  name: string;
  labels: Labels;
  sum: number;
  /** For each bound, how many durations were above the bound before it and at most this one. */
  buckets: { bound: number; count: number }[];
}

export interface Figures {
  counters: Counter[];
  histograms: Histogram[];
  unfinished: { status: Status; count: number; oldest: number }[];
  /** How many deployments of each pool have not ended. */
  unfinishedByPool: { pool: string; count: number }[];
  openOrphans: number;
  driftedStacks: number;
  failedStacks: number;
  heldStacks: number;
  undeliveredWebhooks: number;
}

const bucketSeconds: readonly number[] = [0.1, 0.5, 1, 2, 5, 15, 30, 60, 300, 900, 3600, Infinity];

function labelsToText(labels: Labels): string {
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${value}"`);
  return pairs.join(",");
}

function textToLabels(text: string): Labels {
  const pairs = [...text.matchAll(/(\w+)="([^"]*)"/g)];
  return Object.fromEntries(pairs.map(([, name = "", value = ""]) => [name, value]));
}

async function add(db: Db, rows: { series: string; value: number }[]): Promise<void> {
  await db
    .insertInto("tallies")
    .values(rows)
    .onConflict((conflict) =>
      conflict.column("series").doUpdateSet((eb) => ({ value: eb("tallies.value", "+", eb.ref("excluded.value")) })),
    )
    .execute();
}

export function increment(db: Db, name: string, labels?: Labels): Promise<void> {
  return add(db, [{ series: labels ? `${name}{${labelsToText(labels)}}` : name, value: 1 }]);
}

export function observeDuration(db: Db, name: string, labels: Labels, milliseconds: number): Promise<void> {
  const seconds = milliseconds / 1000;
  const prefix = `${name}|${labelsToText(labels)}`;
  const bucket = bucketSeconds.find((bound) => seconds <= bound);
  return add(db, [
    { series: `${prefix}|sum`, value: seconds },
    { series: `${prefix}|${bucket}`, value: 1 },
  ]);
}

async function readSeries(db: Db): Promise<Pick<Figures, "counters" | "histograms">> {
  const rows = await db.selectFrom("tallies").selectAll().orderBy("series").execute();
  const values = new Map(rows.map((row) => [row.series, row.value]));
  const counters: Counter[] = [];
  const histograms: Histogram[] = [];
  for (const { series, value } of rows) {
    const [name = "", labels = "", part] = series.split(/[|{]/);
    if (part === undefined) counters.push({ name, labels: textToLabels(labels), value });
    if (part !== "sum") continue;
    const buckets = bucketSeconds.map((bound) => ({ bound, count: values.get(`${name}|${labels}|${bound}`) ?? 0 }));
    histograms.push({ name, labels: textToLabels(labels), sum: value, buckets });
  }
  return { counters, histograms };
}

export async function readFigures(db: Db, allPaused: boolean): Promise<Figures> {
  const count = db.fn.countAll<number>().as("count");
  const unfinished = await db
    .selectFrom("deployments")
    .select((eb) => ["status", count, eb.fn.min("created_at").as("oldest")])
    .where("status", "in", unfinishedStatuses)
    .groupBy("status")
    .execute();
  const unfinishedByPool = await db
    .selectFrom("deployments")
    .innerJoin("stacks", "stacks.id", "deployments.stack_id")
    .select(["pool", count])
    .where("status", "in", unfinishedStatuses)
    .groupBy("pool")
    .execute();
  return {
    ...(await readSeries(db)),
    unfinished,
    unfinishedByPool,
    openOrphans: await countRows(db.selectFrom("orphans").where("resolution", "is", null)),
    driftedStacks: await countRows(db.selectFrom("stacks").where("drifted", "=", 1)),
    failedStacks: await countStacks(db, { failed: true }),
    heldStacks: await countStacks(db, { held: allPaused ? undefined : true }),
    undeliveredWebhooks: await countRows(db.selectFrom("outbox").where("endpoint", "is not", null)),
  };
}
