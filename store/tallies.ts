// Counters live in the store, so that every process reports the same figures and a restart loses none.
import type { Db } from "./tables.js";

export const bucketSeconds: readonly number[] = [0.1, 0.5, 1, 2, 5, 15, 30, 60, 300, 900, 3600, Infinity];

/** `series` is a Prometheus name with its labels. Labels come from fixed enumerations, never from users. */
export async function tally(db: Db, ...amounts: [series: string, amount: number][]): Promise<void> {
  await db
    .insertInto("tallies")
    .values(amounts.map(([series, value]) => ({ series, value })))
    .onConflict((conflict) =>
      conflict.column("series").doUpdateSet((eb) => ({ value: eb("tallies.value", "+", eb.ref("excluded.value")) })),
    )
    .execute();
}

export function observe(db: Db, name: string, labels: string, ms: number): Promise<void> {
  const bucket = bucketSeconds.find((limit) => ms / 1000 <= limit);
  return tally(db, [`${name}|${labels}|sum`, ms / 1000], [`${name}|${labels}|${bucket}`, 1]);
}

export interface Figures {
  tallies: Map<string, number>;
  unfinished: Map<string, number>;
  oldestQueuedAt: number | null;
  openOrphans: number;
  driftedStacks: number;
  undeliveredWebhooks: number;
}

export async function readFigures(db: Db): Promise<Figures> {
  const count = db.fn.countAll<number>().as("count");
  const tallies = await db.selectFrom("tallies").selectAll().orderBy("series").execute();
  const unfinished = await db
    .selectFrom("deployments")
    .select((eb) => ["status", count, eb.fn.min("created_at").as("oldest")])
    .where("status", "in", ["queued", "running", "awaiting_approval"])
    .groupBy("status")
    .execute();
  const orphans = await db.selectFrom("orphans").select(count).where("resolution", "is", null).executeTakeFirst();
  const drifted = await db.selectFrom("stacks").select(count).where("drifted", "=", 1).executeTakeFirst();
  const outbox = await db.selectFrom("outbox").select(count).where("endpoint", "is not", null).executeTakeFirst();
  return {
    tallies: new Map(tallies.map((row) => [row.series, row.value])),
    unfinished: new Map(unfinished.map((row) => [row.status, row.count])),
    oldestQueuedAt: unfinished.find((row) => row.status === "queued")?.oldest ?? null,
    openOrphans: orphans?.count ?? 0,
    driftedStacks: drifted?.count ?? 0,
    undeliveredWebhooks: outbox?.count ?? 0,
  };
}
