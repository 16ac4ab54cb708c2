// The console's main jobs, in Chromium, against the real service.
import { readFileSync, rmSync } from "node:fs";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { flawsOf, openBrowser, visit } from "../support/browser.js";
import { appModule, Repository } from "../support/git.js";
import { CLIENT, startProvider } from "../support/openid.js";
import { freePort } from "../support/process.js";
import { until } from "../support/until.js";
import { fixturePrograms, startYard, tempDir, type Yard } from "../support/yard.js";

const MARKUP = `<img src=x onerror="alert(1)"><script>alert(2)</script>`;
const longLog = [
  ...Array.from({ length: 600 }, (_, index) => `line ${index}`),
  `\u001b[31mscarlet\u001b[0m ${MARKUP}`,
].join("\n");
const phone = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true, colorScheme: "dark" } as const;

let yard: Yard;
let browser: Browser;
let repository: Repository;

async function startWithSignIn(): Promise<Yard> {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const provider = await startProvider(url, { lead: { email: "lead@example.test", groups: ["leads"] } });
  const signIn = {
    ...{ issuer: provider.issuer, clientId: CLIENT.id, clientSecret: { env: "SECRET" }, scopes: ["email", "groups"] },
    rules: [{ group: "leads", role: "maintainer" }],
  };
  const policies = [
    {
      name: "review",
      level: "approve",
      when: 'change.op == "replace"',
      message: "Look at it first.",
      selector: "tier=paid",
    },
  ];
  const settings = { publicUrl: url, signIn, policies, sources: [{ name: "apps", git: repository.dir }] };
  const started = await startYard({ port, programs: [fixturePrograms], settings, env: { SECRET: CLIENT.secret } });
  return { ...started, stop: () => started.stop().finally(() => provider.close()) };
}

/** Their seats. With `shop/acme` they are the fleet that tests share, and each test leaves them on v1. */
const tenants = { alder: 1, birch: 1, cedar: 9, other: 1 };

function signUp(name: string, seats: number, labels = {}) {
  const inputs = { cloud: yard.cloud.dir, seats };
  return yard.deploy(`shop/${name}`, {
    operation: "up",
    program: "app",
    version: "v1",
    labels,
    inputs,
    refresh: false,
  });
}

beforeAll(async () => {
  repository = new Repository(tempDir());
  for (const tag of ["v1", "v2"]) {
    const body = tag === "v2" ? 'if (seats > 5) thing("extra", {});' : "";
    repository.commit({ "app.ts": appModule(tag, { body }) }, `Release ${tag} ${MARKUP}`);
    repository.git("tag", tag);
  }
  [yard, browser] = await Promise.all([startWithSignIn(), openBrowser()]);
  await Promise.all([
    signUp("acme", 2),
    ...Object.entries(tenants).map(([name, seats]) =>
      signUp(name, seats, { tier: name === "other" ? "none" : "free" }),
    ),
  ]);
});
afterAll(async () => {
  await Promise.all([browser?.close(), yard?.stop()]);
  rmSync(repository.dir, { recursive: true });
});

const visits: Awaited<ReturnType<typeof visit>>[] = [];
afterEach(async () => {
  const ended = visits.splice(0);
  await Promise.all(ended.map(({ context }) => context.close()));
  expect(ended.flatMap(({ complaints }) => complaints)).toEqual([]);
});

async function open(path: string, token: string | null = yard.env.STACKYARD_TOKEN, options = {}, on = yard) {
  visits.push(await visit(browser, on.env.STACKYARD_URL, token, options));
  const { page } = visits.at(-1);
  await page.goto(path);
  return page;
}
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const confirm = (page: Page, name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true });
const shows = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
const hasStatus = (page: Page, status: string) =>
  page.locator(".page-head").getByText(status, { exact: true }).waitFor();
const deploymentsOf = async (stack: string, on = yard) =>
  (await on.client.deployments({ project: "shop", stack })).items;

/** A change of the zone is a replacement, which the policy wants approved. */
const paidIn = (zone: string) =>
  yard.things({ things: { database: { zone } } }, { labels: { tier: "paid" }, message: MARKUP });

test("selected stacks get a dry run, a canary, an approved wave and a rollback", async () => {
  const codes = () => Object.keys(tenants).map((name) => yard.cloud.things(`shop/${name}`)[0].tag);

  const page = await open("/stacks");
  await page.getByLabel(/^Labels/).fill("tier=free");
  await page.keyboard.press("Enter");
  await button(page, "Stack").click();
  expect(new URL(page.url()).search).toBe("?selector=tier%3Dfree&sort=-name");
  await page.reload();
  await button(page, "Select all 3").click();
  await shows(page, "3 selected");
  expect(await page.locator("tbody .lead a").allInnerTexts()).toEqual(["shop/cedar", "shop/birch", "shop/alder"]);
  await button(page, "Start a rollout").click();

  await page.getByLabel("Version").fill("v2");
  await page.getByLabel("Waves", { exact: true }).fill("1, 100%");
  await page.getByLabel("Wait for approval before").check();
  await button(page, "Dry run").click();
  await shows(page, "2 alike, 1 differs");
  expect(await flawsOf(page)).toEqual([]);
  await button(page, "Start").click();
  await confirm(page, "Start the rollout").click();

  await button(page, "Approve wave 2").click();
  await page.getByRole("dialog").getByText("2 stacks will be deployed.").waitFor();
  expect(codes()).toEqual(["v2", "v1", "v1", "v1"]);
  await confirm(page, "Approve wave 2").click();
  await hasStatus(page, "Succeeded");
  await page.locator(".cells .is-succeeded").nth(2).waitFor();
  expect(codes()).toEqual(["v2", "v2", "v2", "v1"]);

  await button(page, "Roll back").click();
  await confirm(page, "Roll back").click();
  await shows(page, "It undoes another rollout");
  await hasStatus(page, "Succeeded");
  expect(codes()).toEqual(["v1", "v1", "v1", "v1"]);
});

test("a halted rollout is found from home, retried, and cancelled, and its version is blocked", async () => {
  yard.cloud.put("fail-update", "no capacity");
  const plan = { selector: "tier=free", version: "v2", waves: [1, "100%"], approveWaves: true };
  const { id, version } = await yard.client.startRollout(plan);
  const page = await open("/");
  await page.getByRole("listitem").filter({ hasText: "Halted" }).getByRole("link").click();
  await shows(page, "no capacity");
  await button(page, "Retry").click();
  await confirm(page, "Retry").click();
  await hasStatus(page, "Awaiting approval");
  await button(page, "Cancel").click();
  await page.getByRole("dialog").getByText("2 stacks skipped").waitFor();
  await confirm(page, "Cancel the rollout").click();
  await hasStatus(page, "Cancelled");
  expect((await yard.client.rollout(id)).counts).toMatchObject({ succeeded: 1, skipped: 2 });

  await page.goto("/programs/app");
  await page
    .getByRole("row", { name: /Release v2/ })
    .getByRole("button", { name: /^Block/ })
    .click();
  await page.getByLabel(/^Why/).fill("It leaks");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: /^Unblock/ }).waitFor();
  expect((await yard.client.version("app", version)).block).toMatchObject({ reason: "It leaks" });
  await yard.fetch(`/v1/programs/app/versions/${version}/unblock`, { json: {} });

  await page.goto("/stacks/shop/alder");
  await button(page, "Roll back").click();
  await confirm(page, "Roll back").click();
  await hasStatus(page, "Succeeded");
  expect(yard.cloud.things("shop/alder")).toMatchObject([{ tag: "v1" }]);
});
