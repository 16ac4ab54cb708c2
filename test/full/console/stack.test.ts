// What the pages of stacks and deployments claim, and what their actions send.
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import { reviewDeployment } from "../../../service/deployments/approvals.js";
import { finishDeployment } from "../../../service/deployments/finish.js";
import { recordStep } from "../../../service/deployments/steps.js";
import { upsertOrphan } from "../../../store/orphans.js";
import { button, confirm, consoleOnDesk, expectNoFlaws, hasStatus, MARKUP, shows } from "../../support/console.js";
import { broke, cancelled, change, endAfter, give, held, queue, startChanging } from "../../support/endings.js";

const site = consoleOnDesk();

const dialog = (page: Page) => page.getByRole("dialog");
const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const hasTitle = (page: Page, name: string) => page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
const deploymentOn = (page: Page) => site.client.deployment(page.url().split("/").at(-1));

test("a deploy that is cancelled half way leaves a partly updated stack, which can be rolled back", async () => {
  const stack = await site.desk.deployedStack({ config: { title: "old" }, message: MARKUP });
  const id = await queue(site.desk, stack.id, { config: { title: "new" } });
  const end = await startChanging(site.desk, id, [change("create", "cache")]);
  const page = await site.open(`/deployments/${id}`);
  await button(page, "Cancel").click();
  await confirm(page, "Cancel the deploy").click();
  await hasStatus(page, "Stopping");
  await button(page, "Stop it now").click();
  await confirm(page, "Stop it now").click();
  await shows(page, "It is being stopped at once.");
  await end(cancelled);
  await shows(page, "It was cancelled after changing 1 resource");

  await page.goto("/");
  await page.getByRole("listitem").filter({ hasText: "A deploy was stopped part way" }).getByText(stack.id).waitFor();
  await page.locator(".figures").getByText("Partly updated").click();
  await hasTitle(page, "Stacks");
  await link(page, stack.id).click();
  await hasStatus(page, "Partly updated");
  await expectNoFlaws(page, "partly updated");

  await page.goto(`/stacks/${stack.id}/history`);
  await button(page, "Roll back to this, number 1").click();
  await dialog(page).getByText("Deploy #1").waitFor();
  expect(await dialog(page).locator("del, ins").allInnerTexts()).toEqual(["new", "old"]);
  await expectNoFlaws(page, "rollback");
  await confirm(page, "Roll back").click();
  await hasTitle(page, "Rollback #3");
  await site.desk.carryOut((await deploymentOn(page)).id);
  expect(await site.client.stack(stack.id)).toMatchObject({ condition: "deployed", config: { "shop:title": "old" } });
});

test("a rollback can be previewed, and stops if the stack has changed since it was shown", async () => {
  const stack = await site.desk.deployedStack({ config: { title: "one" } });
  await site.desk.carryOut(await queue(site.desk, stack.id, { config: { title: "two" } }));
  const page = await site.open(`/stacks/${stack.id}`);
  await button(page, "Roll back").click();
  await confirm(page, "Preview the resource changes").click();
  await shows(page, "Waiting for its turn");
  const { id } = (await site.client.stack(stack.id)).activeDeployment;
  await site.desk.preview(id, [change("replace", "database")]);
  await finishDeployment(site.desk.service, id, null);
  await shows(page, "To replace: database.");

  await site.desk.carryOut(await queue(site.desk, stack.id, { config: { title: "three" } }));
  await confirm(page, "Roll back").click();
  await shows(page, "The stack has changed since you opened this");
  await dialog(page).getByText("Deploy #2").waitFor();
  expect((await site.client.stack(stack.id)).activeDeployment).toBeNull();
  await page.getByLabel("Wait for approval").check();
  await confirm(page, "Roll back").click();
  await hasTitle(page, "Rollback #5");
  expect(await deploymentOn(page)).toMatchObject({ message: "Back to #2", request: { requireApproval: true } });
});

test("a destroy lists every resource, and stops if the stack has got another since", async () => {
  const stack = await site.desk.deployedStack();
  const things = [...Array.from({ length: 13 }, (_, index) => held(`thing-${index}`)), held("db", { retain: true })];
  await give(site.desk, stack.id, things);
  const page = await site.open(`/stacks/${stack.id}/settings`);
  await button(page, "Destroy").click();
  await shows(page, "This deletes 13 resources");
  expect(await dialog(page).locator("tbody tr").count()).toBe(14);
  expect(await dialog(page).locator("tbody tr").first().innerText()).toMatch(/db\s+ledger:index:Thing\s+Retained/);
  await expectNoFlaws(page, "destroy");
  await page.getByLabel(/to confirm/).fill("shop/other");
  await page.keyboard.press("Enter");
  await shows(page, `Type exactly ${stack.id}.`);

  await give(site.desk, stack.id, [...things, held("imported")]);
  await page.getByLabel(/to confirm/).fill(stack.id);
  await confirm(page, "Destroy").click();
  await shows(page, "The stack has changed since you opened this");
  await shows(page, "This deletes 14 resources");
  await confirm(page, "Destroy").click();
  await hasTitle(page, "Destroy #2");
});

test("an approval stays in view behind a later request, and what is rejected is not shown as applied", async () => {
  const stack = await site.desk.deployedStack();
  const id = await queue(site.desk, stack.id, { requireApproval: true });
  await site.desk.preview(id, [change("create", "cache"), change("delete", "disk")]);
  await reviewDeployment(site.desk.service, id, false);
  const behind = await queue(site.desk, stack.id, { operation: "refresh" });

  const page = await site.open(`/stacks/${stack.id}/queue`);
  await hasStatus(page, "Awaiting approval");
  await page
    .getByRole("row", { name: /Refresh #3/ })
    .getByRole("button", { name: "Cancel" })
    .click();
  await confirm(page, "Cancel the refresh").click();
  await link(page, "Refresh #3").waitFor({ state: "detached" });
  expect((await site.client.deployment(behind)).status).toBe("cancelled");

  await link(page, "Overview").click();
  await link(page, "Review the changes").click();
  await button(page, "Reject").click();
  await confirm(page, "Reject").click();
  await hasStatus(page, "Running");
  for (const name of ["cancel", "cleanup"] as const)
    await recordStep(site.desk.service, id, { name, status: "succeeded" });
  await finishDeployment(site.desk.service, id, failure("rejected", "Rejected by admin."));
  await shows(page, "Planned, and not applied");
  await shows(page, "1 to create, 1 to delete");
  expect(await page.getByRole("list", { name: "Steps" }).locator("li").count()).toBe(1);
  await page.goto(`/stacks/${stack.id}/history`);
  await page
    .getByRole("row", { name: /Deploy #2/ })
    .getByText("1 to create, 1 to delete")
    .waitFor();
  await expectNoFlaws(page, "history");
});

test("a failure is retried once from its page, and several from Home, by their cause", async () => {
  const stacks = [await site.desk.deployedStack(), await site.desk.deployedStack(), await site.desk.deployedStack()];
  const ids: string[] = [];
  for (const { id } of stacks) ids.push(await endAfter(site.desk, id, [], { ...broke, message: `No room ${MARKUP}` }));

  const page = await site.open(`/deployments/${ids[0]}`);
  await button(page, "Retry").click();
  await confirm(page, "Retry").dblclick();
  await hasTitle(page, "Deploy #3");
  await site.desk.carryOut((await deploymentOn(page)).id);
  expect((await site.client.stack(stacks[0].id)).activeDeployment).toBeNull();

  await page.goto("/");
  const cause = page.getByRole("listitem").filter({ hasText: `No room ${MARKUP}` });
  await cause.getByText("2 stacks").waitFor();
  await expectNoFlaws(page, "home");
  await cause.getByRole("button", { name: "Retry" }).click();
  await dialog(page).getByText(stacks[2].id).waitFor();
  await expectNoFlaws(page, "retry");
  await confirm(page, "Retry 2 stacks").click();
  await page.waitForURL(/rollouts\/\w+$/);
  const { items } = await site.client.rolloutStacks(page.url().split("/").at(-1));
  expect(items.map(({ stack }) => `shop/${stack}`).sort()).toEqual([stacks[1].id, stacks[2].id].sort());
});

test("a stack is paused, resumed, previewed and checked for drift, and its state is moved", async () => {
  const stack = await site.desk.deployedStack();
  const page = await site.open(`/stacks/${stack.id}`);
  await button(page, "Pause").click();
  await hasStatus(page, "Paused");
  await button(page, "Resume").click();
  await button(page, "Pause").waitFor();
  expect((await site.client.stack(stack.id)).paused).toBe(false);
  await button(page, "Preview").click();
  await hasTitle(page, "Preview #2");
  await page.goBack();
  await button(page, "Check for drift").click();
  await hasTitle(page, "Drift check #3");

  await page.goto(`/stacks/${stack.id}/state`);
  await button(page, "Move").click();
  await page.getByLabel("Move it to").fill("stackyard");
  await confirm(page, "Move").click();
  await hasTitle(page, "State move #4");
});

test("a deployment that waits for the end of a freeze is let past it, for a reason", async ({ onTestFinished }) => {
  const id = await queue(site.desk, (await site.desk.deployedStack()).id);
  // Only automatic work waits, and a desk starts none.
  await site.desk.db.updateTable("deployments").set({ waits: 1 }).where("id", "=", id).execute();
  const until = new Date(Date.now() + 3_600_000).toISOString();
  const freeze = await site.desk.ask("admin", "POST /v1/freezes", { until, reason: "Quarter end" });
  onTestFinished(async () => void (await site.desk.ask("admin", `DELETE /v1/freezes/${freeze.id}`)));
  const page = await site.open(`/deployments/${id}`);
  await button(page, "Let it pass").click();
  await page.getByLabel(/^Why/).fill("An outage");
  await confirm(page, "Let it pass").click();
  await shows(page, "admin: An outage");
  expect((await site.client.deployment(id)).wait).toBeNull();
});

test("a possible orphan is dismissed", async () => {
  const stack = await site.desk.deployedStack();
  const urn = `urn:pulumi:${stack.id.split("/")[1]}::shop::ledger:index:Thing::bucket`;
  await upsertOrphan(site.desk.db, {
    stack_id: stack.id,
    project: "shop",
    urn,
    deployment_id: stack.first,
    found_at: 0,
  });
  const page = await site.open(`/stacks/${stack.id}`);
  await button(page, "Dismiss").click();
  await confirm(page, "Dismiss").click();
  await page.getByText("Possible orphans").waitFor({ state: "detached" });
  expect((await site.client.orphans(stack.id)).items).toEqual([]);
});

test("a stack's page shows what it reads, what reads it, and which outputs have changed", async () => {
  const [network, app] = [await site.desk.deployedStack(), await site.desk.deployedStack()];
  await site.desk.carryOut(await queue(site.desk, network.id), null, { outputs: { subnet: "a" } });
  await site.desk.carryOut(await queue(site.desk, app.id), null, { reads: [network.id] });
  await site.desk.carryOut(await queue(site.desk, network.id), null, { outputs: { subnet: "b" } });
  const page = await site.open(`/stacks/${network.id}`);
  const related = page.getByRole("region", { name: "Related stacks" });
  await related.getByRole("link", { name: app.id }).click();
  await shows(page, `${network.id}: subnet`);
  await related.getByText("has changed").waitFor();
  await expectNoFlaws(page, "stale");
});

test("Home retries the failures of all causes at once, and resumes all queues", async () => {
  const stacks = [await site.desk.deployedStack(), await site.desk.deployedStack()];
  await endAfter(site.desk, stacks[0].id, [], broke);
  await endAfter(site.desk, stacks[1].id, [], failure("program_failed", "There is no such plan."));
  await site.client.pauseAll();
  const page = await site.open("/");
  await button(page, "Resume all").click();
  await page.getByText("All queues are paused").waitFor({ state: "detached" });
  await button(page, "Retry all").click();
  await dialog(page)
    .getByRole("button", { name: /^Retry \d+ stacks$/ })
    .click();
  await page.waitForURL(/rollouts\/\w+$/);
  const { items } = await site.client.rolloutStacks(page.url().split("/").at(-1));
  expect(items.map(({ stack }) => `shop/${stack}`)).toEqual(expect.arrayContaining(stacks.map(({ id }) => id)));
});
