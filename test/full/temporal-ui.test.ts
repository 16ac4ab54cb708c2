import { expect, test } from "vitest";
import { openBrowser } from "../support/browser.js";
import { until } from "../support/until.js";
import { startYard } from "../support/yard.js";

// With SCREENSHOT=docs/images/temporal-ui.png, it also takes the picture for the docs.
test("in Chromium, Temporal UI lists a deployment, shows its progress and cancels it by signal", async ({
  onTestFinished,
}) => {
  const yard = await startYard();
  onTestFinished(() => yard.stop());
  const things = { network: {}, bucket: {}, database: {}, service: {} };
  await yard.deploy("shop/acme", yard.things({ things }));
  const { id } = await yard.submit(
    "shop/acme",
    yard.things({ things: { ...things, database: { gate: "ui" } }, tag: "v2", chain: true }),
  );
  await until(async () =>
    (
      await yard.temporal.workflow.getHandle(`deployment/${id}`).query<{ current: string }>("progress")
    ).current?.endsWith("database"),
  );

  const browser = await openBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, reducedMotion: "reduce" });
  page.setDefaultTimeout(40_000);
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );

  const query = 'StackyardProject="shop" AND StackyardStack="acme" AND StackyardStatus="running"';
  await page.goto(
    `${yard.uiUrl}/namespaces/${yard.env.TEMPORAL_NAMESPACE}/workflows?query=${encodeURIComponent(query)}`,
  );
  await page.getByRole("link", { name: `deployment/${id}` }).click();
  await page.getByRole("tab", { name: "User Metadata" }).click();
  const shows = (text: string) =>
    until(async () =>
      (await Promise.all(page.frames().map((frame) => frame.locator("body").innerText()))).join().includes(text),
    );
  await shows("up shop/acme");
  await shows("69% up 3/5: ledger:index:Thing database");
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  await page.getByRole("button", { name: "More Actions" }).click();
  await page.getByText("Send a Signal").filter({ visible: true }).click();
  const dialog = page.getByRole("dialog").filter({ hasText: "Send a Signal" });
  await dialog.locator("button", { has: page.locator("#signal-select") }).click();
  await page.getByRole("option", { name: "cancel", exact: true }).click();
  await dialog.getByRole("button", { name: "Submit" }).click();

  await yard.cloud.interrupted("shop/acme");
  yard.cloud.put("ui");
  expect((await yard.client.wait(id)).status).toBe("cancelled");
});
