import { afterEach, expect, test } from "vitest";
import { button, confirm, consoleOnDesk, expectNoFlaws, MARKUP, shows } from "../../support/console.js";
import { loseNextAnswer } from "../../support/console-forms.js";
import { deployTeam, rolloutOn, runRollout } from "../../support/fleet-console.js";

const site = consoleOnDesk();
afterEach(async () => {
  for (const { id } of (await site.client.freezes()).items) await site.client.liftFreeze(id);
});

test("a freeze is made in the browser's time zone, once, and is lifted", async () => {
  const { stacks } = await deployTeam(site.desk, "nightly", 2);
  const window = { cron: "0 2 * * SAT", minutes: 240, timezone: "Europe/Berlin" };
  for (const stack of stacks) await site.client.configure(stack, { window });
  const page = await site.open("/windows", undefined, { timezoneId: "Asia/Tokyo" });
  await page.getByRole("row", { name: `4 hours 0 2 * * SAT Europe/Berlin ${stacks[0]}` }).waitFor();

  await button(page, "New freeze").click();
  await page.getByLabel("Why").fill(MARKUP);
  await page.getByLabel("Until").fill("2001-01-04T09:00");
  await confirm(page, "Freeze").click();
  await page.locator("[data-field=until]").getByText("A freeze must end in the future").waitFor();
  await expectNoFlaws(page, "new freeze");
  await page.getByLabel("Until").fill("2099-01-04T09:00");
  await loseNextAnswer(page, "POST");
  await confirm(page, "Freeze").click();
  await shows(page, "Stackyard did not answer");
  await confirm(page, "Freeze").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await shows(page, "On now");
  expect((await site.client.freezes()).items).toMatchObject([{ reason: MARKUP, until: "2099-01-04T00:00:00.000Z" }]);
  await expectNoFlaws(page);

  await page.getByRole("button", { name: /^Lift/ }).click();
  await confirm(page, "Lift").click();
  await shows(page, "No freeze is on");
  expect((await site.client.freezes()).items).toEqual([]);
});

test("a freeze shows where people deploy, holds a rollout, and is passed with a reason", async () => {
  const { stacks, selector } = await deployTeam(site.desk, "frozen", 1);
  await site.client.freeze({ reason: "End of year", until: "2099-01-04T00:00:00Z" });
  const page = await site.open(`/stacks/${stacks[0]}/deploy`);
  await shows(page, "admin: End of year");

  await page.goto(`/rollouts/new?selector=${selector}`);
  await shows(page, "Changes are frozen until");
  await button(page, "Review and start").click();
  await shows(page, "It will not start yet");
  await confirm(page, "Start the rollout").click();
  const id = await rolloutOn(page);
  expect((await runRollout(site.desk, id)).counts.pending).toBe(1);

  await button(page, "Let it pass").click();
  await page.getByLabel("Why").fill("A security fix");
  await confirm(page, "Let it pass").click();
  await shows(page, "admin: A security fix");
  expect((await runRollout(site.desk, id)).status).toBe("succeeded");
});
