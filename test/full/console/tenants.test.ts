// A tenant's stacks, their diagram, and deploying the stale ones.
import { expect, test } from "vitest";
import { button, confirm, consoleOnDesk, expectNoFlaws, shows } from "../../support/console.js";
import { deployStack, rolloutOn, runRollout } from "../../support/fleet-console.js";

const site = consoleOnDesk();

/** Tenants with a database and an app each, on a network of their own whose domain then changes. */
async function staleTenants(network: string, names: string[]) {
  const setDomain = (domain: string) => deployStack(site.desk, network, {}, { outputs: { domain } });
  await setDomain("one.example");
  for (const tenant of names) {
    await deployStack(site.desk, `shop/${tenant}-data`, { labels: { tenant } }, { reads: [network] });
    await deployStack(
      site.desk,
      `shop/${tenant}-app`,
      { labels: { tenant }, dependsOn: [network] },
      { reads: [`shop/${tenant}-data`] },
    );
  }
  await setDomain("two.example");
}

test("a tenant is found from the palette, shows what is stale, and only its stacks are deployed", async () => {
  await staleTenants("shop/network", ["acme", "globex"]);
  const page = await site.open("/");
  await button(page, "Jump to Ctrl K").click();
  await page.keyboard.type("tenants\n");
  await page.getByRole("link", { name: "acme", exact: true }).click();
  await shows(page, "Outputs of shop/network: domain");
  const boxes = page.locator(".diagram li");
  expect(await boxes.getByRole("link").allInnerTexts()).toEqual(["shop/network", "shop/acme-data", "shop/acme-app"]);
  expect(await boxes.filter({ hasText: "Stale" }).getByRole("link").allInnerTexts()).toEqual(["shop/acme-data"]);
  await expectNoFlaws(page, "tenant");
  await boxes.getByRole("link", { name: "shop/acme-app" }).click();
  await page.getByRole("link", { name: "All of acme" }).click();

  await button(page, "Deploy the stale stacks").click();
  await page.getByRole("row", { name: "shop/acme-app Only if it becomes stale" }).waitFor();
  await confirm(page, "Start the rollout").click();
  const rollout = await runRollout(site.desk, await rolloutOn(page), [], { reads: ["shop/network"] });
  expect(rollout.counts).toMatchObject({ succeeded: 1, skipped: 1 });
  const stale = (await site.client.tenants({ stale: true })).items.map(({ name }) => name);
  expect([stale.includes("acme"), stale.includes("globex")]).toEqual([false, true]);
});

test("a large graph is folded, and all stale stacks are deployed by tenant", async () => {
  await staleTenants(
    "shop/large",
    Array.from({ length: 13 }, (_, index) => `t${index}`),
  );
  const page = await site.open("/tenants");
  await page
    .locator(".diagram li", { hasText: "Stale" })
    .getByRole("button", { name: /^\d+ stacks$/ })
    .click();
  await page.getByRole("dialog").getByRole("link", { name: "shop/t0-data" }).waitFor();
  await confirm(page, "Close").click();
  await expectNoFlaws(page);

  await page.getByRole("button", { name: /^Deploy \d+ stale stacks$/ }).click();
  await button(page, "Review and start").click();
  await confirm(page, "Start the rollout").click();
  const { id, plan } = await site.client.rollout(await rolloutOn(page));
  expect(plan).toMatchObject({ stale: true, by: "tenant" });
  await site.client.steerRollout(id, "cancel");
});
