// Checks on the pages of a deployment and of its stack. They are really measured, against sites on loopback.
import { expect, test } from "vitest";
import { measureStack } from "../../../activities/checks/after-deployment.js";
import { openCheckDesk, type CheckDesk } from "../../support/check-desk.js";
import { browsing, button, expectNoFlaws, shows } from "../../support/console.js";

let checks: CheckDesk;
const site = browsing(async () => {
  checks = await openCheckDesk({ web: [{ name: "answers", http: "${outputs.url}/healthz" }] });
  const url = await checks.desk.app.listen({ host: "127.0.0.1", port: 0 });
  return { url, token: "admin", stop: checks.close };
});

test("a deployment shows each check's value and what it asked, and its stack runs them again", async () => {
  const { id } = await checks.up("acme", { program: "web" });
  const page = await site.open(`/deployments/${id}`);
  const card = page.getByRole("region", { name: "Checks" });
  await card.getByText("Passed").waitFor();
  await card.getByText("Value: 200").waitFor();
  expect(await card.locator("code").innerText()).toContain(`${checks.sites.url}/acme/healthz`);

  checks.sites.statuses.set("acme", 503);
  await page.getByRole("link", { name: "shop/acme" }).click();
  await Promise.all([page.waitForResponse("**/stacks/shop/acme/check"), button(page, "Run checks").click()]);
  await shows(page, "Running them…");
  await measureStack(checks.context, id, "request");
  await shows(page, "0 of 1 passed");
  await card.getByText("Value: 503").waitFor();
  await card.getByText("The last 2 measurements").click();
  await expectNoFlaws(page, "checks");
});
