import { afterEach, expect, test, vi } from "vitest";
import { Stackyard } from "../../../client/sdk/client.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { auditOf, makeToken } from "../../support/identity.js";

let desk: Desk;
afterEach(async () => {
  vi.useRealTimers();
  await desk.close();
});

const reader = { scopes: ["read"] };
const from = (remoteAddress: string, token: string, more: object = {}) =>
  desk.app.inject({ url: "/v1/me", remoteAddress, headers: { authorization: `Bearer ${token}`, ...more } });
async function statuses(count: number, send: () => Promise<{ statusCode?: number; status?: number }>) {
  const answers = [];
  for (let sent = 0; sent < count; sent++) answers.push(await send());
  return answers.map(({ statusCode, status }) => statusCode ?? status);
}

test("failed sign-ins are limited by address, without locking out those who were there", async () => {
  desk = await openDesk({ known: reader, guessed: reader }, { rateLimits: { failuresPerMinute: 3 } });
  const made = await makeToken(desk, ["read"]);
  await from("10.0.0.1", "known");
  expect(await statuses(6, () => from("10.0.0.1", "wrong"))).toEqual([401, 401, 401, 429, 429, 429]);

  const guess = await from("10.0.0.1", "guessed");
  expect([guess.statusCode, guess.json().code]).toEqual([429, "rate_limited"]);
  expect(Number(guess.headers["retry-after"])).toSatisfy((seconds: number) => seconds >= 1 && seconds <= 60);
  for (const token of ["known", made.token]) expect((await from("10.0.0.1", token)).statusCode).toBe(200);
  expect((await from("10.0.0.2", "guessed")).statusCode).toBe(200);
  // A flood cannot fill the audit log.
  const codes = (await auditOf(desk, "outcome=refused")).map(({ details }) => details.code);
  expect(codes).toEqual(["rate_limited", "unauthorized", "unauthorized", "unauthorized"]);

  vi.setSystemTime(Date.now() + 61_000);
  expect((await from("10.0.0.1", "guessed")).statusCode).toBe(200);
});

test("requests and refusals are limited by caller, and the SDK tells how long to wait", async () => {
  desk = await openDesk(
    { busy: reader, refused: reader },
    { rateLimits: { requestsPerMinute: 4, failuresPerMinute: 2 } },
  );
  expect(await statuses(5, () => desk.send("busy", "GET /v1/me"))).toEqual([200, 200, 200, 200, 429]);
  expect(await statuses(3, () => desk.send("refused", "POST /v1/queue/pause"))).toEqual([403, 403, 429]);
  expect((await desk.send("refused", "GET /v1/me")).status).toBe(200);
  const client = new Stackyard({ url: await desk.app.listen({ host: "127.0.0.1", port: 0 }), token: "busy" });
  await expect(client.me()).rejects.toMatchObject({ status: 429, retryAfterSeconds: expect.any(Number) });
});

test("only a trusted proxy can say whose request it is", async () => {
  desk = await openDesk({}, { trustProxy: ["10.1.0.0/16"] });
  for (const proxy of ["10.1.2.3", "10.2.2.3"]) await from(proxy, "wrong", { "x-forwarded-for": "192.0.2.7" });
  expect((await auditOf(desk, "outcome=refused")).map(({ address }) => address)).toEqual(["10.2.2.3", "192.0.2.7"]);
});
