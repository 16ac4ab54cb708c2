import fc from "fast-check";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { isAllowed } from "../../../model/identity/access.js";
import { scopes, withinGrants } from "../../../model/identity/grants.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { pruneTokens } from "../../../service/identity/tokens.js";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { submitDriftCheck } from "../../../service/stacks/drift.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { auditOf, makeToken, up } from "../../support/identity.js";

const DAY = 86_400_000;
const inDays = (days: number) => new Date(Date.now() + days * DAY).toISOString();

let desk: Desk;
beforeAll(async () => {
  desk = await openDesk({ team: { scopes: ["read", "deploy"], projects: ["shop"], profiles: ["tenants"] } });
});
afterEach(async () => {
  vi.useRealTimers();
  await desk.changeTokens();
});
afterAll(() => desk.close());

test("a token works at once, is shown once, and is stored only as a hash", async () => {
  const made = await desk.send("admin", "POST /v1/tokens", { name: "reader", scopes: ["read"] });
  expect(made).toMatchObject({ status: 201, body: { token: expect.stringMatching(/^styd_[0-9a-f]{64}$/) } });
  const { id, token, expiresAt } = made.body;
  expect(Math.round((Date.parse(expiresAt) - Date.now()) / DAY)).toBe(30);
  expect(await desk.ask(token, "GET /v1/me")).toMatchObject({
    name: "reader",
    tokenId: id,
    scopes: ["read"],
    expiresAt,
  });
  expect((await desk.send(token, "POST /v1/queue/pause")).status).toBe(403);

  const { items } = await desk.ask("admin", "GET /v1/tokens");
  expect(items[0]).toMatchObject({ id, createdBy: "admin", lastUsedAt: expect.any(String) });
  const stored = [items, await desk.db.selectFrom("tokens").selectAll().execute(), await auditOf(desk, "")];
  expect(JSON.stringify(stored)).not.toContain(token.slice(5));
});

test.for([
  [{ scopes: ["secrets"] }, 403, "cannot give the right to see secrets"],
  [{ projects: ["bank"] }, 403, 'cannot give the right to read in "bank"'],
  [{ profiles: ["prod"] }, 403, 'cannot give the profile "prod"'],
  [{ scopes: ["signup"], programs: ["site"], newStacks: { profiles: ["prod"] } }, 403, 'the profile "prod"'],
  [{ scopes: ["signup"] }, 400, "programs: the scope signup needs"],
  [{ programs: ["site"] }, 400, "programs: goes with the scope signup"],
  [{ scopes: [] }, 400, "scopes"],
  [{ selector: "a==b==c" }, 400, "selector"],
  [{ name: "admin" }, 400, "is taken"],
  [{ expiresAt: "2020-01-01T00:00:00Z" }, 400, "expiresAt: must be between now and"],
  [{ expiresAt: inDays(400) }, 400, "at most 366 days"],
])("%j is refused", async ([fields, status, reason]) => {
  const answer = await desk.send("team", "POST /v1/tokens", { name: "x", scopes: ["read"], ...fields });
  expect(answer).toMatchObject({ status, body: { detail: expect.stringContaining(reason) } });
});

test("a token has its maker's limits, and loses what its maker loses", async () => {
  const { token } = await makeToken(desk, ["read", "deploy"], {}, "team");
  const grants = [{ scopes: ["read", "deploy"], projects: ["shop"], profiles: ["tenants"] }];
  expect(await desk.ask(token, "GET /v1/me")).toMatchObject({ grants, owner: "team" });
  expect((await desk.send(token, "POST /v1/stacks/shop/a/deployments", { ...up, profiles: ["prod"] })).status).toBe(
    403,
  );
  await desk.changeTokens({ team: { scopes: ["read"] } });
  expect((await desk.ask(token, "GET /v1/me")).scopes).toEqual(["read"]);
  await desk.changeTokens({ team: null });
  expect((await desk.send(token, "GET /v1/me")).status).toBe(401);
});

test("a token may do exactly what both it and its maker may", () => {
  const some = (...names: string[]) => fc.option(fc.subarray(names), { nil: undefined });
  const grant = fc.record({
    scopes: fc.subarray([...scopes]),
    projects: some("a", "b"),
    profiles: some("p", "q"),
    programs: some("x", "y"),
    selector: fc.constantFrom(undefined, "tier=free", "tier!=free", "eu", "!eu,tier"),
  });
  const target = fc.record({
    project: fc.constantFrom("a", "b"),
    profiles: fc.subarray(["p", "q"]),
    program: fc.constantFrom("x", "y"),
    labels: fc.constantFrom({}, { tier: "free" }, { tier: "paid", eu: "" }),
  });
  const permission = fc.constantFrom("read", "readSecrets", "deploy", "preview", "signup", "override", "approve");
  const property = fc.property(
    grant,
    fc.array(grant, { maxLength: 3 }),
    permission,
    target,
    (own, makers, asked, on) => {
      // The schema refuses a list of programs beside `deploy`.
      if (own.scopes.includes("deploy")) own.programs = undefined;
      const may = (grants) => isAllowed({ kind: "token", name: "t", grants }, asked, on);
      expect(may(withinGrants(own, makers))).toBe(may([own]) && may(makers));
    },
  );
  fc.assert(property, { seed: 14, numRuns: 5000 });
});

test("a token expires, and no later than the token that made it", async () => {
  const parent = await makeToken(desk, ["read"], { expiresAt: inDays(1) });
  const child = await makeToken(desk, ["read"], {}, parent.token);
  expect(child.expiresAt).toBe(parent.expiresAt);
  const longer = { name: "x", scopes: ["read"], expiresAt: inDays(2) };
  expect((await desk.send(parent.token, "POST /v1/tokens", longer)).status).toBe(400);

  vi.setSystemTime(Date.now() + DAY + 1000);
  const answer = await desk.send(parent.token, "GET /v1/me");
  expect(answer).toMatchObject({ status: 401, body: { detail: `This token expired at ${parent.expiresAt}.` } });
  const listed = async (query = "") => (await desk.ask("admin", `GET /v1/tokens${query}`)).items.map(({ id }) => id);
  expect(await listed()).not.toContain(parent.id);
  expect(await listed("?ended=true")).toContain(parent.id);
});

test("a chain of tokens has an end", async () => {
  let token = "admin";
  for (let depth = 0; depth < 5; depth++) token = (await makeToken(desk, ["read"], {}, token)).token;
  expect((await desk.send(token, "POST /v1/tokens", { name: "x", scopes: ["read"] })).body.detail).toContain(
    "chain of 5",
  );
});

test("without `admin`, a token sees and revokes only itself and what it made", async () => {
  const [first, second] = [await makeToken(desk, ["read"], {}, "team"), await makeToken(desk, ["read"], {}, "team")];
  const child = await makeToken(desk, ["read"], {}, first.token);
  expect((await desk.ask(first.token, "GET /v1/tokens")).items).toMatchObject([{ id: child.id }]);
  expect((await desk.send(second.token, `DELETE /v1/tokens/${first.id}`)).status).toBe(404);
  await desk.ask(second.token, `DELETE /v1/tokens/${second.id}`);
  await desk.ask("team", `DELETE /v1/tokens/${first.id}`);
  for (const { token } of [first, second, child]) expect((await desk.send(token, "GET /v1/me")).status).toBe(401);

  expect(await auditOf(desk, `target=${first.id}`)).toMatchObject([
    { action: "token.revoke", actor: { name: "team" } },
    { action: "token.create", actor: { name: "team" }, details: { scopes: ["read"] } },
  ]);
  expect((await auditOf(desk, `actor=${first.id}`))[0]).toMatchObject({ outcome: "refused", actor: { owner: "team" } });
});

test("revoking stops a queued deployment, a started one's next step, a rollout and a schedule", async () => {
  const { id, token } = await makeToken(desk, ["deploy"], { name: "leaked" });
  const [queued, started, rolled, scheduled] = [
    await desk.deployedStack(),
    await desk.deployedStack(),
    await desk.deployedStack(),
    await desk.deployedStack(),
  ];
  const waiting = await desk.ask(token, `POST ${queued.path}/deployments`, up);
  const running = await desk.ask(token, `POST ${started.path}/deployments`, up);
  await beginDeployment(desk.service, running.id, false);
  const rollout = await desk.ask(token, "POST /v1/rollouts", { selector: rolled.selector });
  await desk.ask(token, `PATCH ${scheduled.path}`, { drift: { cron: "@daily" } });
  await desk.ask("admin", `DELETE /v1/tokens/${id}`);

  expect(await beginDeployment(desk.service, waiting.id, false)).toBeNull();
  expect(await desk.claim(running.id)).toEqual({ refusal: "forbidden" });
  await advanceRollout(desk.service, rollout.id);
  const halted = { status: "halted", reason: expect.stringContaining("has been revoked") };
  expect(await desk.ask("admin", `GET /v1/rollouts/${rollout.id}`)).toMatchObject(halted);
  // The refusal outlasts the token's row.
  vi.setSystemTime(Date.now() + 200 * DAY);
  await pruneTokens(desk.service);
  await submitDriftCheck(desk.service, scheduled.id);
  const check = (await desk.ask("admin", `GET ${scheduled.path}`)).lastDeployment.id;
  expect(await beginDeployment(desk.service, check, false)).toBeNull();

  expect(await auditOf(desk, "actor=leaked&outcome=refused")).toMatchObject([
    { action: "deployment.finish", target: scheduled.id, via: "drift schedule" },
    { action: "deployment.request", target: rollout.id, via: `rollout ${rollout.id}` },
    { action: "deployment.finish", target: queued.id, via: null, details: { code: "forbidden" } },
  ]);
});

test("revoking ends an open stream and a long wait", async () => {
  const { id, token } = await makeToken(desk, ["read"]);
  const deployment = await desk.ask("admin", `POST ${(await desk.deployedStack()).path}/deployments`, up);
  const address = `${await desk.app.listen({ host: "127.0.0.1", port: 0 })}/v1/deployments/${deployment.id}`;
  const headers = { authorization: `Bearer ${token}` };
  const wait = fetch(`${address}?wait=3600`, { headers });
  const stream = await fetch(`${address}/events`, { headers });
  expect(stream.status).toBe(200);

  await desk.ask("admin", `DELETE /v1/tokens/${id}`);
  expect(await stream.text()).toContain('"queued"');
  expect((await wait).status).toBe(401);
});
