// The guards with Temporal and Pulumi, judged by what the provider saw. work-guards.test.ts has the whole table.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Stackyard } from "../../client/sdk/index.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
const token = (name: string) => ({ name, token: { env: `TOKEN_${name}` }, scopes: ["read", "deploy"] });

beforeAll(async () => {
  yard = await startYard({
    fileBackend: true,
    settings: { tokens: [token("leaver")] },
    env: { TOKEN_leaver: "leaver-token" },
  });
});
afterAll(() => yard.stop());

const changes = (stack: string, op: "create" | "update" | "delete") => yard.cloud.ledger({ stack, op, event: "end" });
const rolloutBecomes = (id: string, status: string) =>
  until(() => yard.client.rollout(id).then((rollout) => rollout.status === status && rollout));

test.for([
  ["protected", "stack_protected", (stack: string) => yard.client.configure(stack, { protected: true })],
  [
    "needed",
    "has_dependents",
    (stack: string) => yard.client.configure("guards/dependent", { dependsOn: [stack] }, { create: true }),
  ],
] as const)("a destroy is refused if its stack became %s while it awaited approval", async ([name, code, guard]) => {
  const stack = `guards/${name}`;
  await yard.deploy(stack, yard.things());
  const destroy = await yard.deploy(stack, { operation: "destroy", requireApproval: true, refresh: false });
  await guard(stack);
  await yard.client.approve(destroy.id);
  expect(await yard.final(destroy.id)).toMatchObject({ status: "failed", error: { code } });
  expect([changes(stack, "delete"), yard.cloud.things(stack).length]).toEqual([[], 1]);
});

test("a destroy never lifts a stack's demand for approval", async () => {
  const stack = "guards/strict";
  await yard.client.configure(stack, { requireApproval: true }, { create: true });
  expect((await yard.deploy(stack, { operation: "destroy" })).status).toBe("succeeded");
  expect((await yard.client.stack(stack)).settings.requireApproval).toBe(true);

  const first = await yard.deploy(stack, yard.things());
  await yard.client.approve(first.id);
  await yard.final(first.id);
  const destroy = await yard.deploy(stack, { operation: "destroy", refresh: false });
  const behind = await yard.submit(stack, yard.things());
  await yard.client.approve(destroy.id);
  expect((await yard.final(destroy.id)).status).toBe("succeeded");
  expect((await yard.client.wait(behind.id)).status).toBe("awaiting_approval");
  expect([changes(stack, "create").length, yard.cloud.things(stack)]).toEqual([1, []]);
});

test("an up waits for an approval that its stack came to demand after the up had started", async () => {
  const stack = "guards/late";
  await yard.deploy(stack, yard.things());
  // Someone else's lock holds the deployment in its refresh.
  yard.plantLock(stack, { pid: 1, username: "someone", hostname: "elsewhere" });
  const { id } = await yard.submit(stack, yard.things({ things: { a: { value: "new" } } }));
  await until(async () => (await yard.client.logs(id)).includes("locked by"));
  await yard.client.configure(stack, { requireApproval: true });
  rmSync(yard.locksDir(stack), { recursive: true });

  expect((await yard.client.wait(id)).status).toBe("awaiting_approval");
  expect(changes(stack, "update")).toEqual([]);
  await yard.client.approve(id);
  expect((await yard.final(id)).status).toBe("succeeded");
  expect(changes(stack, "update")).toHaveLength(1);
});

test("a rollout halts once the API restarts without its token, and keeps the approver of each wave", async () => {
  await Promise.all(["one", "two"].map((name) => yard.deploy(`waves/${name}`, yard.things())));
  const leaver = new Stackyard({ url: yard.env.STACKYARD_URL, token: "leaver-token" });
  const plan = {
    project: "waves",
    waves: [1],
    approveWaves: true,
    set: { things: { a: { value: "new", gate: "waves" } } },
  };
  const { id } = await leaver.startRollout(plan);
  await yard.cloud.sees({ stack: "waves/one", op: "update", event: "start" });

  const file = join(yard.dir, "stackyard.yaml");
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), tokens: [] }));
  await yard.api.kill();
  await yard.startApi();
  expect((await rolloutBecomes(id, "halted")).reason).toMatch(/"leaver".*removed/);

  yard.cloud.put("waves");
  await yard.client.steerRollout(id, "resume");
  await rolloutBecomes(id, "awaiting_approval");
  expect(changes("waves/two", "update")).toEqual([]);
  await yard.client.steerRollout(id, "approve");
  expect((await rolloutBecomes(id, "succeeded")).approvals).toEqual([{ wave: 2, by: "admin", at: expect.any(String) }]);
});
