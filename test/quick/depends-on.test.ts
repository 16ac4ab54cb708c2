// `dependsOn` in a deployment request.
import { afterAll, beforeAll, expect, test } from "vitest";
import { submitFromWorkflow } from "../../service/deployments/from-temporal.js";
import { refusalOfReference } from "../../service/stacks/references.js";
import { openDesk, type Desk } from "../support/desk.js";

let desk: Desk;
beforeAll(async () => {
  desk = await openDesk({
    team: { scopes: ["read", "deploy"], projects: ["shop"] },
    previewer: { scopes: ["read", "preview"] },
    signup: { scopes: ["signup"], programs: ["site"] },
  });
});
afterAll(() => desk.close());

const send = (stack: string, request: object, token = "admin") =>
  desk.send(token, `POST /v1/stacks/${stack}/deployments`, { operation: "up", program: "site", ...request });
const dependsOnOf = async (stack: string) => (await desk.ask("admin", `GET /v1/stacks/${stack}`)).dependsOn;

test("an up sets it for a new stack, on upstreams that have not run yet, and is audited", async () => {
  await send("shop/accepted", {});
  await desk.ask("admin", "PATCH /v1/stacks/shop/configured?create=true", {});
  const dependsOn = ["shop/accepted", "shop/configured"];
  expect((await send("shop/new", { dependsOn }, "team")).status).toBe(202);
  expect(await dependsOnOf("shop/new")).toEqual(dependsOn);
  const { items } = await desk.ask("admin", "GET /v1/audit?action=stack.configure&target=shop/new");
  expect(items).toMatchObject([
    { actor: { name: "team" }, details: { before: { dependsOn: [] }, after: { dependsOn } } },
  ]);

  await send("shop/new", {});
  expect(await dependsOnOf("shop/new")).toEqual(dependsOn);
  await send("shop/new", { dependsOn: [] });
  expect(await dependsOnOf("shop/new")).toEqual([]);
});

test("the deploy workflow sets it", async () => {
  const upstream = await desk.deployedStack();
  const argument = { project: "shop", stack: "by-workflow", program: "site", dependsOn: [upstream.id] };
  await submitFromWorkflow(desk.service, argument, "key");
  expect(await dependsOnOf("shop/by-workflow")).toEqual([upstream.id]);
});

test("a refused request sets nothing", async () => {
  const [first, second] = [await desk.deployedStack(), await desk.deployedStack()];
  const third = await desk.deployedStack({ dependsOn: [first.id] });
  await desk.ask("admin", "PATCH /v1/stacks/platform/cluster?create=true", {});
  for (const [token, request, code] of [
    ["admin", { dependsOn: [second.id, third.id] }, "dependency_cycle"],
    ["admin", { dependsOn: [third.id], operation: "preview" }, "dependency_cycle"],
    ["admin", { dependsOn: [first.id] }, "dependency_cycle"],
    ["admin", { dependsOn: ["shop/missing"] }, "stack_not_found"],
    ["admin", { dependsOn: [second.id], operation: "refresh" }, "invalid_request"],
    ["admin", { dependsOn: [second.id], profiles: ["missing"] }, "unknown_profile"],
    ["team", { dependsOn: ["platform/cluster"] }, "forbidden"],
    ["previewer", { dependsOn: [second.id], operation: "preview" }, "forbidden"],
    ["signup", { dependsOn: [second.id] }, "forbidden"],
  ] as const) {
    expect((await send(first.id, request, token)).body.code, JSON.stringify(request)).toBe(code);
  }
  expect(await dependsOnOf(first.id)).toEqual([]);
});

test("a preview sets nothing, and may read the stacks that it names", async () => {
  const [upstream, stack] = [await desk.deployedStack(), await desk.deployedStack()];
  const refusalAfter = async (request: object) => {
    const { body } = await send(stack.id, { operation: "preview", ...request });
    return refusalOfReference(desk.db, body.id, upstream.id, "dependencies");
  };
  expect(await refusalAfter({ dependsOn: [upstream.id] })).toBeUndefined();
  expect(await refusalAfter({})).toContain("only the stacks that it depends on in its settings");
  expect(await dependsOnOf(stack.id)).toEqual([]);
});

test("a retry does not undo a later change of the setting", async () => {
  const stack = await desk.deployedStack({ dependsOn: [(await desk.deployedStack()).id] });
  await desk.ask("admin", `PATCH ${stack.path}`, { dependsOn: [] });
  await desk.ask("admin", `POST /v1/deployments/${stack.first}/retry`, {});
  expect(await dependsOnOf(stack.id)).toEqual([]);
});
