// The lists of stacks, resources and workers, the palette, and a deployment's log.
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { appendEvents } from "../../../service/deployments/events.js";
import { getDeployment } from "../../../store/deployments.js";
import { replaceResources } from "../../../store/resources.js";
import { findStack } from "../../../store/stacks.js";
import {
  button,
  confirm,
  consoleOnDesk,
  expectNoFlaws,
  hasStatus,
  MARKUP,
  phone,
  shows,
} from "../../support/console.js";

const site = consoleOnDesk();

const namesIn = (page: Page) => page.locator("tbody .lead a.name").allInnerTexts();

/** A stack with one bucket, whose URN is given too. */
async function stackWithBucket(name: string, cloudId: string) {
  const { id } = await site.desk.deployedStack();
  const urn = `urn:pulumi:${id.split("/")[1]}::shop::aws:s3/bucket:Bucket::${name}`;
  const bucket = { urn, id: cloudId, parent: null, protect: false, external: false };
  await replaceResources(site.desk.db, await findStack(site.desk.db, id), [bucket]);
  return { id, urn };
}

async function log(id: string, ...lines: string[]) {
  const text = lines.map((line) => `${line}\n`).join("");
  await appendEvents(site.desk.db, await getDeployment(site.desk.db, id), [{ type: "log", data: { text } }]);
}

async function searchLog(page: Page, text: string) {
  await page.getByLabel("Search the log").fill(text);
  await page.keyboard.press("Enter");
}

test("stacks are filtered, sorted and selected, and a change of filter drops the selection", async () => {
  const ids = [];
  for (const region of ["eu", "eu", "us"])
    ids.push((await site.desk.deployedStack({ labels: { team: "sorted", region } })).id);
  const page = await site.open("/stacks?program=site");
  await page.getByLabel(/^Labels/).fill("team=sorted");
  await page.keyboard.press("Enter");
  await button(page, "Stack").click();
  expect(new URL(page.url()).search).toBe("?program=site&selector=team%3Dsorted&sort=-name");
  await page.reload();
  await button(page, "Select all 3").click();
  await shows(page, "3 selected");
  expect(await namesIn(page)).toEqual(ids.toSorted().toReversed());
  await expectNoFlaws(page);

  await page.getByRole("link", { name: "region=eu" }).first().click();
  await shows(page, "2 stacks");
  expect(new URL(page.url()).search).toBe("?program=site&selector=team%3Dsorted%2Cregion%3Deu&sort=-name");
  expect(await page.getByRole("checkbox", { checked: true }).count()).toBe(0);
  await page.getByLabel(`Select ${ids[0]}`, { exact: true }).check();
  await button(page, "Start a rollout").click();
  await shows(page, ids[0]);
});

test("a long list of stacks has pages", async () => {
  for (let number = 100; number <= 200; number++) await site.client.configure(`paged/s${number}`, {}, { create: true });
  const page = await site.open("/stacks?project=paged");
  await shows(page, "1 to 100 of 101");
  await button(page, "Next page").click();
  await page.getByRole("link", { name: "paged/s200" }).waitFor();
  expect(await namesIn(page)).toEqual(["paged/s200"]);
  await button(page, "Previous page").click();
  await page.getByRole("link", { name: "paged/s100" }).waitFor();
});

test("stale stacks can be listed", async () => {
  const { desk } = site;
  const [upstream, reader] = [await desk.deployedStack(), await desk.deployedStack()];
  const deploy = async (id: string, ending: object) =>
    desk.carryOut((await site.client.deploy(id, { operation: "up" })).id, null, ending);
  await deploy(upstream.id, { outputs: { url: "old" } });
  await deploy(reader.id, { reads: [upstream.id] });
  await deploy(upstream.id, { outputs: { url: "new" } });
  const page = await site.open("/stacks");
  await page.getByLabel("Any condition").selectOption("Stale");
  await shows(page, /^1 stack$/);
  expect(await namesIn(page)).toEqual([reader.id]);
});

test("a resource is found by its URN, keeps its type and ID on a phone, and is marked in its stack", async () => {
  await stackWithBucket("uploads", "bucket-of-another");
  const { urn } = await stackWithBucket("uploads", "bucket-7f3a");
  const page = await site.open("/resources", undefined, phone);
  await shows(page, "bucket-of-another");
  await page.getByLabel(/^Search by name/).fill(urn);
  await page.getByText("bucket-of-another").waitFor({ state: "detached" });
  await shows(page, "bucket-7f3a");
  await shows(page, "aws:s3/bucket:Bucket");
  await expectNoFlaws(page);
  await page.getByRole("link", { name: "uploads" }).tap();
  await page.locator("tr[aria-current]", { hasText: "uploads" }).waitFor();
});

test("the palette jumps to a stack and to a resource's ID, and says when it cannot search", async () => {
  const { id, urn } = await stackWithBucket("backups", "bucket-91c2");
  const page = await site.open("/workers");
  async function type(text: string) {
    await page.locator("h1").first().waitFor();
    await page.keyboard.press("Control+k");
    await page.getByRole("combobox", { name: /^A stack/ }).fill(text);
  }
  await page.locator(".shell").waitFor();
  await type(id.toUpperCase());
  await page.getByRole("option", { name: id }).first().waitFor();
  await expectNoFlaws(page, "palette");
  await page.keyboard.press("Enter");
  await page.waitForURL(`/stacks/${id}`);
  await type("91c2");
  await page.keyboard.press("Enter");
  await page.waitForURL(({ searchParams }) => searchParams.get("urn") === urn);

  await page.route("**/v1/stacks?*", (route) => route.abort());
  await type("anything");
  await shows(page, "Stacks and resources could not be searched.");
  expect(await page.getByText("Nothing matches.").count()).toBe(0);
});

test("a log is searched, linked and saved", async () => {
  const { first } = await site.desk.deployedStack();
  await log(first, ...Array.from({ length: 600 }, (_, index) => `line ${index}`), `␛[31mscarlet␛[0m ${MARKUP}`);
  const page = await site.open(`/deployments/${first}`);
  await searchLog(page, "LINE 300");
  await page.locator(".line.chosen mark", { hasText: "line 300" }).waitFor();
  const linked = await site.open(page.url());
  await linked.locator(".line.chosen", { hasText: "line 300" }).waitFor();
  await searchLog(linked, "onerror");
  await linked.locator(".line.chosen", { hasText: MARKUP }).locator(".ansi-red", { hasText: "scarlet" }).waitFor();

  await searchLog(page, "line ");
  await shows(page, "1 of 500 or more");
  await button(page, "Previous").click();
  await shows(page, "500 of 500 or more");
  await button(page, "Next").click();
  await shows(page, "501 of 600");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download" }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toBe(await site.client.logs(first));
});

test("a search counts again when the log has ended", async () => {
  const { id } = await site.client.deploy((await site.desk.deployedStack()).id, { operation: "up" });
  await log(id, "needle one");
  const page = await site.open(`/deployments/${id}`);
  await searchLog(page, "needle");
  await shows(page, "1 of 1 so far");
  await log(id, "needle two");
  await site.desk.carryOut(id);
  await shows(page, /^1 of 2$/);
  await page.keyboard.press("Enter");
  await page.locator(".line.chosen", { hasText: "needle two" }).waitFor();
});

test("all queues are paused, and resumed", async () => {
  const page = await site.open("/workers");
  await button(page, "Pause all queues").click();
  await expectNoFlaws(page, "pause all");
  await confirm(page, "Pause all queues").click();
  await hasStatus(page, "Paused");
  expect((await site.client.overview()).paused).toBe(true);

  await button(page, "Resume all queues").click();
  await button(page, "Pause all queues").waitFor();
  expect((await site.client.overview()).paused).toBe(false);
});

test("a chosen theme outlasts a reload", async () => {
  const page = await site.open("/nowhere");
  await button(page, "Theme").click();
  await page.reload();
  await shows(page, "There is no such page");
  expect(await page.evaluate("document.documentElement.style.colorScheme")).toBe("dark");
  await expectNoFlaws(page);
});
