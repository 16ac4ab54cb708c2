// From an empty service to a deployed stack, with Temporal and Pulumi.
import { expect, test } from "vitest";
import { field, press } from "../../support/console-forms.js";
import { consoleOnYard, hasStatus, shows } from "../../support/console.js";
import { fixturePrograms } from "../../support/yard.js";

const site = consoleOnYard({ programs: [fixturePrograms] });

test("a first stack is previewed and deployed, and its secret output is not shown once it is out of date", async () => {
  const { cloud, uiUrl } = site.yard;
  const page = await site.open("/");
  await press(page, "Choose a program");
  await page.getByRole("link", { name: /^things/ }).click();
  await field(page, "Project").fill("shop");
  await field(page, "Stack").fill("acme");
  await field(page, "Cloud").fill(cloud.dir);
  await press(page, "Add secret");
  await page.keyboard.type("password");
  await field(page, "Value of secret 1").fill("first-secret");
  await press(page, "Preview");
  await page.locator(".resource").first().waitFor();
  expect(cloud.things("shop/acme")).toEqual([]);

  await press(page, "Deploy");
  await hasStatus(page, "Succeeded");
  expect(cloud.things("shop/acme")).toHaveLength(1);
  expect(await page.getByRole("link", { name: "Temporal UI" }).getAttribute("href")).toContain(uiUrl);

  await page.goto("/stacks/shop/acme");
  await press(page, "Show secrets");
  await shows(page, "first-secret");
  await site.yard.deploy("shop/acme", { operation: "up", secrets: { password: "second-secret" }, refresh: false });
  await shows(page, "second-secret");
  expect(await page.content()).not.toContain("first-secret");
});
