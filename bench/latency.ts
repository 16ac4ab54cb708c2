import { statSync } from "node:fs";
import { join } from "node:path";
import type { RunProcesses } from "../model/run.js";
import type { Yard } from "../test/support/yard.js";
import { median, quantile, report, sample, spread, timed } from "./figures.js";
import { Rivals } from "./rivals.js";
import { idle, runnerPeakMiB, succeed, withYard } from "./service.js";
import { request } from "./work.js";

export function latency(): Promise<void> {
  return withYard(async (yard) => {
    await reactions(yard);
    await accepting(yard);
    for (const args of [["--help"], ["status"]]) {
      const samples = await sample(11, () => timed(() => yard.cli(args)));
      report(`\`stackyard ${args[0]}\``, spread(samples), "< 300 ms", median(samples) < 300);
    }
    await logs(yard);
  });
}

/** Each is timed against a clock reading of the runner's or the provider's, on this same machine. */
async function reactions(yard: Yard): Promise<void> {
  const stack = "latency/a";
  const found = {
    "POST to engine start": [] as number[],
    "Engine event to client": [] as number[],
    "Cancel to SIGINT": [] as number[],
  };
  await succeed(yard, stack, yard.things());
  for (let round = 0; round < 9; round++) {
    await succeed(yard, stack, { operation: "up", refresh: false });
    await idle();
    const [gate, posted] = [`gate-${round}`, Date.now()];
    const { id } = await yard.submit(stack, yard.things({ things: { a: { gate } } }));
    for await (const { type, data } of yard.client.events(id)) {
      if (type !== "resource" || data.status !== "started") continue;
      const [heard, { time, provider }] = [
        Date.now(),
        await yard.cloud.sees({ stack, op: "update", event: "start" }, round + 1),
      ];
      // The engine emits the event just before it calls the provider.
      found["Engine event to client"].push(Math.max(0, heard - time));
      const cancelled = Date.now();
      await yard.client.cancel(id);
      await yard.cloud.interrupted(stack);
      found["Cancel to SIGINT"].push(statSync(join(yard.cloud.dir, `interrupted-${provider}`)).mtimeMs - cancelled);
      yard.cloud.put(gate);
    }
    const first = await yard.db
      .selectFrom("runs")
      .select("processes")
      .where("key", "=", `${id}/refresh/0`)
      .executeTakeFirstOrThrow();
    found["POST to engine start"].push((JSON.parse(first.processes) as RunProcesses).startedAt - posted);
  }
  for (const [name, samples] of Object.entries(found)) report(name, spread(samples), "< 300 ms", median(samples) < 300);
}

async function accepting(yard: Yard): Promise<void> {
  await yard.client.pauseAll();
  const post = (stack: string): Promise<number> => timed(() => yard.submit(stack, request(10)));
  await sample(1000, () => post("queued/first"));
  const samples = await sample(1000, () => post("queued/second"));
  const p99 = quantile(samples, 0.99);
  report(
    "POST accepted, with 1,000 to 2,000 queued",
    `${spread(samples)}, p99 ${p99.toFixed(0)} ms`,
    "p99 < 50 ms",
    p99 < 50,
  );
  for (const stack of ["queued/first", "queued/second"]) await yard.client.pause(stack);
  await yard.client.resumeAll();
}

/** Just under the limit of 50 MiB, a tenth of that, and far over it. */
async function logs(yard: Yard): Promise<void> {
  const deploy = (mebibytes: number): Promise<void> =>
    succeed(yard, "log/a", { ...request(1, "combined"), set: { logLines: mebibytes * 1024 } });
  const rivals = new Rivals(yard.dir, yard.env.STACKYARD_PULUMI);
  await Promise.all([deploy(0), rivals.prepareFloor(1)]);
  // The floor stores no log, so its program prints none. All take turns, because of the machine's drift.
  const samples = { floor: [] as number[], 0: [] as number[], 4.5: [] as number[], 45: [] as number[] };
  const sizes = [0, 4.5, 45] as const;
  for (let round = 0; round < 11; round++) {
    samples.floor.push(await idle().then(() => timed(() => rivals.floor(1, true))));
    for (const size of sizes) samples[size].push(await idle().then(() => timed(() => deploy(size))));
  }
  const measure = async (size: (typeof sizes)[number]): Promise<{ ms: number; mib: number }> => ({
    mib: await runnerPeakMiB(yard, () => deploy(size)),
    ms: median(samples[size]) - median(samples.floor),
  });
  const [none, small, large] = [await measure(0), await measure(4.5), await measure(45)];
  report(
    "Time above the floor, and the runner's memory, with a log of 0, 4.5 and 45 MiB",
    [none, small, large].map(({ ms, mib }) => `${ms.toFixed(0)} ms, ${mib.toFixed(0)} MiB`).join("; "),
    "≤ 10 × from 4.5 to 45",
    large.ms <= 10 * small.ms && large.mib <= 10 * small.mib,
  );

  const peak = await runnerPeakMiB(yard, () => deploy(200));
  const [last] = (await yard.client.deployments({ project: "log", limit: 1 })).items;
  const log = await yard.client.logs(last?.id ?? "");
  const figure = `${(log.length / 2 ** 20).toFixed(1)} MiB kept; the runner peaks at ${peak.toFixed(0)} MiB`;
  report(
    "A log of 200 MiB",
    figure,
    "≤ 50 MiB, and says so",
    log.length < 50.01 * 2 ** 20 && log.includes("middle is cut"),
  );
}
