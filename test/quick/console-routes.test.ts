// The routes that the console's pages read.
import fc from "fast-check";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { createApp } from "../../api/app.js";
import { whyNot } from "../../client/sdk/index.js";
import { appendEvents } from "../../service/deployments/events.js";
import { getDeployment } from "../../store/deployments.js";
import { renewWorker } from "../../store/workers.js";
import { openDesk, type Desk } from "../support/desk.js";
import { auditOf, makeToken } from "../support/identity.js";

let desk: Desk;
beforeEach(async () => {
  desk = await openDesk({ narrow: { scopes: ["read", "deploy"], selector: "id=shop/s2", profiles: ["tenants"] } });
  for (let made = 0; made < 3; made++) await desk.deployedStack();
  const { id } = await desk.ask("admin", "POST /v1/stacks/shop/s1/deployments", { operation: "up" });
  await desk.carryOut(id, { code: "program_error", message: "no", retryable: false, resources: [] });
});
afterEach(() => desk.close());

test("the overview counts only the stacks that the caller may see", async () => {
  expect(await desk.ask("admin", "GET /v1/overview")).toMatchObject({
    stacks: { all: 3, failed: 1 },
    versions: [{ program: "site", stacks: 3 }],
  });
  expect(await desk.ask("narrow", "GET /v1/overview")).toMatchObject({
    stacks: { all: 1, failed: 0 },
    versions: [{ stacks: 1 }],
  });
  expect((await desk.ask("narrow", "GET /v1/profiles")).items).toEqual([{ name: "tenants", provider: "env" }]);
});

test("stacks are sorted, counted, and searched by text that is never a pattern", async () => {
  const names = async (query: string) =>
    (await desk.ask("admin", `GET /v1/stacks?${query}`)).items.map(({ stack }) => stack);
  expect(await names("sort=-activity")).toEqual(["s1", "s3", "s2"]);
  const first = await desk.ask("admin", "GET /v1/stacks?sort=-name&limit=2");
  expect(first.total).toBe(3);
  expect(await names(`sort=-name&cursor=${first.next}`)).toEqual(["s1"]);
  expect([await names("q=P/S2"), await names("q=%25"), await names("q=s_")]).toEqual([["s2"], [], []]);
  expect((await desk.send("admin", "GET /v1/stacks?sort=name&cursor=shop/s1")).status).toBe(400);
});

test("a log's lines are the same however it was cut into pieces, also those of an earlier store format", async () => {
  const piece = fc
    .array(fc.constantFrom("a", "B", "\n", "é"), { minLength: 1, maxLength: 6 })
    .map((parts) => parts.join(""));
  const property = fc.asyncProperty(
    fc.array(piece, { maxLength: 12 }),
    fc.integer({ min: 1, max: 8 }),
    fc.boolean(),
    async (pieces, from, isOld) => {
      const { id } = await desk.ask("admin", "POST /v1/stacks/shop/s3/deployments", { operation: "preview" });
      await appendEvents(
        desk.db,
        await getDeployment(desk.db, id),
        pieces.map((text) => ({ type: "log", data: { text } })),
      );
      if (isOld) await desk.db.updateTable("events").set({ line_ends: null }).where("deployment_id", "=", id).execute();
      const whole = pieces.join("");
      const lines = (whole ? whole.replace(/\n$/, "").split("\n") : []).map((text, index) => ({
        number: index + 1,
        text,
      }));
      const read = (query: string) => desk.ask("admin", `GET /v1/deployments/${id}/log-lines?from=${from}&${query}`);
      const rest = lines.slice(from - 1);
      expect(await read("limit=2")).toEqual({
        total: lines.length,
        pruned: false,
        items: rest.slice(0, 2),
        next: rest[2] ? `${from + 2}` : null,
      });
      expect((await read("q=Ab")).items).toEqual(rest.filter(({ text }) => text.includes("aB")));
      await desk.ask("admin", `POST /v1/deployments/${id}/cancel`, {});
    },
  );
  await fc.assert(property, { seed: 15, numRuns: 60 });
});

test("a rollout of a list takes those stacks alone, and none that the caller may not deploy", async () => {
  const { id } = await desk.ask("admin", "POST /v1/rollouts", { stacks: ["shop/s3", "shop/s2"], waves: [1, "100%"] });
  expect(await desk.ask("admin", `GET /v1/rollouts/${id}/map?names=true`)).toEqual({
    waves: ["p", "p"],
    stacks: ["shop/s2", "shop/s3"],
  });
  expect((await desk.ask("admin", "GET /v1/rollouts?status=running")).items).toMatchObject([{ id }]);
  expect((await desk.ask("admin", "GET /v1/rollouts?status=halted")).items).toEqual([]);
  await desk.ask("admin", `POST /v1/rollouts/${id}/cancel`);
  for (const [token, stack] of [
    ["narrow", "shop/s1"],
    ["admin", "shop/none"],
  ]) {
    const { status, body } = await desk.send(token, "POST /v1/rollouts", { stacks: ["shop/s2", stack] });
    expect([status, body.detail]).toEqual([400, expect.stringContaining(stack)]);
  }
});

test("a worker that has not been heard of is not alive", async () => {
  const worker = {
    hostname: "h",
    site: "s",
    facts: { version: "1", pulumi: "3", pool: "default", slots: 4, sandbox: false },
    started_at: 1,
  };
  await renewWorker(desk.db, { ...worker, pid: 1 }, 60_000);
  await renewWorker(desk.db, { ...worker, pid: 2 }, -1);
  expect((await desk.ask("admin", "GET /v1/workers")).items).toMatchObject([
    { pid: 1, alive: true },
    { pid: 2, alive: false },
  ]);
});

test("whyNot refuses what the server refuses", async () => {
  const me = await desk.ask("narrow", "GET /v1/me");
  const [own, other] = [
    await desk.ask("admin", "GET /v1/stacks/shop/s2"),
    await desk.ask("admin", "GET /v1/stacks/shop/s1"),
  ];
  expect(whyNot(me, "deploy", own)).toBeUndefined();
  expect(whyNot(me, "deploy", other)).toBe("You are limited to other stacks.");
  expect(whyNot(me, "readSecrets", own)).toBe("You do not have the right to see secrets.");
  expect((await desk.send("narrow", "GET /v1/stacks/shop/s2?showSecrets=true")).body.detail).toBe(
    'The token "narrow" does not have the right to see secrets.',
  );
});

async function sessionFor(token: string) {
  const response = await desk.app.inject({
    method: "POST",
    url: "/v1/sessions/browser",
    headers: { authorization: `Bearer ${token}` },
  });
  const [cookie] = response.cookies;
  expect([cookie.httpOnly, response.body.includes(cookie.value)]).toEqual([true, false]);
  return cookie.value;
}

test("a browser's session is its token to the audit log, and ends with that token", async () => {
  const made = await makeToken(desk, ["read", "deploy"]);
  const session = await sessionFor(made.token);
  await desk.ask(session, "POST /v1/stacks/shop/s2/pause");
  expect((await auditOf(desk, "target=shop/s2"))[0].actor).toMatchObject({ name: "made", tokenId: made.id });
  await desk.ask("admin", `DELETE /v1/tokens/${made.id}`);
  expect((await desk.send(session, "GET /v1/me")).status).toBe(401);
});

test("a session for a token of the settings ends when that gets a new value, and cannot prolong itself", async () => {
  const session = await sessionFor("admin");
  const { settings } = desk.service;
  const restarted = await createApp(
    { ...desk.service, settings: { ...settings, env: { ...settings.env, STACKYARD_TOKEN: "new" } } },
    "test",
  );
  onTestFinished(() => restarted.close());
  const answer = await restarted.inject({ url: "/v1/me", headers: { authorization: `Bearer ${session}` } });
  expect([answer.statusCode, answer.json().detail]).toEqual([
    401,
    "This session's token has been changed. Sign in again.",
  ]);

  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(Date.now() + 11 * 3_600_000);
  const second = await sessionFor(session);
  expect((await desk.send(second, "GET /v1/me")).status).toBe(200);
  vi.setSystemTime(Date.now() + 2 * 3_600_000);
  expect((await desk.send(second, "GET /v1/me")).status).toBe(401);
});
