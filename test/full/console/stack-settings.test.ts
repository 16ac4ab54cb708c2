import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { field, hasFocus, issueOf, loseNextAnswer, press } from "../../support/console-forms.js";
import { consoleOnDesk, expectNoFlaws, shows } from "../../support/console.js";

const site = consoleOnDesk();

async function openSettings(patch: object = {}) {
  const { id } = await site.desk.deployedStack();
  await site.client.configure(id, { labels: { id: null }, ...patch });
  return { id, page: await site.open(`/stacks/${id}/settings`) };
}

async function addLabel(page: Page, name: string, value: string) {
  await press(page, "Add label");
  await page.keyboard.type(name);
  await page.keyboard.press("Tab");
  await page.keyboard.type(value);
}

async function save(page: Page) {
  await press(page, "Save");
  await shows(page, "Saved.");
}

test("each setting is saved, and can be taken back", async () => {
  const upstream = await site.desk.deployedStack();
  const { id, page } = await openSettings();
  await press(page, "Save");
  await shows(page, "These are its settings already.");

  await addLabel(page, "tier", "paid");
  await press(page, "Add dependency");
  await page.keyboard.type(upstream.id);
  await page.getByLabel("When outputs that it reads").selectOption("Deploy it again");
  await press(page, "Add project");
  await page.keyboard.type("billing");
  await field(page, "Wait for approval").selectOption("Before deleting or replacing anything");
  await page.getByLabel("Pinned").check();
  await field(page, "Check for drift at").fill("0 3 * * *");
  await page.getByLabel("Repair the drift").check();
  await page.getByLabel("Run the stack's checks too").check();
  await field(page, "Opens at").fill("0 2 * * SAT");
  await field(page, "Minutes that it stays open").fill("90");
  await page.getByLabel("Destroy it this many days").fill("3");
  await page.reload();
  await save(page);
  await expectNoFlaws(page, "settings");
  expect(await site.client.stack(id)).toMatchObject({
    labels: { tier: "paid" },
    dependsOn: [upstream.id],
    expiresAt: expect.any(String),
    settings: {
      ...{ onStale: "up", readableBy: { projects: ["billing"] }, requireApproval: "destructive", pinned: true },
      drift: { cron: "0 3 * * *", repair: true, checks: true },
      window: { cron: "0 2 * * SAT", minutes: 90, timezone: "UTC" },
    },
  });

  for (const name of ["tier", "dependency 1", "project 1"]) await press(page, `Remove ${name}`);
  for (const label of ["Check for drift at", "Opens at", "Minutes that it stays open", "Time zone"])
    await field(page, label).fill("");
  await page.getByLabel("Never expire").check();
  await save(page);
  const { labels, dependsOn, expiresAt, settings } = await site.client.stack(id);
  expect([labels, dependsOn, expiresAt]).toEqual([{}, [], null]);
  expect(settings).toMatchObject({ drift: null, window: null, readableBy: null, pinned: true });
});

test("what cannot be saved is refused beside its field, and is never called saved", async () => {
  const { id, page } = await openSettings();
  const before = await site.client.stack(id);
  await page.getByLabel("Repair the drift").check();
  await press(page, "Save");
  expect(await issueOf(field(page, "Check for drift at"))).toMatch(/^Give a schedule/);
  await page.getByLabel("Repair the drift").uncheck();

  await addLabel(page, "team", "Site Reliability");
  await field(page, "Minutes that it stays open").fill("90");
  await press(page, "Save");
  expect(await issueOf(field(page, "Value of label 1"))).toMatch(/with no spaces\.$/);
  expect(await issueOf(field(page, "Opens at"))).toBe("This is required.");
  await hasFocus(field(page, "Value of label 1"));
  expect(await page.getByText("Saved.", { exact: true }).count()).toBe(0);
  expect(await site.client.stack(id)).toEqual(before);
  await expectNoFlaws(page, "settings errors");
});

test("a colleague's newer change is kept, and one to the same setting is shown before it is replaced", async () => {
  const { id, page } = await openSettings({ labels: { tier: "free" } });
  await field(page, "People who must approve").fill("2");
  await addLabel(page, "mine", "1");
  await site.client.configure(id, { approvers: 3, pinned: true, labels: { theirs: "1", tier: "paid" } });
  await page.getByRole("checkbox", { name: "Pinned", checked: true }).waitFor();
  await press(page, "Save");
  expect(await issueOf(field(page, "People who must approve"))).toMatch(/^Somebody has meanwhile set this to “3”/);
  expect((await site.client.stack(id)).settings.approvers).toBe(3);

  await save(page);
  expect(await site.client.stack(id)).toMatchObject({
    settings: { approvers: 2, pinned: true },
    labels: { mine: "1", theirs: "1", tier: "paid" },
  });
});

test("a save is sent again after a lost answer, and after a session has ended", async () => {
  const { id, page } = await openSettings();
  await addLabel(page, "note", "typed");
  await loseNextAnswer(page, "PATCH");
  await press(page, "Save");
  await shows(page, "Stackyard did not answer");
  await page.reload();
  await press(page, "Save");
  await shows(page, "These are its settings already.");

  await addLabel(page, "more", "typed");
  await page.context().clearCookies();
  await shows(page, "Your session has ended");
  await page.getByRole("dialog").locator("[type=password]").fill("admin");
  await page.keyboard.press("Enter");
  await save(page);
  expect((await site.client.stack(id)).labels).toEqual({ note: "typed", more: "typed" });
});

test("secrets that are shown follow a deployment, and can be hidden again", async () => {
  const { id } = await site.desk.deployedStack({ secrets: { password: "first-secret" } });
  const page = await site.open(`/stacks/${id}/inputs`);
  await press(page, "Show secrets");
  await shows(page, "first-secret");
  await expectNoFlaws(page, "inputs");

  await site.desk.carryOut(
    (await site.client.deploy(id, { operation: "up", secrets: { password: "second-secret" } })).id,
  );
  await shows(page, "second-secret");
  expect(await page.content()).not.toContain("first-secret");
  await press(page, "Hide secrets");
  await shows(page, "[secret]");
  expect(await page.content()).not.toContain("second-secret");
});
