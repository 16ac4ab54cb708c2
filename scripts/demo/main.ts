// npm run demo: starts the embedded service, deploys three tenants, ships new code to one, rolls it back, and stops.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { readAddress } from "../../cli/dev/address.js";
import { say } from "../../cli/view/text.js";
import { Stackyard } from "../../client/sdk/index.js";
import { shipAndRollBack } from "./canary.js";
import { makeRepository } from "./repository.js";
import { deployTenants } from "./tenants.js";

const root: string = join(import.meta.dirname, "..", "..");
const dataDir: string = join(root, ".stackyard");
const programs: string = join(root, "examples", "programs");
const sites: string = join(root, "examples", "sites");
const repository: string = join(dataDir, "demo-repository");
const settings: string = join(dataDir, "demo.yaml");

async function runDemo(client: Stackyard): Promise<boolean> {
  return (await deployTenants(client, sites)) && shipAndRollBack(client, sites);
}

/** The demo keeps to its own data, whatever this shell is set up to reach. Only where the tools are carries over. */
function demoEnvironment(): NodeJS.ProcessEnv {
  const isSetting = (name: string): boolean => /^(PULUMI|STACKYARD)_/.test(name);
  const locatesTool = (name: string): boolean => /^STACKYARD_(TOOLS_.*|PULUMI|TEMPORAL)$/.test(name);
  const kept = Object.entries(process.env).filter(([name]) => !isSetting(name) || locatesTool(name));
  return { ...Object.fromEntries(kept), STACKYARD_LOG_LEVEL: "warn" };
}

makeRepository(repository, join(programs, "tenant-site.ts"));
writeFileSync(settings, JSON.stringify({ sources: [{ name: "demo", git: repository }] }));

say("Starting Temporal, the API and a worker…");
const cli = join(root, "dist", "cli", "main.js");
const dev = spawn(process.execPath, [cli, "dev", "--port", "0", "--data-dir", dataDir, "--settings", settings], {
  env: demoEnvironment(),
  stdio: ["ignore", "pipe", "pipe"],
});
const exited = once(dev, "exit");
createInterface({ input: dev.stderr }).on("line", (line) => {
  if (!dev.killed) say(line);
});

let succeeded = false;
try {
  // The first thing that `dev` prints to standard output is that it is ready.
  await Promise.race([once(dev.stdout, "data"), exited]);
  const address = dev.exitCode === null ? readAddress(join(dataDir, "dev.json")) : undefined;
  if (address) succeeded = await runDemo(new Stackyard(address));
} finally {
  dev.kill("SIGTERM");
  await exited;
}

process.exitCode = succeeded ? 0 : 1;
if (succeeded) {
  say(
    "",
    "Open a page in your browser. To go on with the same data, and with Temporal UI:",
    `  npx stackyard dev --programs ${relative(root, programs)}`,
    "and in a second terminal:",
    "  npx stackyard up shop/acme --set colour=orange",
  );
}
