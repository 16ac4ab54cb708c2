// What a request may hold, and what users are told of it afterwards.
import { afterAll, beforeAll, expect, test } from "vitest";
import { reportLines } from "../../cli/view/deployment.js";
import { waveLines } from "../../cli/view/rollout.js";
import { stackTable } from "../../cli/view/stack.js";
import { failure } from "../../model/deployments/status.js";
import { limits } from "../../model/limits.js";
import { reviewDeployment } from "../../service/deployments/approvals.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { appendEvents } from "../../service/deployments/events.js";
import { finishDeployment } from "../../service/deployments/finish.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { withDeployment } from "../../store/deployments.js";
import { readEvents } from "../../store/events.js";
import { openDesk, type Desk } from "../support/desk.js";
import { fixturePrograms } from "../support/yard.js";

let desk: Desk;
beforeAll(async () => {
  desk = await openDesk({}, { programs: ["programs", fixturePrograms] });
});
afterAll(() => desk.close());

const broke = failure("resource_failed", "planned");
const get = (path: string) => desk.ask("admin", `GET ${path}`);
const post = (stack, request: object) =>
  desk.send("admin", `POST ${stack.path}/deployments`, { operation: "up", ...request });
const submit = async (stack, request: object = {}) => (await post(stack, request)).body.id;
const refusal = (detail: RegExp) => ({
  status: 400,
  body: { code: "invalid_request", detail: expect.stringMatching(detail) },
});
const entries = (count: number, from = 0) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`k${from + n}`, "v"]));

const withSecrets = {
  program: "things",
  inputs: { cloud: "c", pin: "planted-pin", print: "uses planted-pin here" },
  secrets: { password: "planted-password" },
  config: { apiKey: { value: "planted-key", secret: true } },
};

test("a mask that is sent back is refused, naming its field", async () => {
  const stack = await desk.deployedStack(withSecrets);
  const { inputs, secrets, config } = await get(stack.path);
  expect(await post(stack, { inputs: { ...inputs, tag: "edited" } })).toMatchObject({
    status: 400,
    body: { issues: [{ path: "inputs.pin" }, { path: "inputs.print" }] },
  });
  expect(await post(stack, { set: { pin: inputs.pin } })).toMatchObject(refusal(/set\.pin/));
  expect(await post(stack, { secrets })).toMatchObject(refusal(/secrets\.password/));
  expect(await post(stack, { config })).toMatchObject(refusal(/config\.shop:apiKey/));
  expect(await post(stack, { setConfig: { db: { hosts: [inputs.pin] } } })).toMatchObject(
    refusal(/setConfig\.db\.hosts\.0/),
  );
  expect(
    await desk.send("admin", "POST /v1/rollouts", { selector: stack.selector, set: { pin: inputs.pin } }),
  ).toMatchObject(refusal(/set\.pin/));

  const other = { path: "/v1/stacks/shop/copy" };
  expect(await post(other, { program: "things", inputs })).toMatchObject(refusal(/inputs\.pin/));
  expect(
    (await post(other, { program: "things", inputs: { cloud: "c", print: "the word [secret] in prose" } })).status,
  ).toBe(202);
});

test("a deployment shows its request, and none of its secrets", async () => {
  const stack = await desk.deployedStack(withSecrets);
  expect((await get(`/v1/deployments/${stack.first}`)).request).toEqual({
    program: "things",
    inputs: { cloud: "c", pin: "[secret]", print: "uses [secret] here" },
    secrets: { password: "[secret]" },
    config: { apiKey: { value: "[secret]", secret: true } },
  });
  const patched = await post(stack, { set: { pin: "planted-new", tag: "t", print: null }, refresh: false });
  expect(patched.body.request).toEqual({ set: { pin: "[secret]", tag: "t", print: null }, refresh: false });
  const overridden = await post(stack, { inputs: { cloud: "c", pin: "planted-a" }, set: { pin: "planted-b" } });
  const unchecked = await post(stack, { operation: "refresh", set: { pin: "planted-c" } });
  expect([overridden.body.request, unchecked.body.request]).toEqual([{ inputs: { cloud: "c", pin: "[secret]" } }, {}]);
});

test("a request that fails before it applies says so, and so does a bare up after it", async () => {
  const stack = await desk.deployedStack({ inputs: { seats: 5 } });
  const id = await submit(stack, { set: { seats: 77 } });
  await beginDeployment(desk.service, id, false);
  await finishDeployment(desk.service, id, broke);
  const failed = await get(`/v1/deployments/${id}`);
  expect(failed).toMatchObject({ applied: false, request: { set: { seats: 77 } } });
  expect(reportLines(failed).join("\n")).toMatch(/not applied.*\n.*77/);
  expect(await get(`/v1/deployments/${id}/logs`)).toContain("the request was not applied");

  const logOfBareUp = async () => get(`/v1/deployments/${(await desk.carryOut(await submit(stack))).id}/logs`);
  expect(await logOfBareUp()).toContain(`the changes that ${id} asked for were not applied`);
  expect(await logOfBareUp()).not.toContain("not applied");
  const applied = await desk.carryOut(await submit(stack, { set: { seats: 78 } }), broke);
  expect(await get(`/v1/deployments/${applied.id}/logs`)).not.toContain("not applied");
  expect(await logOfBareUp()).not.toContain("not applied");
});

test.for(["detect-drift", "preview", "refresh"])("a stack still shows as failed after a %s", async (operation) => {
  const stack = await desk.deployedStack();
  const failed = await desk.carryOut(await submit(stack), broke);
  await desk.carryOut(await submit(stack, { operation }));
  const { items } = await get(`/v1/stacks?selector=${stack.selector}`);
  expect(items).toMatchObject([{ lastUpdate: { id: failed.id, status: "failed" }, lastDeployment: { operation } }]);
  expect(stackTable(items).join("\n")).toMatch(/ \d+ +failed /);
});

test("a rollout says what its stacks wait for", async () => {
  const stack = await desk.deployedStack();
  const ahead = await submit(stack);
  await desk.ask("admin", `POST ${stack.path}/pause`);
  const { id } = await desk.ask("admin", "POST /v1/rollouts", { selector: stack.selector });
  await advanceRollout(desk.service, id);
  const waitingFor = async () => (await get(`/v1/rollouts/${id}`)).waitingFor;
  expect(waveLines(await get(`/v1/rollouts/${id}`), { bars: false }).join("\n")).toContain(`${stack.id} is paused`);

  await desk.ask("admin", `POST ${stack.path}/resume`);
  expect(await waitingFor()).toEqual([`${stack.id} waits for ${ahead}, which is ahead in its queue`]);
  await desk.carryOut(ahead);
  expect(await waitingFor()).toEqual([]);

  const member = (await desk.ask("admin", `PATCH ${stack.path}`, { requireApproval: true })).lastDeployment.id;
  await beginDeployment(desk.service, member, false);
  const early = await desk.send("admin", `POST /v1/deployments/${member}/approve`);
  expect(early).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining("does not wait for approval yet") },
  });
  await reviewDeployment(desk.service, member, false);
  expect(await waitingFor()).toEqual([`${stack.id} waits for the approval of ${member}`]);
});

test.for([
  ['{"operation": "up", "set": {"a": [{"__proto__": {}}]}}', /set\.a\.0\.__proto__/],
  ['{"operation": "up", "set": {"\\u005f_proto__": 1}}', /set\.__proto__/],
  ['{"operation": "up", "set": {"constructor": {"prototype": 1}}}', /set\.constructor\.prototype/],
  ['{"operation": "up", "secrets": {"a": "planted}}', /^The body is not valid JSON\.$/],
] as const)("the body %s is refused with its cause", async ([payload, detail]) => {
  const headers = { authorization: "Bearer admin", "content-type": "application/json" };
  const response = await desk.app.inject({ method: "POST", url: "/v1/stacks/shop/a/deployments", headers, payload });
  expect({ status: response.statusCode, body: response.json() }).toMatchObject(refusal(detail));
});

test("labels, selectors and a request's lists hold up to their limits, and are refused by name above them", async () => {
  const stack = await desk.deployedStack();
  const label = (labels: object) => desk.send("admin", `PATCH ${stack.path}`, { labels });
  expect(await label(entries(20_000))).toMatchObject(refusal(/labels: must have at most 200/));
  expect((await label(entries(limits.labels - 1))).status).toBe(200);
  expect(await label(entries(1, 500))).toMatchObject(refusal(/A stack can have at most 200 labels/));
  expect((await label({ k0: null, ...entries(1, 500) })).status).toBe(200);

  const selector = (terms: number) => Object.keys(entries(terms, 1)).join(",");
  expect((await get(`/v1/stacks?selector=${selector(limits.selectorTerms)}`)).items).toHaveLength(1);
  const tooLong = selector(limits.selectorTerms + 1);
  expect(await desk.send("admin", `GET /v1/stacks?selector=${tooLong}`)).toMatchObject(refusal(/at most 20 terms/));
  expect(await desk.send("admin", "POST /v1/rollouts", { selector: tooLong })).toMatchObject(
    refusal(/at most 20 terms/),
  );

  for (const field of ["secrets", "config", "setConfig"]) {
    expect((await post(stack, { [field]: entries(limits.entries) })).status).toBe(202);
    expect(await post(stack, { [field]: entries(limits.entries + 1) })).toMatchObject(
      refusal(new RegExp(`${field}: must have at most`)),
    );
  }
  expect(await post(stack, { targets: Array(limits.entries + 1).fill("**") })).toMatchObject(refusal(/targets/));
});

test("a large log is read in small pieces, and whole", async () => {
  const id = await submit(await desk.deployedStack());
  const texts = Array.from({ length: 100 }, (_, n) => `${n}`.padEnd(32 * 1024, "."));
  await withDeployment(desk.db, id, (trx, row) =>
    appendEvents(
      trx,
      row,
      texts.map((text) => ({ type: "log", data: { text } })),
    ),
  );
  expect(await readEvents(desk.db, id, 0, "log")).toHaveLength(4);
  const stall = 'stackyard: waiting for a worker. None of the pool "default" is running.\n';
  expect(await get(`/v1/deployments/${id}/logs`)).toBe(texts.join("") + stall);
});
