// What a list says of a token is what happens when the token is used.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { openDesk, type Desk } from "../../support/desk.js";
import { auditOf, makeToken } from "../../support/identity.js";

const team = { scopes: ["read", "deploy"], projects: ["shop"] } as const;

let desk: Desk;
beforeEach(async () => void (desk = await openDesk({ team })));
afterEach(() => {
  vi.useRealTimers();
  return desk.close();
});

const namesOf = async (query = "") =>
  (await desk.ask("admin", `GET /v1/tokens?${query}`)).items.map(({ name }) => name);

async function lifeOf({ id, token }: { id: string; token: string }) {
  const listed = (await desk.ask("admin", "GET /v1/tokens?ended=true")).items.find((one) => one.id === id);
  const { status, body } = await desk.send(token, "GET /v1/me");
  expect([status, body.grants ?? []]).toEqual([listed.status === "active" ? 200 : 401, listed.grants]);
  return listed;
}

test("revoking a token revokes all that have their rights from it, but no service account", async () => {
  const parent = await makeToken(desk, ["read", "admin"], { name: "parent" });
  const child = await makeToken(desk, ["read"], { name: "child" }, parent.token);
  const grandchild = await makeToken(desk, ["read"], { name: "grandchild" }, child.token);
  const service = await makeToken(desk, ["read"], { name: "service", service: true }, parent.token);
  await makeToken(desk, ["read"], { name: "of-service" }, service.token);
  await desk.ask(child.token, "POST /v1/sessions/browser");

  expect((await desk.ask("admin", `GET /v1/tokens/${parent.id}/work`)).tokens).toEqual(["child", "grandchild"]);
  expect(await desk.ask("admin", `DELETE /v1/tokens/${parent.id}`)).toMatchObject({ status: "revoked" });
  expect([await namesOf(), await namesOf("kind=session")]).toEqual([["of-service", "service"], []]);
  expect([(await lifeOf(grandchild)).status, (await lifeOf(service)).status]).toEqual(["revoked", "active"]);
});

test("a token has its maker's limits, is suspended while its maker is gone, and expires", async () => {
  const made = await makeToken(desk, ["read"], {}, "team");
  expect(await lifeOf(made)).toMatchObject({ status: "active", grants: [{ scopes: ["read"], projects: ["shop"] }] });
  await desk.changeTokens({ team: null });
  expect(await lifeOf(made)).toMatchObject({ status: "suspended", statusReason: 'The token "team" has been removed.' });
  expect(await namesOf()).toEqual(["made"]);
  await desk.changeTokens();
  expect((await lifeOf(made)).status).toBe("active");
  vi.setSystemTime(Date.parse(made.expiresAt));
  expect((await lifeOf(made)).status).toBe("expired");
});

test("asking whether one is signed in is no refusal, but trying a token is", async () => {
  expect((await desk.app.inject({ url: "/v1/me" })).statusCode).toBe(401);
  expect(await auditOf(desk, "outcome=refused")).toEqual([]);
  await desk.send("wrong", "GET /v1/me");
  expect(await auditOf(desk, "outcome=refused")).toHaveLength(1);
});
