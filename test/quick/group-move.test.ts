// References guard a move between backends, and a group of stacks moves together.
import { afterAll, beforeAll, expect, test } from "vitest";
import { limits } from "../../model/limits.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { getDeployment } from "../../store/deployments.js";
import { insertRows } from "../../store/queries.js";
import { openDesk, type Desk } from "../support/desk.js";

const to = "s3://new";

let desk: Desk;
beforeAll(async () => {
  desk = await openDesk({ team: { scopes: ["read", "deploy"], projects: ["shop"] } });
});
afterAll(() => desk.close());

/** Stacks with a state in the store. Each pair is a reader and its upstream. */
async function linked(...links: [string, string][]) {
  const known = new Set((await desk.db.selectFrom("stacks").select("id").execute()).map(({ id }) => id));
  const stacks = [...new Set(links.flat())]
    .filter((id) => !known.has(id))
    .map((id) => {
      const [project, stack] = id.split("/");
      return { id, project, stack, identity: "a", listed: 1, program: "site", backend: "stackyard" };
    });
  await insertRows(desk.db, "stacks", stacks);
  const rows = links.map(([stack_id, upstream_id]) => ({ stack_id, upstream_id, place: "stackyard", linked: 1 }));
  await insertRows(desk.db, "stack_references", rows);
}
const moveAlone = (stack: string, token = "admin") => desk.send(token, `POST /v1/stacks/${stack}/state/move`, { to });
const move = (request: object, token = "admin") => desk.send(token, "POST /v1/state/move", { to, ...request });
const statusesOf = ({ body }) => body.items.map(({ stack, status }) => `${stack} ${status}`).sort();
const movesOf = (stack: string) =>
  desk.db.selectFrom("deployments").select("id").where("stack_id", "=", stack).execute();
const arrive = (stack: string) => desk.db.updateTable("stacks").set({ backend: to }).where("id", "=", stack).execute();

test("a move that would part stacks is refused, with the names that the caller may see and the way on", async () => {
  await linked(["shop/data", "shop/net"], ["shop/app", "shop/data"], ["secret/app", "shop/data"]);
  const { status, body } = await moveAlone("shop/data", "team");
  expect([status, body.code]).toEqual([409, "has_dependents"]);
  expect(body.detail).toContain("shop/net, a stack of others, shop/app. Move them all together.");

  const together = await move({ stacks: ["shop/data"], together: true }, "team");
  expect(together.status).toBe(403);
  expect(JSON.stringify([body, together.body])).not.toContain("secret/");
  expect(await movesOf("shop/data")).toEqual([]);
});

test("a declared link does not hold a stack back, and nor does a stack in another backend", async () => {
  await linked(["free/reader", "free/away"]);
  await arrive("free/away");
  const declaring = await desk.deployedStack({ dependsOn: ["free/reader"] });
  await desk.db.updateTable("stacks").set({ backend: "stackyard" }).where("id", "=", declaring.id).execute();
  expect((await moveAlone("free/reader")).status).toBe(202);
});

test("a reader that comes while the move waits stops it", async () => {
  await linked(["late/a", "late/away"]);
  await arrive("late/away");
  const { id } = (await moveAlone("late/a")).body;
  await linked(["late/reader", "late/a"]);
  await beginDeployment(desk.service, id, false);
  expect((await getDeployment(desk.db, id)).error).toMatchObject({ code: "has_dependents" });
});

test("a selector moves the groups that it covers, and reports the others", async () => {
  await linked(["some/a", "some/b"], ["some/b", "some/a"], ["some/c", "some/d"], ["rest/e", "some/d"]);
  const answer = await move({ project: "some" });
  expect(statusesOf(answer)).toEqual(["some/a queued", "some/b queued", "some/c refused", "some/d refused"]);
  expect(answer.body.items.at(-1).error).toContain("rest/e");
  expect((await move({ stacks: ["some/c", "some/d"] })).body.code).toBe("has_dependents");
  expect((await move({ stacks: ["some/c"], project: "some" })).status).toBe(400);
});

test("a repeat queues nothing twice, and finishes what is left from any member", async () => {
  await linked(["half/a", "half/hub"], ["half/b", "half/hub"], ["half/c", "half/hub"]);
  const request = { stacks: ["half/a"], together: true };
  const { items } = (await move(request)).body;
  expect((await move(request)).body.items).toEqual(items);

  const idOf = (stack: string) => items.find((item) => item.stack === stack).id;
  for (const stack of ["half/a", "half/hub", "half/b"])
    await desk.ask("admin", `POST /v1/deployments/${idOf(stack)}/cancel`, {});
  for (const stack of ["half/a", "half/hub"]) await arrive(stack);
  const again = await move(request);
  expect([statusesOf(again), again.body.alreadyThere]).toEqual([["half/b queued", "half/c queued"], 2]);
  expect([(await movesOf("half/b")).length, (await movesOf("half/c")).length]).toEqual([2, 1]);
});

test("a dry run queues nothing, and no stack joins those that it showed", async () => {
  await linked(["shown/a", "shown/hub"]);
  const request = { stacks: ["shown/hub"], together: true };
  const dryRun = await move({ ...request, dryRun: true });
  expect(statusesOf(dryRun)).toEqual(["shown/a planned", "shown/hub planned"]);
  await linked(["shown/b", "shown/hub"]);
  expect((await move({ ...request, digest: dryRun.body.digest })).body.code).toBe("superseded");
  expect(await movesOf("shown/hub")).toEqual([]);
  const { digest } = (await move({ ...request, dryRun: true })).body;
  expect(statusesOf(await move({ ...request, digest }))).toHaveLength(3);
});

test("a group is not limited by the size of a queue or of a list", async () => {
  const readers = Array.from({ length: limits.queuedPerStack + 1 }, (_none, index) => `large/r${index}`);
  await linked(...readers.map((reader): [string, string] => [reader, "large/hub"]));
  expect((await moveAlone("large/hub")).body.detail).toContain(", and more.");
  const { items } = (await move({ stacks: ["large/r7"], together: true })).body;
  expect(new Set(items.filter(({ status }) => status === "queued").map(({ id }) => id)).size).toBe(readers.length + 1);
});
