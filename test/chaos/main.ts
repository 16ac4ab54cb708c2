// npm run chaos [-- --seed N --deployments N --stacks N --faults N --sandbox --file-backend]
import { parseArgs } from "node:util";
import { tool } from "../support/tools.js";
import { startVault, vaultVariables } from "../support/vault.js";
import { runChaos } from "./run.js";

const option = (value: number) => ({ type: "string", default: `${value}` }) as const;
const { values } = parseArgs({
  options: {
    seed: option(1),
    stacks: option(6),
    deployments: option(120),
    faults: option(72),
    sandbox: { type: "boolean" },
    "file-backend": { type: "boolean" },
  },
});
const [seed, stacks, deployments, faults] = [values.seed, values.stacks, values.deployments, values.faults].map(Number);

const vault = await startVault();
const report = await runChaos({
  seed,
  stacks,
  deployments,
  faults,
  sandbox: values.sandbox,
  fileBackend: values["file-backend"],
  pulumi: await tool("pulumi-current"),
  env: vaultVariables(vault.url),
  say: console.log,
}).finally(vault.stop);
console.log(JSON.stringify({ seed, ...report }, null, 2));
process.exitCode = report.violations.length === 0 && report.faults === faults ? 0 : 1;
