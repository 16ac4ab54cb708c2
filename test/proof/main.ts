// npm run proof [-- --seed N --sequences N --checkpoints --exports --verbose]
import { parseArgs } from "node:util";
import { range } from "es-toolkit";
import { tool } from "../support/tools.js";
import { startVault } from "../support/vault.js";
import { openLab } from "./lab.js";
import { proveSeed, type Counts } from "./run.js";

const AT_ONCE = 2;

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    sequences: { type: "string", default: "100" },
    checkpoints: { type: "boolean" },
    exports: { type: "boolean" },
    verbose: { type: "boolean" },
  },
});
const seeds = range(Number(values.seed), Number(values.seed) + Number(values.sequences));
const options = {
  journal: !values.checkpoints,
  exports: values.exports,
  say: values.verbose ? console.log : undefined,
};

const vault = await startVault();
const lab = await openLab(await tool("pulumi-current"), vault.url);
const counts: Counts = {};
const failed: number[] = [];

async function work() {
  for (let seed = seeds.shift(); seed !== undefined; seed = seeds.shift()) {
    try {
      await proveSeed(lab, seed, counts, options);
    } catch (error) {
      failed.push(seed);
      console.log(`Seed ${seed} failed. ${(error as Error).message}`);
    }
    if (seed % 100 === 0) console.log(`At seed ${seed}, ${failed.length} have failed.`);
  }
}

await Promise.all(range(AT_ONCE).map(work));
lab.close();
await vault.stop();
console.log(JSON.stringify({ ...Object.fromEntries(Object.entries(counts).sort()), failed }, null, 2));
process.exitCode = failed.length === 0 ? 0 : 1;
