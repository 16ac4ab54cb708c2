import { expect, test } from "vitest";
import { button, confirm, consoleOnDesk, expectNoFlaws, hasStatus } from "../../support/console.js";

const site = consoleOnDesk();

test("all queues are paused, and resumed", async () => {
  await site.desk.deployedStack();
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
