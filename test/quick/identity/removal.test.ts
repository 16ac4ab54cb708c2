// What becomes of the work, the tokens and the approvals of somebody who is removed.
import { afterAll, beforeAll, expect, test } from "vitest";
import { auditSettings } from "../../../service/audit/settings.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { startSession } from "../../../service/identity/people.js";
import { submitDriftCheck } from "../../../service/stacks/drift.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { auditOf, makeToken, untilReviewed } from "../../support/identity.js";

const rules = [{ group: "ops", role: "admin" }];
let desk: Desk;
beforeAll(async () => {
  const signIn = { issuer: "http://127.0.0.1:1", clientId: "stackyard", rules };
  desk = await openDesk({}, { publicUrl: "http://127.0.0.1:7420", signIn });
});
afterAll(() => desk.close());

async function signIn(name: string) {
  const { token } = await startSession(
    desk.service,
    desk.service.settings.signIn!,
    { subject: name, name, groups: ["ops"] },
    "",
  );
  const { id } = (await desk.ask("admin", "GET /v1/people")).items.find((person) => person.name === name);
  return { token, id };
}

async function checkDrift(stack: { id: string; path: string }) {
  await submitDriftCheck(desk.service, stack.id);
  const { id } = (await desk.ask("admin", `GET ${stack.path}`)).lastDeployment;
  if (await beginDeployment(desk.service, id, false)) await desk.carryOut(id);
  return (await desk.ask("admin", `GET ${stack.path}`)).lastDriftCheck.status;
}

test("a removal lists the work that it stops, and a drift check that then fails shows as a failure", async () => {
  const [person, stack] = [await signIn("first"), await desk.deployedStack()];
  const made = await makeToken(desk, ["read", "deploy"], {}, person.token);
  await desk.ask(made.token, `PATCH ${stack.path}`, { drift: { cron: "@daily" } });
  const work = [{ kind: "drift", target: stack.id, canHandOver: true }];
  for (const path of [`people/${person.id}`, `tokens/${made.id}`])
    expect((await desk.ask("admin", `GET /v1/${path}/work`)).items).toEqual(work);

  expect(await desk.ask("admin", `DELETE /v1/people/${person.id}`)).toMatchObject({ stopped: work, handedOver: [] });
  expect(await checkDrift(stack)).toBe("failed");
  expect((await desk.ask("admin", `GET /v1/stacks?failed=true&selector=${stack.selector}`)).items).toHaveLength(1);
});

test("a service account outlives its maker, and takes over their work if it has the rights", async () => {
  const [person, stack] = [await signIn("second"), await desk.deployedStack()];
  await desk.ask(person.token, `PATCH ${stack.path}`, { drift: { cron: "@daily" } });
  const account = (scopes: string[], service = true) => makeToken(desk, scopes, { service }, person.token);
  const [reader, deployer, personal] = [
    await account(["read"]),
    await account(["read", "deploy"]),
    await account(["deploy"], false),
  ];
  const remove = (heir: string) => desk.send("admin", `DELETE /v1/people/${person.id}?handOverTo=${heir}`);

  expect([(await remove(reader.id)).status, (await remove(personal.id)).status]).toEqual([403, 400]);
  expect((await remove(deployer.id)).body).toMatchObject({ stopped: [], handedOver: [{ kind: "drift" }] });
  expect(await checkDrift(stack)).toBe("succeeded");
  expect([
    (await desk.send(deployer.token, "GET /v1/me")).status,
    (await desk.send(personal.token, "GET /v1/me")).status,
  ]).toEqual([200, 401]);
  expect(await auditOf(desk, "action=work.handover&outcome=allowed")).toHaveLength(1);
  expect(
    (await desk.send(deployer.token, "POST /v1/tokens", { name: "more", scopes: ["read"], service: true })).status,
  ).toBe(403);
});

test("one person is one approver through a removal, and an approval ends with its giver's rights", async () => {
  const stack = await desk.deployedStack();
  await desk.ask("admin", `PATCH ${stack.path}`, { requireApproval: true, approvers: 2 });
  const id = await untilReviewed(desk, "admin", stack.path);
  const approve = async (token: string) => (await desk.ask(token, `POST /v1/deployments/${id}/approve`)).approval;
  const person = await signIn("third");
  await approve(person.token);
  await desk.ask("admin", `DELETE /v1/people/${person.id}`);

  const again = await signIn("third");
  const disguised = await makeToken(desk, ["approve"], { name: "fourth" }, again.token);
  expect(await approve(disguised.token)).toMatchObject({
    decision: null,
    approvedBy: [{ name: "fourth", owner: "third" }],
  });
  await desk.ask("admin", `DELETE /v1/people/${again.id}`);
  expect(await approve((await signIn("fifth")).token)).toMatchObject({
    decision: null,
    approvedBy: [{ name: "fifth" }],
  });
});

test("where people sign in, the tokens that the admin token makes all count as that token", async () => {
  const stack = await desk.deployedStack();
  await desk.ask("admin", `PATCH ${stack.path}`, { requireApproval: true, separateApprover: true });
  const [one, other] = [await makeToken(desk, ["read", "deploy"]), await makeToken(desk, ["approve"])];
  const id = await untilReviewed(desk, one.token, stack.path);
  expect((await desk.send(other.token, `POST /v1/deployments/${id}/approve`)).body.detail).toContain(
    "requires somebody else to approve it",
  );
});

test("a change of the settings is on record once, whichever processes find it", async () => {
  const policies = [{ name: "none", deny: "true" }];
  const changed = {
    ...desk.service,
    settings: { ...desk.service.settings, policies, backendUrl: "postgres://user:canary@db" },
  };
  await auditSettings(desk.service, "workers");
  for (const kind of ["APIs", "workers", "APIs"]) await auditSettings(changed as never, kind);
  const entries = await auditOf(desk, "action=settings.change");
  expect(entries).toMatchObject([
    { details: { changed: ["backendUrl", "policies"], before: { policies: [] }, after: { policies } } },
  ]);
  expect(JSON.stringify(entries)).not.toContain("canary");
});
