// A rollout from its form to its rollback, with Temporal and Pulumi.
import { rmSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { field, isMasked, issueOf, storedText } from "../../support/console-forms.js";
import { button, confirm, consoleOnYard, hasStatus, MARKUP, shows } from "../../support/console.js";
import { appModule, Repository } from "../../support/git.js";
import { tempDir } from "../../support/yard.js";

const repository = new Repository(tempDir());
afterAll(() => rmSync(repository.dir, { recursive: true }));
const site = consoleOnYard(() => {
  for (const tag of ["v1", "v2"]) {
    const code = appModule(tag, { inputs: "key: secret(z.string()).optional()" });
    repository.commit(
      { "app.ts": code.replace("defineProgram, z", "defineProgram, secret, z") },
      `Release ${tag} ${MARKUP}`,
    );
    repository.git("tag", tag);
  }
  return { settings: { sources: [{ name: "apps", git: repository.dir }] } };
});

test("selected stacks get a dry run, a canary, an approved wave and a rollback", async () => {
  const { yard } = site;
  const stacks = ["shop/alder", "shop/birch"];
  const request = { operation: "up", program: "app", version: "v1", inputs: { cloud: yard.cloud.dir }, refresh: false };
  await Promise.all(stacks.map((stack) => yard.deploy(stack, request)));
  const values = () => stacks.map((stack) => yard.cloud.things(stack)[0].value);

  const page = await site.open("/stacks");
  for (const stack of stacks) await page.getByLabel(`Select ${stack}`).check();
  await button(page, "Start a rollout").click();
  await field(page, "Version").fill("v2");
  await page.getByLabel("Wait for approval before").check();
  await page.getByText("Change inputs or secrets").click();
  await field(page, "Key").fill("hush-hush");
  await field(page, "Seats").fill("many");
  await button(page, "Dry run").click();
  expect(await issueOf(field(page, "Seats"))).toMatch(/number/);
  await field(page, "Seats").fill("5");
  await button(page, "Dry run").click();
  await shows(page, "All 2 alike");
  await shows(page, /^Succeeded$/);
  expect(await isMasked(field(page, "Key"))).toBe(true);
  expect(await storedText(page)).not.toContain("hush-hush");

  // The form loses its secret, but the dry run has it.
  await page.reload();
  await shows(page, "All 2 alike");
  await button(page, "Review and start").click();
  await page.getByRole("dialog", { name: "Deploy v2 to 2 stacks?" }).getByText("key: [secret]").waitFor();
  await confirm(page, "Start the rollout").click();
  await button(page, "Approve wave 2").click();
  expect(values()).toEqual(["v2/5", "v1/1"]);
  await confirm(page, "Approve wave 2").click();
  await hasStatus(page, "Succeeded");
  await page.locator(".cells .is-succeeded").nth(1).waitFor();
  await shows(page, `Release v2 ${MARKUP}`);
  expect(values()).toEqual(["v2/5", "v2/5"]);

  await button(page, "Roll back").click();
  await confirm(page, "Roll back").click();
  await page.getByRole("heading", { level: 1, name: "Roll back 2 stacks" }).waitFor();
  await hasStatus(page, "Succeeded");
  expect(values()).toEqual(["v1/1", "v1/1"]);
});
