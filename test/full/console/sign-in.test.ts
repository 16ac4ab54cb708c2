// People sign in at a real OpenID provider. The console is served over HTTPS by a proxy, as it is in production.
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { reviewDeployment } from "../../../service/deployments/approvals.js";
import { browsing, button, confirm, expectNoFlaws, MARKUP, phone, shows } from "../../support/console.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { startHttpsProxy } from "../../support/https-proxy.js";
import { auditOf } from "../../support/identity.js";
import { CLIENT, startProvider } from "../../support/openid.js";

const groupsOf = { lead: "leads", limited: "free-tier", typist: "leads", leaver: "leads", outsider: `$& ">${MARKUP}` };
const accounts = Object.fromEntries(
  Object.entries(groupsOf).map(([name, group]) => [name, { email: `${name}@example.test`, groups: [group] }]),
);
const rules = [
  { group: "leads", role: "maintainer" },
  { group: "free-tier", role: "deployer", selector: "tier=free", profiles: ["tenants"] },
];

let desk: Desk;
const site = browsing(async () => {
  const proxy = await startHttpsProxy(() => desk.app.addresses()[0].port);
  const provider = await startProvider(proxy.url, accounts);
  const client = { clientId: CLIENT.id, clientSecret: { env: "SECRET" }, scopes: ["email", "groups"] };
  const signIn = { issuer: provider.issuer, ...client, rules };
  desk = await openDesk({}, { publicUrl: proxy.url, trustProxy: ["127.0.0.1"], signIn }, { SECRET: CLIENT.secret });
  await desk.app.listen({ host: "127.0.0.1", port: 0 });
  return { url: proxy.url, token: "admin", stop: () => (proxy.close(), provider.close(), desk.close()) };
});

const open = (path: string, token?: string | null, options = {}) =>
  site.open(path, token, { ignoreHTTPSErrors: true, ...options });

async function logIn(page: Page, login: string) {
  await page.getByLabel("Login").fill(login);
  await button(page, "Go on").click();
}

async function openAs(login: string, path: string, options = {}) {
  const page = await open(path, null, options);
  await page.getByRole("link", { name: "Sign in" }).click();
  await logIn(page, login);
  await page.locator(".shell").waitFor();
  return page;
}

test("a person signs in on a phone, gets to the page that they asked for, acts there, and signs out", async () => {
  const refusals = await auditOf(desk, "outcome=refused");
  const { id } = await desk.deployedStack();
  const page = await openAs("lead", `/stacks/${id}`, phone);
  await button(page, "Pause").tap();
  await button(page, "Resume").waitFor();
  expect(await auditOf(desk, `action=stack.pause&target=${id}`)).toMatchObject([
    { actor: { name: "lead@example.test" }, address: "203.0.113.7" },
  ]);
  const cookie = (await page.context().cookies()).find(({ name }) => name === "stackyard_session");
  expect(cookie).toMatchObject({ secure: true, httpOnly: true, sameSite: "Lax" });
  expect(await auditOf(desk, "outcome=refused")).toEqual(refusals);

  await button(page, "Menu").tap();
  await button(page, "Sign out").tap();
  await page.getByRole("link", { name: "Sign in" }).waitFor();
  await expectNoFlaws(page, "sign in");
  await page.goBack();
  await page.getByRole("link", { name: "Sign in" }).waitFor();
  expect(await page.content()).not.toContain(id);
  expect((await desk.send(cookie.value, "GET /v1/me")).status).toBe(401);
});

test("an approval is on record under the name of the person who gave it", async () => {
  const { path } = await desk.deployedStack();
  const { id } = await desk.ask("admin", `POST ${path}/deployments`, { operation: "up", requireApproval: true });
  await desk.preview(id, []);
  await reviewDeployment(desk.service, id, false);
  const page = await openAs("lead", `/deployments/${id}`);
  await button(page, "Approve").click();
  await page.getByLabel("Comment").fill("Agreed");
  await confirm(page, "Approve").click();
  await shows(page, "lead@example.test: Agreed");
  const { approval } = await desk.ask("admin", `GET /v1/deployments/${id}`);
  expect(approval.approvedBy).toMatchObject([{ name: "lead@example.test", comment: "Agreed" }]);
});

test("a refused sign-in is a page that says why, and leads to another account", async () => {
  const page = await open("/", null);
  await page.getByRole("link", { name: "Sign in" }).click();
  await logIn(page, "outsider");
  await shows(page, "No rule gives outsider@example.test a role.");
  await shows(page, groupsOf.outsider);
  await expectNoFlaws(page, "refused sign-in");
  await page.getByRole("link", { name: "Try again, or use another account" }).click();
  await logIn(page, "lead");
  await page.getByRole("link", { name: "lead@example.test" }).waitFor();
});

test("a limited person sees their role and its limits, and so does an administrator", async () => {
  const access = "Deployer on stacks labelled tier=free, with the profile tenants";
  const page = await openAs("limited", "/workers");
  await button(page, "Pause all queues").focus();
  expect(await page.getByRole("tooltip").innerText()).toBe("You are limited to some stacks.");
  await page.getByRole("link", { name: "limited@example.test" }).click();
  await page.getByRole("heading", { name: access }).waitFor();
  await expectNoFlaws(page);

  const admin = await open("/tokens?kind=session");
  await admin
    .getByRole("row", { name: /^limited@/ })
    .getByText(access)
    .waitFor();
  await expectNoFlaws(admin, "sessions");
});

test("a form waits while its person signs in again in another tab", async () => {
  const page = await openAs("typist", "/tokens");
  await button(page, "New token").click();
  await page.getByLabel(/^Name/).fill("typed");
  const { items } = await desk.ask("admin", "GET /v1/tokens?kind=session");
  await desk.ask("admin", `DELETE /v1/tokens/${items.find(({ name }) => name === "typist@example.test").id}`);
  await confirm(page, "Make the token").click();
  await shows(page, "What you have typed waits here.");

  const [tab] = await Promise.all([page.waitForEvent("popup"), page.getByRole("link", { name: /new tab/ }).click()]);
  await shows(tab, "Close this tab. Your page is waiting in the other one.");
  await tab.close();
  // In a headless browser every tab has the focus all the time.
  await page.evaluate("dispatchEvent(new Event('focus'))");
  await confirm(page, "Make the token").click();
  await shows(page, "Copy the token typed now");
});

test("a person is removed, and their schedule is taken over", async () => {
  const leaver = await openAs("leaver", "/tokens");
  const { value: session } = (await leaver.context().cookies()).find(({ name }) => name === "stackyard_session");
  const { id, path } = await desk.deployedStack();
  await desk.ask(session, `PATCH ${path}`, { ttlSeconds: 86_400 });

  const page = await open("/tokens?kind=people");
  await button(page, "Remove leaver@example.test").click();
  await page.getByRole("row", { name: `Destroying ${id} when it expires Stops` }).waitFor();
  await page.getByLabel("Keep its schedules").check();
  await shows(page, "Goes on");
  await expectNoFlaws(page, "remove a person");
  await confirm(page, "Remove").click();
  await button(page, "Remove leaver@example.test").waitFor({ state: "detached" });
  expect((await desk.send(session, "GET /v1/me")).status).toBe(401);
  expect((await auditOf(desk, "action=work.handover"))[0].details).toEqual({ to: "admin", count: 1 });
  expect((await auditOf(desk, "action=person.remove"))[0].targetName).toBe("leaver@example.test");
});
