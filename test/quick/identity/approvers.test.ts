import { afterAll, beforeAll, expect, test } from "vitest";
import { reviewDeployment } from "../../../service/deployments/approvals.js";
import { decideBySignal } from "../../../service/deployments/from-temporal.js";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { format9 } from "../../../store/migrations/format-9.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { auditOf, makeToken, untilReviewed, up } from "../../support/identity.js";

const member = { scopes: ["read", "deploy", "approve"] };

let desk: Desk;
beforeAll(async () => {
  desk = await openDesk({ one: member, two: member, three: member }, { approval: { allowSignals: true } });
});
afterAll(() => desk.close());

async function guarded(settings: object) {
  const stack = await desk.deployedStack();
  await desk.ask("admin", `PATCH ${stack.path}`, { requireApproval: true, ...settings });
  return stack;
}
const approve = (token: string, id: string) => desk.send(token, `POST /v1/deployments/${id}/approve`);
const statusOf = async (id: string) => (await desk.ask("admin", `GET /v1/deployments/${id}`)).status;

test("the requester cannot approve: not itself, not with a token that it made, and not by signal", async () => {
  const id = await untilReviewed(desk, "one", (await guarded({ separateApprover: true })).path);
  const made = await makeToken(desk, ["approve"], {}, "one");
  for (const token of ["one", made.token])
    expect((await approve(token, id)).body.detail).toContain("requires somebody else to approve it");
  await decideBySignal(desk.service, id, "approved");
  expect(await statusOf(id)).toBe("awaiting_approval");
  expect(await auditOf(desk, "action=deployment.approve&outcome=refused")).toHaveLength(3);
  expect((await approve("two", id)).body.approval).toMatchObject({ decision: "approved", decidedBy: "two" });
});

test("the tokens that an administrator's token makes for teammates stand for themselves", async () => {
  const [first, second] = [await makeToken(desk, member.scopes), await makeToken(desk, member.scopes)];
  const id = await untilReviewed(desk, first.token, (await guarded({ separateApprover: true })).path);
  expect([(await approve(first.token, id)).status, (await approve(second.token, id)).status]).toEqual([403, 200]);
});

test("several approvers must be different, and each is on record", async () => {
  const stack = await guarded({ approvers: 2 });
  const id = await untilReviewed(desk, "one", stack.path);
  expect((await approve("one", id)).body).toMatchObject({ status: "awaiting_approval", approval: { decision: null } });
  const made = await makeToken(desk, ["approve"], {}, "one");
  for (const token of ["one", made.token]) expect((await approve(token, id)).status).toBe(409);
  const approvedBy = [{ name: "one" }, { name: "two" }];
  expect((await approve("two", id)).body).toMatchObject({ status: "running", approval: { needed: 2, approvedBy } });
  const entries = await auditOf(desk, `target=${stack.id}&action=deployment.approve`);
  expect(entries.map(({ actor }) => actor.name)).toEqual(["two", "one"]);
  await desk.preview(id, []);
  expect(await reviewDeployment(desk.service, id, false)).toEqual({ status: "proceed" });
  expect(await desk.claim(id)).toHaveProperty("run");
});

test("one rejection decides", async () => {
  const id = await untilReviewed(desk, "one", (await guarded({ approvers: 3 })).path);
  await approve("two", id);
  await desk.ask("three", `POST /v1/deployments/${id}/reject`);
  await expect(reviewDeployment(desk.service, id, false)).rejects.toMatchObject({ code: "rejected" });
});

test.for([{ approvers: 2 }, { separateApprover: true }])("%j counts even after the approval", async (stricter) => {
  const { path } = await guarded({});
  const id = await untilReviewed(desk, "one", path);
  await approve("one", id);
  await desk.ask("two", `PATCH ${path}`, stricter);
  expect(await desk.claim(id)).toEqual({ refusal: "unapproved" });
  await desk.preview(id, []);
  expect(await reviewDeployment(desk.service, id, false)).toMatchObject({ status: "waiting" });
});

test("one person's changes do not ride on another's request", async () => {
  const { path } = await guarded({ separateApprover: true, supersede: true });
  const first = await desk.ask("one", `POST ${path}/deployments`, { ...up, set: { title: "Unseen" } });
  await desk.ask("two", `POST ${path}/deployments`, up);
  expect(await statusOf(first.id)).toBe("queued");
});

test("a wave's approver is not the rollout's requester, and stays on record", async () => {
  const stacks = [await desk.deployedStack(), await desk.deployedStack()];
  for (const { path } of stacks)
    await desk.ask("admin", `PATCH ${path}`, { separateApprover: true, labels: { waves: "" } });
  const { id } = await desk.ask("one", "POST /v1/rollouts", { selector: "waves", waves: [1], approveWaves: true });
  await advanceRollout(desk.service, id);
  await desk.carryOut((await desk.ask("one", `GET /v1/rollouts/${id}/stacks?status=running`)).items[0].deploymentId);
  await advanceRollout(desk.service, id);

  expect((await desk.send("one", `POST /v1/rollouts/${id}/approve`)).status).toBe(403);
  await desk.ask("two", `POST /v1/rollouts/${id}/approve`);
  await desk.ask("two", `POST /v1/rollouts/${id}/cancel`);
  expect((await desk.ask("one", `GET /v1/rollouts/${id}`)).approvals).toMatchObject([{ wave: 2, by: "two" }]);
  const [entry] = await auditOf(desk, `target=${id}&action=rollout.approve`);
  expect(entry).toMatchObject({ actor: { name: "two" }, details: { wave: 2 } });
});

test("an actor and an approval as store format 4 kept them still count", async () => {
  const id = await untilReviewed(desk, "one", (await guarded({ separateApprover: true })).path);
  const { needed, approvedBy, ...approval } = (await approve("two", id)).body.approval;
  const actor = JSON.stringify({ kind: "token", name: "one", ...member });
  await desk.db
    .updateTable("deployments")
    .set({ actor, approval: JSON.stringify(approval) })
    .where("id", "=", id)
    .execute();
  await format9(desk.db, desk.service.store.keys);
  expect((await desk.ask("one", `GET /v1/deployments/${id}`)).approval).toMatchObject({
    needed,
    approvedBy: [{ ownerId: approvedBy[0].ownerId }],
  });
  expect(await desk.claim(id)).toHaveProperty("run");
});
