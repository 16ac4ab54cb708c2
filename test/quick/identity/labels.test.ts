// Rights that are limited by a label selector.
import { afterAll, beforeAll, expect, test } from "vitest";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { recordRemoval } from "../../../service/state/readings.js";
import { replaceResources } from "../../../store/resources.js";
import { getStack } from "../../../store/stacks.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { up } from "../../support/identity.js";

let desk: Desk;
beforeAll(async () => {
  const policy = (team: string) => ({ name: team, selector: `ruled=${team}`, level: "warn", when: "true" });
  desk = await openDesk(
    {
      red: { scopes: ["read", "deploy", "admin"], selector: "team=red" },
      not_hidden: { scopes: ["read"], selector: "team,team!=hidden" },
      sandbox: { scopes: ["read", "secrets"], selector: "env=sandbox" },
    },
    { policies: [policy("red"), policy("hidden")] },
  );
});
afterAll(() => desk.close());

async function stackOf(name: string, team: string) {
  const id = `shop/${name}`;
  const path = `/v1/stacks/${id}`;
  const first = (await desk.ask("admin", `POST ${path}/deployments`, { ...up, labels: { team } })).id;
  await desk.carryOut(first);
  const resource = {
    urn: `urn:pulumi:${name}::shop::a:b:C::thing`,
    id: name,
    parent: null,
    protect: false,
    external: false,
  };
  await replaceResources(desk.db, await getStack(desk.db, id), [resource]);
  return { id, path, first };
}

test("no list, count, search or error shows a stack out of reach", async () => {
  const own = await stackOf("own", "red");
  const hidden = await stackOf("hidden", "hidden");
  await desk.ask("admin", `PATCH ${own.path}`, { labels: { ruled: "red" } });
  await desk.ask("admin", `PATCH ${hidden.path}`, { labels: { ruled: "hidden" } });
  await desk.ask("admin", `PATCH ${hidden.path}`, { dependsOn: [own.id] });
  await desk.ask("admin", "PATCH /v1/shared-values/for-hidden", { selector: "team=hidden", inputs: { a: 1 } });
  await desk.ask("admin", "PATCH /v1/shared-values/for-all", { project: "shop", inputs: { a: 1 } });
  const both = await desk.ask("admin", "POST /v1/rollouts", { project: "shop", dryRun: true });
  const started = await desk.ask("red", "POST /v1/rollouts", { project: "shop", dryRun: true });
  expect(started.counts.pending).toBe(1);

  const lists = ["stacks", "deployments", "resources", "resources?q=thing", "rollouts", "policies", "shared-values"];
  for (const token of ["red", "not_hidden"]) {
    for (const list of [...lists, "shared-values/for-all/stacks"]) {
      const page = await desk.ask(token, `GET /v1/${list}`);
      expect([list, page.items.length, JSON.stringify(page).includes("hidden")]).toEqual([list, 1, false]);
    }
    // A page is full of what the caller may see, and promises no other.
    expect(await desk.ask(token, "GET /v1/deployments?limit=1")).toMatchObject({
      items: [{ id: own.first }],
      next: null,
    });
    expect((await desk.ask(token, "GET /v1/programs/site/versions")).items).toMatchObject([{ stacks: 1 }]);
    expect((await desk.send(token, `GET /v1/rollouts/${both.id}`)).status).toBe(403);
    expect(await desk.send(token, `GET ${hidden.path}`)).toEqual(await desk.send(token, "GET /v1/stacks/shop/none"));
  }
  const { items } = await desk.ask("red", "GET /v1/audit");
  expect(new Set(items.map(({ target }) => target))).toEqual(new Set([own.id]));

  const destroy = await desk.send("red", `POST ${own.path}/deployments`, { operation: "destroy" });
  expect(destroy.body.detail).toBe("shop/own cannot be removed while other stacks depend on it: a stack of others.");
  const third = await stackOf("third", "red");
  await desk.ask("admin", `PATCH ${third.path}`, { dependsOn: [hidden.id] });
  const cycle = await desk.send("red", `PATCH ${own.path}`, { dependsOn: [third.id] });
  expect([cycle.body.code, cycle.body.detail.includes("hidden")]).toEqual(["dependency_cycle", false]);
});

test("a new stack must get labels in the caller's reach, and another's stack cannot be claimed", async () => {
  const labels = { team: "red" };
  const path = "/v1/stacks/shop/fresh";
  expect((await desk.send("red", `POST ${path}/deployments`, up)).status).toBe(403);
  const preview = await desk.ask("red", `POST ${path}/deployments`, { ...up, operation: "preview", labels });
  expect((await desk.carryOut(preview.id)).status).toBe("succeeded");
  await desk.ask("red", `GET /v1/deployments/${preview.id}`);
  expect((await desk.send("red", `POST ${path}/deployments`, up)).status).toBe(403);
  const made = await desk.ask("red", `POST ${path}/deployments`, { ...up, labels });
  expect((await desk.carryOut(made.id)).status).toBe("succeeded");

  const others = await stackOf("others", "blue");
  for (const operation of ["up", "preview"]) {
    expect((await desk.send("red", `POST ${others.path}/deployments`, { operation, labels })).status).toBe(403);
  }
  expect((await desk.send("red", `PATCH ${others.path}?create=true`, { labels })).status).toBe(403);
  expect((await desk.send("red", "POST /v1/apply", { stacks: [{ stack: others.id, labels }] })).status).toBe(403);
});

test("a list of tenants makes stacks in the caller's reach", async () => {
  const stacks = [{ stack: "shop/listed", program: "site", labels: { team: "red" } }];
  const { rollouts } = await desk.ask("red", "POST /v1/apply", { stacks });
  await desk.ask("red", `GET /v1/rollouts/${rollouts[0].id}`);
  await advanceRollout(desk.service, rollouts[0].id);
  expect(await desk.ask("red", "GET /v1/stacks/shop/listed")).toMatchObject({ labels: { team: "red" }, queued: 1 });
});

test("labels can neither give a stack away nor give more rights on it", async () => {
  const { path } = await stackOf("relabelled", "red");
  const detailOf = async (labels: object) => (await desk.send("red", `PATCH ${path}`, { labels })).body.detail;
  expect(await detailOf({ team: "blue" })).toContain("would lose the stack");
  expect(await detailOf({ env: "sandbox" })).toContain("they give others the right to see secrets");
  await desk.ask("red", `PATCH ${path}`, { labels: { env: "test" } });
  await desk.ask("admin", `PATCH ${path}`, { labels: { env: "sandbox" } });
});

test("queued work is refused once its stack has left the requester's reach", async () => {
  const { path } = await stackOf("moved", "red");
  const { id } = await desk.ask("red", `POST ${path}/deployments`, up);
  await desk.ask("admin", `PATCH ${path}`, { labels: { team: "blue" } });
  expect(await beginDeployment(desk.service, id, false)).toBeNull();
  expect((await desk.ask("admin", `GET /v1/deployments/${id}`)).error.code).toBe("forbidden");
});

test.for(["red", "hidden"])("the history of a destroyed stack of the team %s stays that team's", async (team) => {
  const { path, first } = await stackOf(`gone-${team}`, team);
  const { id } = await desk.ask("admin", `POST ${path}/deployments`, { operation: "destroy" });
  await beginDeployment(desk.service, id, false);
  await recordRemoval(desk.service, id);
  expect((await desk.send("admin", `GET ${path}`)).status).toBe(404);

  const isOwn = team === "red";
  expect((await desk.send("red", `GET /v1/deployments/${first}`)).status).toBe(isOwn ? 200 : 403);
  const again = await desk.send("red", `POST ${path}/deployments`, { ...up, labels: { team: "red" } });
  expect(again.status).toBe(isOwn ? 202 : 403);
});
