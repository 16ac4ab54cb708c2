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

export function state(): Promise<void> {
  return withPython(
    async (contenders) => {
      await small(contenders);
      await large(contenders);
    },
    { fileBackend: false },
  );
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
  const [ours, plain] = [noSamples(), noSamples()];
  const onFiles = await contenders.plain("small");
  for (let round = 0; round < 7; round++) {
    await lifeCycle(contenders.stackyard("small"), 10, ours);
    await lifeCycle(onFiles, 10, plain);
  }
  for (const operation of operations) {
    const met = median(ours[operation]) <= median(plain[operation]);
    const figure = `${spread(ours[operation])}; plain: ${spread(plain[operation])}`;
    report(`10 resources, ${operation}`, figure, { text: "no slower", met });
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
  await huge(contenders, ours);
}

async function huge(contenders: Contenders, atThousand: Samples): Promise<void> {
  const ours = noSamples();
  await lifeCycle(contenders.stackyard("huge"), 10_000, ours);
  for (const operation of operations) {
    const growth = median(ours[operation]) / median(atThousand[operation]);
    report(`10,000 resources, ${operation}`, `${spread(ours[operation])}, ${growth.toFixed(1)} × 1,000`, {
      text: `≤ ${MOST_GROWTH} ×`,
      met: growth <= MOST_GROWTH,
    });
  }
}
