// Small updates of a Python project with a provider's resources, beside plain `pulumi up --refresh`.
import { median, report, spread } from "./figures.js";
import { withPython, type Contenders } from "./python.js";
import { timedWhenIdle } from "./service.js";

const MOST_TIMES_PLAIN = 1.05;

const cases = [
  { resources: 10, changesOne: false, rounds: 11 },
  { resources: 10, changesOne: true, rounds: 5 },
  { resources: 100, changesOne: true, rounds: 3 },
  { resources: 1000, changesOne: true, rounds: 3 },
];

export function besidePlain(): Promise<void> {
  return withPython(
    async (contenders) => {
      for (const [index, each] of cases.entries()) await compare(contenders, `case-${index}`, each);
    },
    { fileBackend: false },
  );
}

async function compare(contenders: Contenders, name: string, chosen: (typeof cases)[number]): Promise<void> {
  const { resources, changesOne, rounds } = chosen;
  const env: Record<string, string> = { PULUMI_SKIP_CHECKPOINTS: "true" };
  const [ours, plain] = [contenders.stackyard(name), await contenders.plain(name, env)];
  const things = { resources, first: "a", others: "a" };
  // Creating the resources is not measured, so plain `pulumi` does that without a checkpoint for each.
  await Promise.all([ours.up(things), plain.up(things)]);
  delete env.PULUMI_SKIP_CHECKPOINTS;
  await ours.up(things, true);

  const samples: Record<"ours" | "plain", number[]> = { ours: [], plain: [] };
  for (let round = 0; round < rounds; round++) {
    if (changesOne) things.first = `round-${round}`;
    samples.ours.push(await timedWhenIdle(() => ours.up(things, true)));
    samples.plain.push(await timedWhenIdle(() => plain.up(things, true)));
  }
  const times = median(samples.ours) / median(samples.plain);
  const target = { text: `≤ ${MOST_TIMES_PLAIN} ×`, met: times <= MOST_TIMES_PLAIN };
  report(
    `Python, ${changesOne ? "changing one" : "no change"} of ${resources} resources`,
    `${spread(samples.ours)}; plain: ${spread(samples.plain)}; ${times.toFixed(2)} ×`,
    changesOne ? undefined : target,
  );
}
