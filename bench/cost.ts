// What a deployment costs, beside the floor and the usual sequence.
import type { Yard } from "../test/support/yard.js";
import { median, report, spread, timed } from "./figures.js";
import { Rivals } from "./rivals.js";
import { idle, runnerPeakMiB, succeed, withYard } from "./service.js";
import { request } from "./work.js";

type Samples = Record<"usual" | "floor" | "ours" | "floorCombined" | "oursCombined", number[]>;

export function cost(): Promise<void> {
  return withYard(async (yard) => {
    const rivals = new Rivals(yard.dir, yard.env.STACKYARD_PULUMI);
    const extra: Record<number, { ms: number; mib: number }> = {};
    // First, so that the single deployments meet a worker that has been in use, as the rivals' process has.
    await throughput(yard, rivals);
    for (const [resources, rounds] of [
      [10, 15],
      [100, 3],
      [1000, 3],
    ] as const) {
      const { samples, mib } = await compare(yard, rivals, resources, rounds);
      const of = (name: keyof Samples): number => median(samples[name]);
      report(`${resources} resources: the usual sequence`, spread(samples.usual));
      for (const [label, ours, floor, most, least] of [
        ["default", "ours", "floor", 1.25, 3],
        ["combined", "oursCombined", "floorCombined", 1.4, 5],
      ] as const) {
        const [over, faster] = [of(ours) / of(floor), of("usual") / of(ours)];
        const judged = (target: string): string | undefined => (resources === 10 ? target : undefined);
        report(`${resources} resources, ${label}: floor`, spread(samples[floor]));
        report(
          `${resources} resources, ${label}: Stackyard`,
          `${spread(samples[ours])}, ${over.toFixed(2)} × floor`,
          judged(`≤ ${most} ×`),
          over <= most,
        );
        report(
          `${resources} resources, ${label}: against the usual sequence`,
          `${faster.toFixed(1)} × faster`,
          judged(`≥ ${least} ×`),
          faster >= least,
        );
      }
      extra[resources] = { ms: of("ours") - of("floor"), mib };
    }
    const rows = Object.values(extra);
    const linear = rows.every(
      (row, i) =>
        i === 0 || (row.ms <= 10 * Math.max(rows[i - 1]?.ms ?? 0, 100) && row.mib <= 10 * (rows[i - 1]?.mib ?? 0)),
    );
    report(
      "Time above the floor, and the runner's memory, at 10, 100 and 1,000",
      rows.map(({ ms, mib }) => `${ms.toFixed(0)} ms, ${mib.toFixed(0)} MiB`).join("; "),
      "≤ 10 × a step",
      linear,
    );
  });
}

/** The contenders take turns, so that a slow minute of the machine slows them all. */
async function compare(
  yard: Yard,
  rivals: Rivals,
  resources: number,
  rounds: number,
): Promise<{ samples: Samples; mib: number }> {
  const stack = `bench/size-${resources}`;
  const contenders: Record<keyof Samples, () => Promise<void>> = {
    usual: () => rivals.usual(resources),
    floor: () => rivals.floor(resources, false),
    ours: () => succeed(yard, stack, request(resources)),
    floorCombined: () => rivals.floor(resources, true),
    oursCombined: () => succeed(yard, stack, request(resources, "combined")),
  };
  // Creating is not what is measured, so it goes without a checkpoint for each resource where that is allowed.
  process.env.PULUMI_SKIP_CHECKPOINTS = "true";
  await Promise.all([rivals.prepareFloor(resources).then(contenders.usual), contenders.ours()]);
  delete process.env.PULUMI_SKIP_CHECKPOINTS;
  const mib = await runnerPeakMiB(yard, contenders.ours);

  const samples: Samples = { usual: [], floor: [], ours: [], floorCombined: [], oursCombined: [] };
  for (let round = 0; round < rounds; round++) {
    for (const name of Object.keys(samples) as (keyof Samples)[])
      samples[name].push(await idle().then(() => timed(contenders[name])));
  }
  return { samples, mib };
}

/** Under its one lock, the usual sequence does 40 stacks in 40 times the time of one. It is timed between the batches. */
async function throughput(yard: Yard, rivals: Rivals): Promise<void> {
  const stacks = Array.from({ length: 40 }, (_, index) => `bench/tenant-${index}`);
  const all = (refresh?: "combined"): Promise<number> =>
    timed(() => Promise.all(stacks.map((stack) => succeed(yard, stack, request(10, refresh)))));
  await Promise.all([all(), rivals.usual(10)]);
  // The second pass still reads each new state once.
  await all("combined");
  const samples: Record<"default" | "combined" | "usual", number[]> = { default: [], combined: [], usual: [] };
  for (let round = 0; round < 3; round++) {
    for (const refresh of [undefined, "combined"] as const) {
      samples[refresh ?? "default"].push(await all(refresh));
      samples.usual.push(stacks.length * (await idle().then(() => timed(() => rivals.usual(10)))));
    }
  }
  report("40 stacks, the usual sequence", spread(samples.usual));
  for (const label of ["default", "combined"] as const) {
    const times = median(samples.usual) / median(samples[label]);
    const figure = `${spread(samples[label])}, ${times.toFixed(1)} × the usual throughput`;
    report(`40 stacks at once, ${label}`, figure, "≥ 5 ×", times >= 5);
  }
}
