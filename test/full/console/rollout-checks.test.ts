// The charts of a rollout's checks. Prometheus is real, and answers each stack with the number in its outputs.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { openCheckDesk, type CheckDesk } from "../../support/check-desk.js";
import { browsing, expectNoFlaws, hasStatus, shows } from "../../support/console.js";
import { freePort, startServer } from "../../support/process.js";
import { tool } from "../../support/tools.js";
import { tempDir } from "../../support/yard.js";

const answers = { name: "answers", http: "${outputs.url}/healthz", timeoutSeconds: 120 };
const errors = {
  name: "errors",
  prometheus: "main",
  query: "vector(${outputs.errors})",
  max: 0.1,
  timeoutSeconds: 120,
};

let at: CheckDesk;
const site = browsing(async () => {
  const dir = tempDir();
  writeFileSync(join(dir, "prometheus.yml"), "{}");
  const url = `http://127.0.0.1:${await freePort()}`;
  const prometheus = startServer(await tool("prometheus"), [`--web.listen-address=${new URL(url).host}`], { cwd: dir });
  at = await openCheckDesk({ web: [answers, errors] }, { settings: { prometheus: { main: { url } } } });
  await prometheus.ready(async () => (await fetch(`${url}/-/ready`)).ok);
  const stop = () => Promise.all([prometheus.stop(), at.close()]).then(() => rmSync(dir, { recursive: true }));
  return { url: await at.desk.app.listen({ host: "127.0.0.1", port: 0 }), token: "admin", stop };
});

/** Rolls a change out to one stack after another, each with its rate of errors, and opens the page once it has stopped. */
async function openRollout(team: string, rates: (number | undefined)[]) {
  for (const index of rates.keys())
    await at.up(`${team}-${index}`, { program: "web", labels: { team }, checks: false });
  const { id } = await at.ask("POST /v1/rollouts", { selector: `team=${team}`, set: { title: "new" }, maxParallel: 1 });
  for (const rate of rates) {
    await advanceRollout(at.service, id);
    const [member] = (await at.ask(`GET /v1/rollouts/${id}/stacks?status=running`)).items;
    if (member) await at.carryOut(member.deploymentId, rate === undefined ? {} : { errors: rate });
  }
  await advanceRollout(at.service, id);
  return site.open(`/rollouts/${id}`);
}

test("a failed check is said to have halted the rollout, and is drawn above its limit, with its query", async () => {
  const page = await openRollout("noisy", [0.02, 0.06, 0.4, 0]);
  await hasStatus(page, "Halted");
  await shows(page, "A check failed in wave 1.");
  const card = page.getByRole("region", { name: "Check: errors" });
  const chart = card.getByRole("img", {
    name: "3 measurements of errors: 2 passed, 1 failed. It must be at most 0.1.",
  });
  const topOf = async (selector: string) => (await chart.locator(selector).first().boundingBox()).y;
  const tops = [await topOf(".mark-failed"), await topOf(".limit"), await topOf(".mark-passed")];
  expect(tops).toEqual(tops.toSorted((one, other) => one - other));
  await card.getByText("vector(0.4)", { exact: true }).waitFor();

  await card.getByText("List the measurements").click();
  await card.getByRole("row", { name: "shop/noisy-1 Passed 0.06" }).waitFor();
  await expectNoFlaws(page, "rollout checks");
});

test("an inconclusive check is said to have paused the rollout, and is drawn apart from the values", async () => {
  const page = await openRollout("silent", [0.02, undefined, 0]);
  await hasStatus(page, "Paused");
  await shows(page, "A check of wave 1 is inconclusive.");
  const card = page.getByRole("region", { name: "Check: errors" });
  await card.getByText("Inconclusive on 1 stack").waitFor();
  await card.getByRole("img", { name: "1 passed, 1 inconclusive" }).getByText("No value", { exact: true }).waitFor();
  await expectNoFlaws(page, "rollout inconclusive");

  const waiting = (await site.open("/")).getByRole("listitem").filter({ hasText: "Paused" });
  await waiting.getByText("A check of wave 1 is inconclusive.").waitFor();
});
