// 1,000 creates with the state in the store, beside plain `pulumi` on a `file://` backend.
import { reportBeside } from "./figures.js";
import { withPython, type Contender } from "./python.js";
import { timedWhenIdle } from "./service.js";

const RESOURCES = 1000;
const ROUNDS = 3;

export function manyCreates(): Promise<void> {
  return withPython(
    async (contenders) => {
      const ours: number[] = [];
      const plain: number[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        ours.push(await create(contenders.stackyard(`round-${round}`)));
        // This takes a minute, so it has one turn, in the middle.
        if (round === 1) plain.push(await create(await contenders.plain("large")));
      }
      reportBeside("1,000 creates", ours, plain, 5);
    },
    { fileBackend: false },
  );
}

async function create(contender: Contender): Promise<number> {
  // The stack exists before the clock starts.
  await contender.up({ resources: 0, first: "", others: "" });
  return timedWhenIdle(() => contender.up({ resources: RESOURCES, first: "a", others: "a" }));
}
