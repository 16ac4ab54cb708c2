// What a rollout's page says, and each of its actions.
import { expect, test } from "vitest";
import { button, confirm, consoleOnDesk, expectNoFlaws, hasStatus, MARKUP, shows } from "../../support/console.js";
import { deployStack, deployTeam, rolloutOn, runRollout } from "../../support/fleet-console.js";

const site = consoleOnDesk();

/** Starts a rollout that gives three new stacks a title, with a canary first, and opens its page when it has stopped. */
async function openRollout(team: string, request: object = {}, failing: number[] = []) {
  const { stacks, selector } = await deployTeam(site.desk, team, 3, { inputs: { title: "old" } });
  const { id } = await site.client.startRollout({ selector, set: { title: "new" }, waves: [1, "100%"], ...request });
  await runRollout(
    site.desk,
    id,
    failing.map((index) => stacks[index]),
  );
  const titles = () => Promise.all(stacks.map(async (stack) => (await site.client.stack(stack)).inputs.title));
  return { id, stacks, titles, page: await site.open(`/rollouts/${id}`) };
}

test("a pause and a resume pass no approval, and the approval shows its stacks and values", async () => {
  const request = { approveWaves: true, secrets: { password: "hush-hush" }, message: MARKUP };
  const { id, page, titles } = await openRollout("approved", request);
  await page.getByRole("heading", { name: "Deploy 3 stacks" }).waitFor();
  await button(page, "Pause").click();
  await button(page, "Resume").click();
  await shows(page, "No stack will be deployed until wave 2 is approved.");
  await confirm(page, "Resume").click();
  await hasStatus(page, "Running");
  await runRollout(site.desk, id);
  expect(await titles()).toEqual(["new", "old", "old"]);

  await button(page, "Approve wave 2").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("shop/approved-2, shop/approved-3").waitFor();
  expect(await dialog.innerText()).toMatch(/2 stacks will be deployed[^]*title: new[^]*password: \[secret\]/);
  expect(await page.content()).not.toContain("hush-hush");
  await expectNoFlaws(page, "approve wave");
  await confirm(page, "Approve wave 2").click();
  await hasStatus(page, "Running");
  await runRollout(site.desk, id);
  expect(await titles()).toEqual(["new", "new", "new"]);
});

test("a halted rollout says why, and is retried", async () => {
  const { id, page } = await openRollout("retried", {}, [0]);
  await page.goto("/");
  await page.getByRole("listitem").filter({ hasText: "Halted" }).locator(`a[href="/rollouts/${id}"]`).click();
  await hasStatus(page, "Halted");
  await shows(page, "no capacity");
  await expectNoFlaws(page, "halted rollout");
  await button(page, "Retry").click();
  await shows(page, "1 failed stack will be deployed again, and then up to 2 more stacks.");
  await confirm(page, "Retry").click();
  await hasStatus(page, "Running");
  expect(await runRollout(site.desk, id)).toMatchObject({ status: "succeeded", counts: { succeeded: 3 } });
});

test("a rollout is cancelled", async () => {
  const { id, page } = await openRollout("cancelled", { approveWaves: true });
  await button(page, "Cancel").click();
  await shows(page, "2 stacks will be skipped.");
  await confirm(page, "Cancel the rollout").click();
  await hasStatus(page, "Cancelled");
  expect((await site.client.rollout(id)).counts).toMatchObject({ succeeded: 1, skipped: 2 });
});

test("a rollback shows its changes first, and its rollout then offers nothing", async () => {
  const { id, page, stacks, titles } = await openRollout("undone", { maxFailures: 1 }, [2]);
  await deployStack(site.desk, stacks[0], { set: { title: "own" } });
  await button(page, "Roll back").click();
  const dialog = page.getByRole("dialog", { name: "Roll back 2 stacks?" });
  await dialog.getByRole("region", { name: "1 stack cannot go back" }).getByText(stacks[0], { exact: true }).waitFor();
  expect(await dialog.locator("del, ins").allInnerTexts()).toEqual(["new", "old"]);
  await expectNoFlaws(page, "roll back rollout");
  await confirm(page, "Roll back").click();
  const rollback = await rolloutOn(page, id);
  await runRollout(site.desk, rollback);
  expect(await titles()).toEqual(["own", "old", "old"]);

  await page.getByRole("link", { name: "Deploy 3 stacks" }).click();
  await shows(page, "This rollout was rolled back");
  expect(await page.getByRole("link", { name: "See the rollback" }).getAttribute("href")).toContain(rollback);
  expect(await page.locator(".page-head").getByRole("button").count()).toBe(0);
  await page.goto("/rollouts");
  await shows(page, "has a rollback");
  await expectNoFlaws(page);
});

test("a dry run is retried as a dry run, and then started for real", async () => {
  const { id, page, titles } = await openRollout("tried", { dryRun: true }, [1]);
  await button(page, "Retry").click();
  await shows(page, "1 failed stack will be previewed again.");
  await confirm(page, "Retry").click();
  await hasStatus(page, "Running");
  await runRollout(site.desk, id);
  expect(await titles()).toEqual(["old", "old", "old"]);

  await button(page, "Start it for real").click();
  await confirm(page, "Start the rollout").click();
  expect(await runRollout(site.desk, await rolloutOn(page, id))).toMatchObject({ from: id, status: "succeeded" });
  expect(await titles()).toEqual(["new", "new", "new"]);
});
