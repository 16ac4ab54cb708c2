// What a deployment costs, beside the floor and the usual sequence. rivals.ts says what those are.
import type { Yard } from "../test/support/yard.js";
import { describeOverheads, median, report, spread, timed, type Overhead } from "./figures.js";
import { Rivals } from "./rivals.js";
import { runnerPeakMiB, succeed, timedWhenIdle, withYard } from "./service.js";
import { request } from "./work.js";

const contenders = ["usual", "floor", "ours", "floorCombined", "oursCombined", "oursUnread"] as const;
type Contender = (typeof contenders)[number];
type Samples = Record<Contender, number[]>;

const sizes = [
  { resources: 10, rounds: 15 },
  { resources: 100, rounds: 3 },
  { resources: 1000, rounds: 3 },
];
/** The targets apply to the smallest stack, where overhead shows most. */
const judgedResources = 10;

/** The two ways to refresh, each with its contenders and its targets. */
const modes = [
  { label: "default", ours: "ours", floor: "floor", mostTimesFloor: 1.1, leastSpeedUp: 4 },
  { label: "combined", ours: "oursCombined", floor: "floorCombined", mostTimesFloor: 1.1, leastSpeedUp: 7 },
] as const;

export function cost(): Promise<void> {
  return withYard(async (yard) => {
    const rivals = new Rivals(yard.dir, yard.env.STACKYARD_PULUMI);
    // This comes first, so that the single deployments meet a worker that has been in use, as the rivals' process has.
    await throughput(yard, rivals);

    const overheads: Overhead[] = [];
    for (const { resources, rounds } of sizes) {
      const { samples, mib } = await compare(yard, rivals, resources, rounds);
      reportSize(resources, samples);
      overheads.push({ ms: median(samples.ours) - median(samples.floor), mib });
    }
    report("Time above the floor, and the runner's memory, at 10, 100 and 1,000", describeOverheads(overheads), {
      text: "≤ 10 × a step",
      met: growsLinearly(overheads),
    });
  });
}

function reportSize(resources: number, samples: Samples): void {
  const judged = resources === judgedResources;
  report(`${resources} resources: the usual sequence`, spread(samples.usual));
  report(`${resources} resources, default: Stackyard, when it must first read the state`, spread(samples.oursUnread));
  for (const { label, ours, floor, mostTimesFloor, leastSpeedUp } of modes) {
    const title = `${resources} resources, ${label}`;
    report(`${title}: floor`, spread(samples[floor]));

    const timesFloor = median(samples[ours]) / median(samples[floor]);
    const floorTarget = { text: `≤ ${mostTimesFloor} ×`, met: timesFloor <= mostTimesFloor };
    const figure = `${spread(samples[ours])}, ${timesFloor.toFixed(2)} × floor`;
    report(`${title}: Stackyard`, figure, judged ? floorTarget : undefined);

    const speedUp = median(samples.usual) / median(samples[ours]);
    const speedTarget = { text: `≥ ${leastSpeedUp} ×`, met: speedUp >= leastSpeedUp };
    report(`${title}: against the usual sequence`, `${speedUp.toFixed(1)} × faster`, judged ? speedTarget : undefined);
  }
}

/** Each size is ten times the one before it, so its overhead may be ten times as much. */
function growsLinearly(overheads: Overhead[]): boolean {
  // A smaller time above the floor is within the machine's noise, and may even be negative.
  const noiseMs = 100;
  return overheads.every(({ ms, mib }, index) => {
    const previous = overheads[index - 1];
    if (!previous) return true;
    return ms <= 10 * Math.max(previous.ms, noiseMs) && mib <= 10 * previous.mib;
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
  const run: Record<Contender, () => Promise<void>> = {
    usual: () => rivals.usual(resources),
    floor: () => rivals.floor(resources, "separate"),
    ours: () => succeed(yard, stack, request(resources)),
    floorCombined: () => rivals.floor(resources, "combined"),
    oursCombined: () => succeed(yard, stack, request(resources, "combined")),
    async oursUnread() {
      // This is how a stack is found after a change, or ten minutes after its state was last read.
      await yard.db.updateTable("stacks").set({ facts: null }).where("id", "=", stack).execute();
      await succeed(yard, stack, request(resources));
    },
  };
  // Creating the resources is not measured, so the rivals do it without a checkpoint for each.
  process.env.PULUMI_SKIP_CHECKPOINTS = "true";
  await Promise.all([rivals.prepareFloor(resources).then(run.usual), run.ours()]);
  delete process.env.PULUMI_SKIP_CHECKPOINTS;
  const mib = await runnerPeakMiB(yard, run.ours);

  const samples: Samples = { usual: [], floor: [], ours: [], floorCombined: [], oursCombined: [], oursUnread: [] };
  for (let round = 0; round < rounds; round++) {
    for (const contender of contenders) samples[contender].push(await timedWhenIdle(run[contender]));
  }
  return { samples, mib };
}

const stacksAtOnce = 40;
const resourcesPerStack = 10;
const throughputRounds = 3;
const leastThroughput = 7;

/** The usual sequence does one stack at a time, so its time is that of a single run, times the number of stacks. */
async function throughput(yard: Yard, rivals: Rivals): Promise<void> {
  const stacks = Array.from({ length: stacksAtOnce }, (_, index) => `bench/tenant-${index}`);
  const deployAll = (refresh?: "combined"): Promise<unknown> =>
    Promise.all(stacks.map((stack) => succeed(yard, stack, request(resourcesPerStack, refresh))));
  const runUsual = (): Promise<void> => rivals.usual(resourcesPerStack);

  // Two passes are not measured: the first creates the stacks, and the second still reads each new state once.
  await Promise.all([deployAll(), runUsual()]);
  await deployAll("combined");

  const samples: Record<"default" | "combined" | "usual", number[]> = { default: [], combined: [], usual: [] };
  for (let round = 0; round < throughputRounds; round++) {
    for (const refresh of [undefined, "combined"] as const) {
      samples[refresh ?? "default"].push(await timed(() => deployAll(refresh)));
      samples.usual.push(stacksAtOnce * (await timedWhenIdle(runUsual)));
    }
  }

  report(`${stacksAtOnce} stacks, the usual sequence`, spread(samples.usual));
  for (const { label } of modes) {
    const times = median(samples.usual) / median(samples[label]);
    const figure = `${spread(samples[label])}, ${times.toFixed(1)} × the usual throughput`;
    const target = { text: `≥ ${leastThroughput} ×`, met: times >= leastThroughput };
    report(`${stacksAtOnce} stacks at once, ${label}`, figure, target);
  }
}
