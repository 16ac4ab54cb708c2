// Checks on the real service: Temporal's timers, a runner for the command, and a secret output from the state.
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startSites } from "../support/check-desk.js";
import { startReceiver } from "../support/receiver.js";
import { root } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
let sites: Awaited<ReturnType<typeof startSites>>;
let chat: Awaited<ReturnType<typeof startReceiver>>;

beforeAll(async () => {
  chat = await startReceiver();
  const settings = { webhooks: [{ name: "chat", url: `${chat.url}/chat`, format: "slack", events: ["check.failed"] }] };
  [yard, sites] = await Promise.all([
    startYard({ programs: [join(root, "test", "fixtures", "checks")], settings }),
    startSites(),
  ]);
});
afterAll(async () => {
  sites?.stop();
  chat?.stop();
  await yard?.stop();
});

const up = (stack: string, more: object = {}) =>
  yard.deploy(stack, { operation: "up", program: "web", inputs: { sites: sites.url }, ...more });

test("they run after an up, on request and on a schedule, and keep a secret output secret", async () => {
  const done = await up("shop/acme");
  expect(done).toMatchObject({ status: "succeeded", checks: [{ status: "passed" }, { status: "passed", value: 0 }] });
  expect(sites.requests.map(({ url }) => url)).toContain("/acme/healthz?key=key%20of%20the%20site");
  expect((await yard.cli(["status", done.id])).stdout).toMatch(/Checks:\n +answers +passed +It answered 200\./);

  sites.statuses.set("acme-cart", 500);
  const { code, stdout } = await yard.cli(["check", "shop/acme"]);
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/^answers +passed .*\nsmoke +failed +It exited with code 3\./),
  ]);
  expect(stdout).toContain("the cart of shop/acme answered 500 to [secret]");

  sites.statuses.set("acme-cart", 404);
  expect(await yard.cli(["check", "shop/acme"])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining("inconclusive"),
  });

  await yard.client.configure("shop/acme", { drift: { cron: "0 0 1 1 *", checks: true } });
  await until(() =>
    yard.temporal.schedule
      .getHandle("drift/shop/acme")
      .trigger()
      .then(() => true),
  );
  await until(
    async () => (await yard.client.stackMeasurements("shop/acme", { trigger: "schedule" })).items.length === 2,
  );
  await until(() => chat.at("/chat").length > 0);
  expect(JSON.stringify(chat.at("/chat"))).toContain('shop/acme: the check \\"smoke\\" is inconclusive');
  const listed = (await yard.cli(["measurements", "shop/acme", "--json"])).stdout;
  expect(listed).toContain("/acme/healthz?key=[secret]");
  expect(listed).not.toMatch(/key( |%20)of/);
});

test("a soak outlives its worker, catches a canary that breaks, and the rollout undoes itself", async () => {
  await Promise.all(["a", "b"].map((name) => up(`fleet/${name}`, { checks: false })));
  const plan = { project: "fleet", set: { title: "new" }, waves: [1, "100%"], soakSeconds: 3600 };
  const { id } = await yard.client.startRollout({ ...plan, onFailure: "rollback" });
  await until(async () => (await yard.client.rolloutMeasurements(id, { trigger: "rollout" })).items.length > 1);

  await yard.workers[0].kill();
  sites.statuses.set("a", 503);
  await yard.startWorker();
  const rollbackId = await until(async () => (await yard.client.rollout(id)).rolledBackBy);
  sites.statuses.delete("a");
  await until(async () => (await yard.client.rollout(rollbackId)).finishedAt);

  expect(await yard.client.rollout(id)).toMatchObject({ status: "failed", counts: { failed: 1, skipped: 1 } });
  expect((await yard.client.stack("fleet/a")).inputs).toEqual({ sites: sites.url });
  expect((await yard.cli(["rollout", "status", id])).stdout).toMatch(
    /answers: 1 failed\n +fleet\/a +failed +It answered 503/,
  );
});
