// The form of a new rollout, its dry run and its confirmation.
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { changeOf } from "../../support/changes.js";
import { button, confirm, consoleOnDesk, expectNoFlaws, shows } from "../../support/console.js";
import { loseNextAnswer } from "../../support/console-forms.js";
import { give, held } from "../../support/endings.js";
import { deployStack, deployTeam, rolloutOn, runRollout } from "../../support/fleet-console.js";
import { driverOf } from "../../support/rollout-desk.js";

const site = consoleOnDesk();

const issueOf = (page: Page, field: string) => page.locator(`[data-field="${field}"] .issue`).innerText();
const stacksOf = async (id: string) => (await site.client.rolloutMap(id, { names: true })).stacks;

test("an empty form, labels that match nothing and a bad wave are errors beside their fields", async () => {
  const { selector } = await deployTeam(site.desk, "wrong", 1);
  const page = await site.open("/rollouts/new");
  await button(page, "Review and start").click();
  expect(await issueOf(page, "selector")).toContain("Say which stacks you mean");
  await page.getByLabel("Labels", { exact: true }).fill("team=nobody");
  await button(page, "Review and start").click();
  expect(await issueOf(page, "selector")).toBe("No deployed stack matches this.");
  await page.getByLabel("Labels", { exact: true }).fill(selector);
  await page.getByLabel("Waves", { exact: true }).fill("1, 150%");
  await button(page, "Review and start").click();
  expect(await issueOf(page, "waves")).toMatch(/percentage/);
  expect(await page.getByRole("dialog").count()).toBe(0);
  await page.getByText("Change inputs or secrets").click();
  await expectNoFlaws(page, "new rollout");
});

test("only the stacks that were shown are started, once, even if the answer is lost", async () => {
  const { stacks, selector } = await deployTeam(site.desk, "shown", 3);
  await site.client.configure(stacks[2], { labels: { canary: "true" } });
  for (const stack of stacks) await site.client.configure(stack, { labels: { tenant: stack } });
  const page = await site.open(`/rollouts/new?selector=${selector}`);
  await page.getByLabel("Waves", { exact: true }).fill("canary=true, 100%");
  await page.getByLabel("Keep together by label").fill("tenant");
  await page.getByLabel("After more, or a failed check").selectOption("rollback");
  await button(page, "Review and start").click();
  const dialog = page.getByRole("dialog", { name: "Deploy 3 stacks?" });
  await dialog.getByText("It rolls itself back if a stack fails.").waitFor();
  expect(await dialog.locator("tbody .name").allInnerTexts()).toEqual([stacks[2], stacks[0], stacks[1]]);
  await expectNoFlaws(page, "start rollout");

  await deployStack(site.desk, "shop/shown-late", { labels: { team: "shown" } });
  await loseNextAnswer(page, "POST");
  await confirm(page, "Start the rollout").click();
  await shows(page, "Stackyard did not answer");
  await confirm(page, "Start the rollout").click();
  const id = await rolloutOn(page);
  expect(await stacksOf(id)).toEqual([stacks[2], stacks[0], stacks[1]]);
  const own = (await site.client.rollouts()).items.filter(({ plan }) => plan.selector === selector);
  expect(own).toMatchObject([
    { id, plan: { by: "tenant", onFailure: "rollback", waves: [{ selector: "canary=true" }, "100%"] } },
  ]);
});

test("a reload keeps the form and its dry run, whose group lists all its stacks", async () => {
  const { stacks, selector } = await deployTeam(site.desk, "kept", 7);
  const page = await site.open("/rollouts/new");
  const labels = page.getByLabel("Labels", { exact: true });
  await labels.fill(selector);
  await button(page, "Dry run").click();
  const link = await page.getByRole("link", { name: "See each stack" }).getAttribute("href");
  const dryRun = link.split("/").at(-1);
  await runRollout(site.desk, dryRun, [], { planned: [] });

  await page.reload();
  await button(page, "Show all 7").click();
  expect(await page.locator(".change-group tbody a").allInnerTexts()).toEqual(stacks);
  expect(await labels.inputValue()).toBe(selector);
  await expectNoFlaws(page, "dry run");
  await labels.fill("team=other");
  await shows(page, "The form has changed since this dry run");
  await labels.fill(selector);
  await page.getByText("The form has changed since this dry run").waitFor({ state: "detached" });

  await button(page, "Review and start").click();
  await confirm(page, "Start the rollout").click();
  expect((await site.client.rollout(await rolloutOn(page))).from).toBe(dryRun);
  await page.goto("/rollouts/new");
  expect(await labels.inputValue()).toBe("");
});

test("an edit made while a dry run is being asked for outdates it, and the edited form is what starts", async () => {
  const first = await deployTeam(site.desk, "early", 1);
  const second = await deployTeam(site.desk, "edited", 2);
  const page = await site.open(`/rollouts/new?selector=${first.selector}`);
  await page.route("**/v1/rollouts", async (route) => {
    if (route.request().postDataJSON()?.dryRun) await page.getByLabel("Labels", { exact: true }).fill(second.selector);
    await route.fallback();
  });
  await button(page, "Dry run").click();
  const link = await page.getByRole("link", { name: "See each stack" }).getAttribute("href");
  const dryRun = link.split("/").at(-1);
  expect(await stacksOf(dryRun)).toEqual(first.stacks);
  await shows(page, "The form has changed since this dry run");
  await runRollout(site.desk, dryRun, [], { planned: [] });

  await button(page, "Review and start").click();
  await confirm(page, "Start the rollout").click();
  expect(await stacksOf(await rolloutOn(page))).toEqual(second.stacks);
});

test("a dry run says how many stacks are alike, and how many differ", async () => {
  const { selector } = await deployTeam(site.desk, "unlike", 3);
  const { id } = await site.client.startRollout({ selector, dryRun: true });
  const driver = driverOf(site.desk, id);
  await driver.advance();
  await driver.end((await driver.running())[0], null, { planned: [changeOf("create", "extra")] });
  await runRollout(site.desk, id, [], { planned: [] });
  await shows(await site.open(`/rollouts/${id}`), "2 alike, 1 differs");
});

test("a destroy lists every stack, says which will stay, and asks for their number", async () => {
  const { stacks, selector } = await deployTeam(site.desk, "gone", 12);
  await site.client.configure(stacks[0], { protected: true });
  await give(site.desk, stacks[6], [held("vault", { protect: true })]);
  await give(site.desk, stacks[7], [held("database", { retain: true }), held("cache")]);
  const page = await site.open(`/rollouts/new?selector=${selector}`);
  await page.getByLabel("Action").selectOption("destroy");
  await button(page, "Review and start").click();
  const dialog = page.getByRole("dialog", { name: "Destroy 12 stacks?" });
  await dialog.getByText("It is protected, so it will not be destroyed.").waitFor();
  await dialog.getByText("It has 1 protected resource, so it will not be destroyed.").waitFor();
  await dialog.getByText("2 resources").waitFor();
  await dialog.getByText("1 retained").click();
  await dialog.getByRole("row", { name: /^database ledger:index:Thing Retained/ }).waitFor();
  const listed = await dialog.locator("summary .name").allInnerTexts();
  await expectNoFlaws(page, "destroy rollout");
  await dialog.getByRole("button", { name: /^Next/ }).click();
  await dialog.getByText("shop/gone-9").waitFor();
  expect([...listed, ...(await dialog.locator("summary .name").allInnerTexts())].toSorted()).toEqual(stacks.toSorted());

  await page.getByLabel("Type the number of stacks").fill("11");
  await confirm(page, "Destroy 12 stacks").click();
  expect(await issueOf(page, "confirm")).toBe("Type 12 to go ahead.");
  await page.getByLabel("Type the number of stacks").fill("12");
  await confirm(page, "Destroy 12 stacks").click();
  expect(await stacksOf(await rolloutOn(page))).toEqual(stacks.toSorted());
});
