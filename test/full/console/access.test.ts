// Tokens, the end of a session, and the audit log.
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { loseNextAnswer } from "../../support/console-forms.js";
import { button, confirm, consoleOnDesk, expectNoFlaws, MARKUP, shows } from "../../support/console.js";
import { makeToken } from "../../support/identity.js";
import { until } from "../../support/until.js";

const site = consoleOnDesk();

async function endSessionOf(page: Page) {
  await page.request.delete("/v1/sessions/current", { headers: { origin: site.url } });
  await shows(page, "Your session has ended");
}

async function signIn(page: Page, token: string) {
  await page.getByLabel(/^Token/).fill(token);
  await page.keyboard.press("Enter");
}

test("a wrong token is refused in plain words, and a right one is not kept by the browser", async () => {
  const { token } = await makeToken(site.desk, ["read"], { name: "pasted" });
  const page = await site.open("/", null);
  await signIn(page, "wrong");
  await shows(page, "your token is not valid");
  await expectNoFlaws(page, "wrong token");
  await signIn(page, token);
  await page.getByRole("link", { name: "pasted" }).waitFor();
  expect(JSON.stringify(await page.context().storageState())).not.toContain(token);
});

test("a token that the console makes is told what it may not do, until it is revoked", async () => {
  const free = await site.desk.deployedStack({ labels: { tier: "free" } });
  const paid = await site.desk.deployedStack();
  const admin = await site.open("/tokens", undefined, { permissions: ["clipboard-read", "clipboard-write"] });
  await button(admin, "New token").click();
  await admin.getByLabel(/^Name/).fill("viewer");
  await admin.getByLabel("Only on stacks labelled").fill("tier=free");
  await expectNoFlaws(admin, "new token");
  await confirm(admin, "Make the token").dblclick();
  await button(admin, "Copy").click();
  await button(admin, "Copied").waitFor();
  const token = await admin.evaluate<string>("navigator.clipboard.readText()");
  await shows(admin, "Viewer on stacks labelled tier=free");
  expect((await site.client.tokens()).items.filter(({ name }) => name === "viewer")).toHaveLength(1);

  const page = await site.open(`/stacks/${free.id}`, token);
  expect(await button(page, "Pause").isDisabled()).toBe(true);
  await button(page, "Pause").focus();
  expect(await page.getByRole("tooltip").innerText()).toBe("You do not have the right to deploy.");
  await page.keyboard.press("Enter");
  expect((await site.client.stack(free.id)).paused).toBe(false);
  await page.goto(`/stacks/${paid.id}`);
  await shows(page, /You may not see this|There is no such stack/);
  await page.goto("/audit");
  await shows(page, "You may not see this");
  await page.getByRole("link", { name: "Stacks", exact: true }).click();

  await button(admin, "Revoke viewer").click();
  await confirm(admin, "Revoke").click();
  await button(admin, "Revoke viewer").waitFor({ state: "detached" });
  await shows(page, "Your session has ended");
});

test("a token whose answer was lost is not made twice", async () => {
  const page = await site.open("/tokens");
  await button(page, "New token").click();
  await page.getByLabel(/^Name/).fill("lost");
  await loseNextAnswer(page, "POST");
  await confirm(page, "Make the token").click();
  await shows(page, "Stackyard did not answer");
  await confirm(page, "Make the token").click();
  await shows(page, "Your earlier attempt did go through");
  expect((await site.client.tokens()).items.filter(({ name }) => name === "lost")).toHaveLength(1);
});

test("a token for signups asks for its programs", async () => {
  const page = await site.open("/tokens");
  await button(page, "New token").click();
  await page.getByLabel(/^Name/).fill("signups");
  await page.getByLabel("See stacks and logs").uncheck();
  await confirm(page, "Make the token").click();
  await shows(page, "Choose at least one right.");
  await page.getByLabel("Sign up tenants").check();
  await page.getByLabel("Programs for signups").fill("site");
  await page.getByLabel("Labels of each new stack").fill("tier=free");
  await confirm(page, "Make the token").click();
  const token = await page.locator("code.selectable").innerText();
  expect((await site.desk.ask(token, "GET /v1/me")).grants).toEqual([
    { scopes: ["signup"], programs: ["site"], newStacks: { labels: { tier: "free" } } },
  ]);
});

test("revoking a token names the tokens that it made, and they are then listed as revoked", async () => {
  const parent = await makeToken(site.desk, ["read"], { name: "parent" });
  await makeToken(site.desk, ["read"], { name: "child" }, parent.token);
  const page = await site.open("/tokens");
  await button(page, "Revoke parent").click();
  await shows(page, "So do the tokens that were made with it: child.");
  await confirm(page, "Revoke").click();
  await button(page, "Revoke child").waitFor({ state: "detached" });
  await page.getByLabel("Current ones").selectOption("Also ended ones");
  await page.getByRole("row", { name: /^child Revoked/ }).waitFor();
  await expectNoFlaws(page);
});

test("a session that ends hides a new token, and loses nothing that was typed", async () => {
  const page = await site.open("/tokens");
  await button(page, "New token").click();
  await page.getByLabel(/^Name/).fill("first");
  await confirm(page, "Make the token").click();
  const token = await page.locator("code.selectable").innerText();
  await button(page, "New token").click();
  await page.getByLabel(/^Name/).fill("second");
  await endSessionOf(page);
  expect(await page.content()).not.toContain(token);
  await page.keyboard.press("Escape");
  await signIn(page, "admin");
  await confirm(page, "Make the token").click();
  await shows(page, "Copy the token second now");
});

test("a session's end hides a secret, and the next caller gets nothing of the last", async () => {
  const { id } = await site.desk.deployedStack({ config: { title: "plain-text" }, secrets: { key: "shown-once" } });
  const { token } = await makeToken(site.desk, ["read"], { name: "next", projects: ["other"] });
  const page = await site.open(`/stacks/${id}/inputs`);
  await button(page, "Show secrets").click();
  await shows(page, "shown-once");
  await shows(page, "plain-text");
  await endSessionOf(page);
  expect(await page.content()).not.toContain("shown-once");
  await signIn(page, token);
  await shows(page, "You may not see this");
  expect(await page.content()).not.toContain("plain-text");
  await page.keyboard.press("Control+k");
  await shows(page, "Nothing matches.");
});

test("the audit log names its targets, is filtered by those names, and gives an entry's details", async () => {
  const { id, token } = await makeToken(site.desk, ["read"], { name: "audited" });
  await site.desk.send(token, "POST /v1/queue/pause");
  await site.client.revokeToken(id);
  const page = await site.open("/audit");
  await page.getByRole("columnheader", { name: "Target" }).waitFor();
  await expectNoFlaws(page);

  await page.getByLabel("Target (exact name or ID)").fill("audit");
  await page.keyboard.press("Enter");
  await shows(page, "A name must be given whole");
  await page.getByLabel("Target (exact name or ID)").fill("audited");
  await page.keyboard.press("Enter");
  await page.getByRole("row", { name: /Make a token audited/ }).waitFor();
  await page.getByLabel("Any action").selectOption("Revoke a token or session");
  await page.getByRole("row", { name: /Make a token/ }).waitFor({ state: "detached" });
  await page.getByRole("row", { name: /Revoke a token or session audited/ }).waitFor();

  await page.goto("/audit?actor=audited&outcome=refused");
  await page
    .getByRole("row", { name: /Pause all queues Refused/ })
    .getByRole("button")
    .click();
  await shows(page, "does not have the right to deploy");
  await expectNoFlaws(page, "audit entry");
});

test("the content security policy keeps markup from running, should any get into a page", async () => {
  const page = await site.open("/");
  const insert = page.evaluate(`document.body.innerHTML = ${JSON.stringify(MARKUP)}`);
  await expect(insert).rejects.toThrow("TrustedHTML");
  const [{ complaints }] = site.visits;
  await until(() => complaints.length > 0);
  complaints.length = 0;
});
