// Every page, on a whole service with an approval, a failure and a rollout on record.
import { beforeAll, expect, test } from "vitest";
import { flawsOf } from "../../support/browser.js";
import { button, confirm, consoleOnYard, hasStatus, MARKUP, phone, shows } from "../../support/console.js";
import { until } from "../../support/until.js";

const review = { name: "review", level: "approve", when: 'change.op == "replace"', message: "Look at it first." };
const site = consoleOnYard({ settings: { policies: [review] } });

let approvedId: string;
let failedId: string;
let rolloutId: string;
beforeAll(async () => {
  const { yard, client } = site;
  const inZone = (zone: string) => yard.things({ things: { database: { zone } } }, { message: MARKUP, refresh: false });
  async function replaceAndRollOut() {
    await yard.deploy("shown/paid", inZone("north"));
    approvedId = (await yard.deploy("shown/paid", inZone("south"))).id;
    await client.approve(approvedId);
    await yard.final(approvedId);
    rolloutId = (await client.startRollout({ project: "shown", set: { tag: "v2" } })).id;
    await until(async () => (await client.rollout(rolloutId)).status === "succeeded");
  }
  const print = Array.from({ length: 600 }, (_, index) => `line ${index}`).join("\n");
  const failing = yard.deploy("logged/broken", yard.things({ print, things: { a: { fail: MARKUP } } }));
  [{ id: failedId }] = await Promise.all([failing, replaceAndRollOut()]);
});

test.for([
  ["light, wide", {}],
  ["dark, on a phone", phone],
] as const)("no page has a flaw: %s", async ([, options]) => {
  const page = await site.open("/", undefined, options);
  const flaws: string[] = [];
  const linksIn = async (navigation: string) => {
    const links = page.locator(`${navigation} a`);
    await links.first().waitFor({ state: "attached" });
    return links.evaluateAll((all) => all.map((link) => link.getAttribute("href")));
  };
  const inMenu = await linksIn("nav[aria-label=Pages]");
  await page.goto("/stacks/shown/paid");
  const ofStack = [...(await linksIn("nav.tabs")), "/stacks/shown/paid/deploy"];
  const others = ["/new", "/rollouts/new", "/programs/things", "/account", "/nowhere"];
  for (const path of [...inMenu, ...ofStack, ...others, `/rollouts/${rolloutId}`, `/deployments/${failedId}`]) {
    await page.goto(path);
    flaws.push(...(await flawsOf(page)));
  }
  expect(flaws).toEqual([]);
});

test("a policy's message, a request's message and a provider's error are shown as text", async () => {
  const page = await site.open(`/deployments/${approvedId}`);
  await shows(page, review.message);
  await shows(page, MARKUP);
  await page.goto(`/deployments/${failedId}`);
  await page.locator(".note.bad", { hasText: MARKUP }).waitFor();
});

test("the commands show what the pages do", async () => {
  const { yard, client } = site;
  const printed = async (...args: string[]) => (await yard.cli(args)).stdout;
  expect(JSON.parse(await printed("overview", "--json"))).toEqual(await client.overview());
  expect(await printed("workers")).toContain(`${yard.workers[0].child.pid}`);
  expect((await printed("stacks", "--search", "PAI")).match(/(shown|logged)\/\w+/g)).toEqual(["shown/paid"]);
  const found = await printed("logs", "logged/broken", "--search", "LINE 599");
  expect(found.trim().split("\n").at(-1)).toMatch(/line 599/);
  expect(found).not.toContain("line 598");
  expect(await yard.cli(["rollout", "--stack", "shown/paid", "--dry-run"])).toMatchObject({ code: 0 });
  const [{ id }] = (await client.rollouts()).items;
  expect((await client.rolloutStacks(id)).items).toMatchObject([{ stack: "paid", status: "succeeded" }]);
});

test("a page outlasts a restart of the API, and cancels a deployment", async () => {
  const { yard } = site;
  const { id } = await yard.submit("shop/slow", yard.things({ things: { a: { gate: "slow" } } }));
  const page = await site.open(`/deployments/${id}`);
  await hasStatus(page, "Running");
  await page.getByRole("progressbar").waitFor();
  await yard.api.kill();
  await shows(page, "Stackyard cannot be reached");
  await yard.startApi();
  await page.getByText("Stackyard cannot be reached").waitFor({ state: "detached" });

  await yard.cloud.sees({ stack: "shop/slow" });
  await button(page, "Cancel").click();
  await confirm(page, "Cancel the deploy").click();
  await yard.cloud.interrupted("shop/slow");
  yard.cloud.put("slow");
  await hasStatus(page, "Cancelled");
});
