import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import { consoleOnDesk, expectNoFlaws } from "../../support/console.js";
import { until } from "../../support/until.js";

const site = consoleOnDesk({ robot: { scopes: ["read", "deploy"] } });

async function deploy(stack: string, token: string, at: string, error?: string) {
  const { desk } = site;
  const { id } = await desk.ask(token, `POST /v1/stacks/shop/${stack}/deployments`, {
    operation: "up",
    program: "site",
  });
  await desk.db
    .updateTable("deployments")
    .set({ created_at: Date.parse(at) })
    .where("id", "=", id)
    .execute();
  return desk.carryOut(id, error === undefined ? null : failure("resource_failed", error));
}

function lists(page: Page, ...stacks: string[]) {
  const shown = async () =>
    (await page.locator("tbody tr").allTextContents()).map((row) => /shop\/([a-c])/.exec(row)?.[1]);
  return until(async () => (await shown()).filter(Boolean).join() === stacks.join());
}

test("deployments are filtered by who asked, by error, by local time, and by the cause in a link", async () => {
  const { cause } = await deploy("a", "admin", "2026-03-01T01:00:00Z", "the disk is 100% full");
  await deploy("b", "robot", "2026-03-01T02:00:00Z", "1000 is too many");
  await deploy("c", "robot", "2026-03-01T03:00:00Z");
  const page = await site.open(`/deployments?cause=${cause}`, "admin", { timezoneId: "Asia/Tokyo" });
  await lists(page, "a");
  await expectNoFlaws(page, "deployment filters");
  await page.getByLabel("Any cause").selectOption("");
  await lists(page, "c", "b", "a");

  await page.getByLabel("Error text").fill("100%");
  await lists(page, "a");
  await page.getByLabel("Error text").fill("");
  await page.getByLabel("Requested by").fill("robot");
  await page.keyboard.press("Enter");
  await lists(page, "c", "b");
  await page.getByLabel("Until").fill("2026-03-01T11:30");
  await lists(page, "b");

  await page.reload();
  await lists(page, "b");
  expect(await page.getByLabel("Until").inputValue()).toBe("2026-03-01T11:30");
  await page.getByLabel("From").fill("2026-03-01T11:15");
  await page.getByText("No deployment matches").waitFor();
});
