// What chats and plain webhooks are sent when many deployments fail. The clock is set by hand.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import { distributeNotifications, renewSubscriptions } from "../../../service/webhooks/subscriptions.js";
import { deleteAllOfStack } from "../../../store/purge.js";
import { chatBody } from "../../../worker/chat.js";
import { openEndpoints } from "../../../worker/endpoints.js";
import { openDesk, type Desk } from "../../support/desk.js";

const finished = ["deployment.finished"];
const url = "http://127.0.0.1/unused";
const webhooks = [
  { name: "slack", format: "slack", url, events: finished },
  { name: "teams", format: "teams", url, events: finished },
  { name: "approvals", format: "slack", url, events: ["approval.requested"] },
  { name: "plain", url, secret: { env: "SECRET" }, events: finished },
];

let desk: Desk;
beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  vi.stubEnv("SECRET", "a".repeat(32));
  desk = await openDesk({}, { webhooks }, { SECRET: "a".repeat(32) });
  await renewSubscriptions(desk.db, await openEndpoints(desk.service));
});
afterEach(async () => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  await desk.close();
});

async function fail(stack: string, message = `the bucket "${stack}" is taken`, operation = "up") {
  const { id } = await desk.ask("admin", `POST /v1/stacks/shop/${stack}/deployments`, { operation, program: "site" });
  const { cause } = await desk.carryOut(id, failure("resource_failed", message));
  // Two workers distribute at once.
  await Promise.all([distributeNotifications(desk.db), distributeNotifications(desk.db)]);
  return cause;
}

async function wait(minutes: number) {
  vi.setSystemTime(Date.now() + minutes * 60_000);
  await Promise.all([distributeNotifications(desk.db), distributeNotifications(desk.db)]);
}

/** The texts of each message that waits for the endpoint. */
async function messagesTo(endpoint: string): Promise<string[][]> {
  const rows = await desk.db
    .selectFrom("outbox")
    .select("body")
    .where("endpoint", "=", endpoint)
    .orderBy("n")
    .execute();
  return rows.map(({ body }) => JSON.parse(chatBody("slack", JSON.parse(body))).blocks.map(({ text }) => text.text));
}
const titles = async (endpoint = "slack") => (await messagesTo(endpoint)).map(([title]) => title);

test("a chat gets one message and one summary for a burst, and a plain webhook every failure", async () => {
  const cause = await fail("a");
  await fail("b");
  await fail("c", "access is denied");
  await wait(4);
  await fail("d");
  await fail("a");
  await wait(4);
  expect(await titles()).toEqual(["shop/a: up failed", "shop/c: up failed"]);

  await wait(2);
  const summary = [
    `up failed 4 times within 4 minutes, with the cause ${cause}`,
    'the bucket "a" is taken',
    "On shop/a, shop/b, shop/d",
  ];
  expect((await messagesTo("slack")).slice(2)).toEqual([summary]);
  expect(await messagesTo("teams")).toEqual(await messagesTo("slack"));
  expect(await titles("plain")).toEqual([..."abcda"].map((stack) => `shop/${stack}: up failed`));
  expect(await titles("approvals")).toEqual([]);

  await fail("e");
  expect((await titles()).slice(3)).toEqual(["shop/e: up failed"]);
});

test("a burst that goes on is summed up after an hour, and a preview's silences no up", async () => {
  await fail("first", undefined, "preview");
  for (let index = 0; index < 16; index++) {
    await fail(`s${index}`);
    await wait(4);
  }
  const [preview, first, summary, ...rest] = await messagesTo("slack");
  expect([preview[0], first[0], rest]).toEqual(["shop/first: preview failed", "shop/s0: up failed", []]);
  expect(summary[0]).toContain("up failed 16 times within 60 minutes");
  expect(summary[2]).toMatch(/^First on shop\/s0, .*shop\/s9$/);
});

test("a summary says nothing of a stack that has been purged", async () => {
  for (const stack of ["gone", "later", "kept"]) await fail(stack);
  await deleteAllOfStack(desk.db, "shop/gone");
  await wait(6);
  expect(await messagesTo("slack")).toEqual([[expect.stringContaining("3 times"), "On shop/later, shop/kept"]]);
  await deleteAllOfStack(desk.db, "shop/later");
  expect(await messagesTo("slack")).toEqual([]);
});
