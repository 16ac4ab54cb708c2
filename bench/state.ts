// State in the store, beside plain `pulumi` on a `file://` backend, with its checkpoints and without.
import { median, report, spread } from "./figures.js";
import { withPython, type Contender, type Contenders } from "./python.js";
import { timedWhenIdle } from "./service.js";

const operations = ["create", "change", "destroy"] as const;
type Operation = (typeof operations)[number];
type Samples = Record<Operation, number[]>;

const LEAST_SPEED_UP = 5;
const MOST_TIMES_FLOOR = 1.2;
const MOST_GROWTH = 15;
const SKIPPING = { PULUMI_SKIP_CHECKPOINTS: "true" };

export function smallState(): Promise<void> {
  return withPython(small, { fileBackend: false });
}

export function largeState(): Promise<void> {
  return withPython(large, { fileBackend: false });
}

export function hugeState(): Promise<void> {
  return withPython(huge, { fileBackend: false });
}

/** Creates, changes and destroys the resources, and adds the time of each to `samples`. */
async function lifeCycle(contender: Contender, resources: number, samples: Samples): Promise<void> {
  // The stack exists before the clock starts.
  await contender.up({ resources: 0, first: "", others: "" });
  samples.create.push(await timedWhenIdle(() => contender.up({ resources, first: "a", others: "a" })));
  samples.change.push(await timedWhenIdle(() => contender.up({ resources, first: "b", others: "b" })));
  samples.destroy.push(await timedWhenIdle(() => contender.destroy()));
}

function noSamples(): Samples {
  return { create: [], change: [], destroy: [] };
}

async function small(contenders: Contenders): Promise<void> {
  const ours = noSamples();
  const rivals = [
    { name: "Stackyard", contender: await contenders.stackyardOnFiles("files"), samples: noSamples() },
    { name: "plain", contender: await contenders.plain("small"), samples: noSamples() },
  ];
  for (let round = 0; round < 7; round++) {
    await lifeCycle(contenders.stackyard("small"), 10, ours);
    for (const { contender, samples } of rivals) await lifeCycle(contender, 10, samples);
  }
  for (const operation of operations) {
    report(`10 resources, ${operation}: in the store`, spread(ours[operation]));
    for (const { name, samples } of rivals) {
      const met = median(ours[operation]) <= median(samples[operation]);
      report(`10 resources, ${operation}: ${name} on file://`, spread(samples[operation]), { text: "no faster", met });
    }
  }
}

async function large(contenders: Contenders): Promise<void> {
  const [ours, plain, floor] = [noSamples(), noSamples(), noSamples()];
  const skipping = await contenders.plain("skipping", SKIPPING);
  for (let round = 0; round < 3; round++) {
    await lifeCycle(contenders.stackyard("large"), 1000, ours);
    await lifeCycle(skipping, 1000, floor);
    // This takes minutes, so it has one turn, in the middle.
    if (round === 1) await lifeCycle(await contenders.plain("large"), 1000, plain);
  }
  for (const operation of operations) {
    const title = `1,000 resources, ${operation}`;
    report(`${title}: Stackyard`, spread(ours[operation]));
    const speedUp = median(plain[operation]) / median(ours[operation]);
    report(`${title}: plain`, `${spread(plain[operation])}, ${speedUp.toFixed(1)} × ours`, {
      text: `≥ ${LEAST_SPEED_UP} ×`,
      met: speedUp >= LEAST_SPEED_UP,
    });
    const timesFloor = median(ours[operation]) / median(floor[operation]);
    report(`${title}: without checkpoints`, `${spread(floor[operation])}; ours is ${timesFloor.toFixed(2)} ×`, {
      text: `≤ ${MOST_TIMES_FLOOR} ×`,
      met: timesFloor <= MOST_TIMES_FLOOR,
    });
  }
}

/** Python's SDK computes for about a minute before it registers the first of 10,000 resources, so this runs a module. */
async function huge(contenders: Contenders): Promise<void> {
  const [atThousand, ours] = [noSamples(), noSamples()];
  await lifeCycle(contenders.stackyardModule("large"), 1000, atThousand);
  await lifeCycle(contenders.stackyardModule("huge"), 10_000, ours);
  for (const operation of operations) {
    report(`1,000 resources of a module, ${operation}`, spread(atThousand[operation]));
    const growth = median(ours[operation]) / median(atThousand[operation]);
    report(`10,000 resources, ${operation}`, `${spread(ours[operation])}, ${growth.toFixed(1)} × 1,000`, {
      text: `≤ ${MOST_GROWTH} ×`,
      met: growth <= MOST_GROWTH,
    });
  }
}
