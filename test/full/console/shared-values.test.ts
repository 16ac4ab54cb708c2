import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, confirm, consoleOnDesk, expectNoFlaws, shows } from "../../support/console.js";
import { deployTeam, rolloutOn, runRollout } from "../../support/fleet-console.js";

const site = consoleOnDesk();

const valuesOf = async (name: string) => (await site.client.sharedSet(name, { showSecrets: true })).values;

async function addValue(page: Page, field: string, name: string, value: string) {
  const group = page.locator(`fieldset[data-field="${field}"]`);
  await group.getByRole("button", { name: /^Add/ }).click();
  await group.locator("input, textarea").nth(-2).fill(name);
  await group.locator("input, textarea").last().fill(value);
}

async function rollOut(page: Page, stacks: string) {
  await button(page, `Roll out to ${stacks}`).click();
  await button(page, "Review and start").click();
  expect(await page.getByRole("dialog").innerText()).not.toContain("Keeps its code and values");
  await confirm(page, "Start the rollout").click();
  await runRollout(site.desk, await rolloutOn(page));
}

test("shared values are made, and rolled out to their stacks", async () => {
  const { stacks, selector } = await deployTeam(site.desk, "mail", 2);
  await site.client.share("taken", { selector: "team=nobody" });
  const page = await site.open("/shared-values");
  await button(page, "New shared values").click();
  await page.getByLabel("Name", { exact: true }).fill("taken");
  await page.getByLabel("Labels", { exact: true }).fill(selector);
  await addValue(page, "set", "title", "Hello");
  await addValue(page, "secrets", "password", "hush-hush");
  await button(page, "Save").click();
  await shows(page, "Other shared values have this name already.");
  await expectNoFlaws(page, "new shared values");
  await page.getByLabel("Name", { exact: true }).fill("smtp");
  await button(page, "Save").click();

  await shows(page, "2 stacks are not up to date");
  expect(await page.evaluate("document.body.innerHTML + JSON.stringify(sessionStorage)")).not.toContain("hush-hush");
  await button(page, "Show the values").click();
  await shows(page, "hush-hush");
  await expectNoFlaws(page, "shared set");
  await rollOut(page, "2 stacks");
  for (const stack of stacks) expect((await site.client.stack(stack)).effective.inputs).toEqual({ title: "Hello" });
});

test("a change sends only what was changed, and keeps the values that nobody has seen", async () => {
  const config = { "aws:defaultTags": { team: "a", cost: "b" } };
  const secrets = { kept: "hush-kept", dropped: "hush-dropped" };
  await site.client.share("region", { selector: "team=nobody", inputs: { title: "Old" }, secrets, config });
  const page = await site.open("/shared-values/region");
  await button(page, "Change").click();
  await page.getByRole("button", { name: /^Remove.*dropped/ }).click();
  await expectNoFlaws(page, "change shared values");
  await button(page, "Save").click();
  await button(page, "Change").click();
  expect(await valuesOf("region")).toEqual({ inputs: { title: "Old" }, secrets: { kept: "hush-kept" }, config });

  await button(page, "Show the values").click();
  await page.locator('[name="config.aws:defaultTags.team"]').fill("c");
  await button(page, "Save").click();
  await button(page, "Change").waitFor();
  expect((await valuesOf("region")).config).toEqual({ "aws:defaultTags": { team: "c", cost: "b" } });
  expect(await page.evaluate("JSON.stringify(sessionStorage)")).not.toContain("Old");
});

test("a removal names the stacks that lose the values, and offers their rollout", async () => {
  await site.client.share("old", { selector: "team=old", inputs: { title: "Old" } });
  const { stacks } = await deployTeam(site.desk, "old", 1);
  const page = await site.open("/shared-values/old");
  await button(page, "Remove").click();
  await page.getByRole("dialog").getByRole("link", { name: stacks[0] }).waitFor();
  await confirm(page, "Remove").click();
  await shows(page, "You removed old");
  await expect(site.client.sharedSet("old")).rejects.toMatchObject({ code: "not_found" });
  await expectNoFlaws(page);
  await rollOut(page, "1 stack");
  expect((await site.client.stack(stacks[0])).shared).toEqual([]);
});
