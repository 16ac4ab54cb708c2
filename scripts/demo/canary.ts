// The demo's second part: new code goes to one tenant, and is rolled back.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { say, table } from "../../cli/view/text.js";
import type { Rollout, Stackyard } from "../../client/sdk/index.js";
import { tenants } from "./tenants.js";

const pollMs = 200;

/** Returns whether both steps ended as they should. */
export async function shipAndRollBack(client: Stackyard, sites: string): Promise<boolean> {
  say("", "Shipping v2 to a canary:", "  stackyard rollout --version v2 --waves 1,100% --approve-waves", "");
  const plan = { program: "tenant-site", version: "v2", waves: [1, "100%"], approveWaves: true };
  const canary = await untilItStops(client, await client.startRollout(plan));
  await showPages(client, sites);
  if (canary.status !== "awaiting_approval") return false;

  say("", "Rolling it back, in place of approving the next wave:", `  stackyard rollout rollback ${canary.id}`, "");
  const rollback = await untilItStops(client, await client.steerRollout(canary.id, "rollback"));
  await showPages(client, sites);
  return rollback.status === "succeeded";
}

export async function untilItStops(client: Stackyard, started: Rollout): Promise<Rollout> {
  let rollout = started;
  while (rollout.status === "running") {
    await sleep(pollMs);
    rollout = await client.rollout(rollout.id);
  }
  if (rollout.reason) say(rollout.reason);
  return rollout;
}

/** Each tenant's version by Stackyard's record, beside what its page really says. */
async function showPages(client: Stackyard, sites: string): Promise<void> {
  const { items: versions } = await client.versions("tenant-site");
  const rows: string[][] = [];
  for (const { stack } of tenants) {
    const { version } = await client.stack(stack);
    const tags = versions.find(({ id }) => id === version)?.tags ?? [];
    const [, text = ""] = /<\/code>, (.*)<\/p>/.exec(readFileSync(join(sites, stack, "index.html"), "utf8")) ?? [];
    rows.push([stack, tags.join(", "), `"${text}"`]);
  }
  say(...table(rows));
}
