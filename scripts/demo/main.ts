// npm run demo: starts the embedded service, deploys three tenants, and ships a bad version, which a check on the
// canary catches and the rollout undoes.
// With --explore, it makes a larger fleet in a temporary folder, and runs until it is interrupted.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { parseArgs } from "node:util";
import { say } from "../../cli/view/text.js";
import { shipAndRollBack } from "./canary.js";
import { fleetPolicy, makeFleet } from "./fleet.js";
import { programs, root, withService } from "./service.js";
import { deployTenants } from "./tenants.js";

async function tour(): Promise<boolean> {
  const sites = join(root, "examples", "sites");
  const succeeded = await withService(join(root, ".stackyard"), [], async ({ client }) => {
    return (await deployTenants(client, sites)) && shipAndRollBack(client, sites);
  });
  if (!succeeded) return false;
  say(
    "",
    "Open a page in your browser. To go on with the same data, in the console and Temporal UI:",
    `  npx stackyard dev --programs ${relative(root, programs)}`,
    "and in a second terminal:",
    "  npx stackyard up shop/acme --set colour=orange",
    "To look round the console with a larger fleet:",
    "  npm run demo -- --explore",
  );
  return true;
}

async function explore(): Promise<boolean> {
  const dataDir = mkdtempSync(join(tmpdir(), "stackyard-demo-"));
  const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  try {
    return await withService(dataDir, [fleetPolicy], async ({ client, link, exited }) => {
      say("", `Console  ${link}`, "");
      const running = makeFleet(client, join(dataDir, "sites")).then(() => {
        say("", "The fleet is ready. Ctrl-C stops it, and removes all of it.");
        return exited;
      });
      await Promise.race([running, interrupted]);
      return true;
    });
  } finally {
    rmSync(dataDir, { recursive: true, force: true });
  }
}

const { values: flags } = parseArgs({ options: { explore: { type: "boolean" } } });
const succeeded = await (flags.explore ? explore() : tour());
process.exit(succeeded ? 0 : 1);
