// The demo's second part: a bad version fails its check on the canary, and the rollout undoes it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { say, table } from "../../cli/view/text.js";
import type { Rollout, Stackyard } from "../../client/sdk/index.js";
import { tenants } from "./tenants.js";

const pollMs = 200;

/** Returns whether the bad version was caught and undone. */
export async function shipAndRollBack(client: Stackyard, sites: string): Promise<boolean> {
  const command = "stackyard rollout --version v2 --waves 1,100% --on-failure rollback";
  say("", "Shipping v2, which has a bug, to a canary first:", `  ${command}`, "");
  const plan = { program: "tenant-site", version: "v2", waves: [1, "100%"] };
  const release = await untilItStops(client, await client.startRollout({ ...plan, onFailure: "rollback" }));
  const { items: members } = await client.rolloutStacks(release.id);
  for (const { project, stack, status, error } of members) say(`${project}/${stack}: ${error ?? status}`);
  say(release.reason ?? release.status);
  if (release.rolledBackBy === null) return false;

  const rollback = await untilItStops(client, await client.rollout(release.rolledBackBy));
  say("", `The rollback has ${rollback.status}, and nobody had to ask for it:`, "");
  await showPages(client, sites);
  return rollback.status === "succeeded";
}

export async function untilItStops(client: Stackyard, started: Rollout): Promise<Rollout> {
  let rollout = started;
  while (rollout.status === "running" || rollout.rollbackDue) {
    await sleep(pollMs);
    rollout = await client.rollout(rollout.id);
  }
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
