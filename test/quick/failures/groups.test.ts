// GET /failures, a stack's `failure`, and the filters of deployments.
import { afterEach, beforeEach, expect, test } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import { openDesk, type Desk } from "../../support/desk.js";

let desk: Desk;
beforeEach(async () => {
  desk = await openDesk({ eu: { scopes: ["read", "deploy"], selector: "region=eu" } });
});
afterEach(() => desk.close());

const taken = (name: string) => failure("resource_failed", `the bucket "${name}" is taken`);
const denied = failure("resource_failed", "access is denied");

async function run(stackId: string, request: object, error = null as typeof denied | null, token = "admin") {
  const { id } = await desk.ask(token, `POST /v1/stacks/${stackId}/deployments`, request);
  await desk.carryOut(id, error);
  return desk.ask("admin", `GET /v1/deployments/${id}`);
}
const up = { operation: "up", program: "site" };
const groups = async (query = "", token = "admin") => (await desk.ask(token, `GET /v1/failures${query}`)).items;

test("failures are grouped by cause, and a stack leaves its group with its next update", async () => {
  const first = await run("shop/a", up, taken("alpha"));
  await run("shop/b", up);
  const last = await run("shop/b", { operation: "destroy" }, taken("beta"));
  const other = await run("shop/c", up, denied);
  await run("shop/d", up);
  await run("shop/d", { operation: "preview" }, denied);

  const [large, small, ...rest] = await groups();
  expect(large).toMatchObject({ cause: first.cause, code: "resource_failed", count: 2, destroys: 1 });
  expect([large.since, large.latest]).toEqual([first.finishedAt, last.finishedAt]);
  expect(large.message).toBe([first, last].find(({ id }) => id === large.example.deploymentId).error.message);
  expect(small).toMatchObject({ count: 1, example: { project: "shop", stack: "c", deploymentId: other.id } });
  expect(rest).toEqual([]);
  const page = await desk.ask("admin", "GET /v1/failures?limit=1");
  expect([...page.items, ...(await groups(`?cursor=${page.next}`))]).toEqual([large, small]);

  const { items } = await desk.ask("admin", `GET /v1/stacks?cause=${large.cause}`);
  expect(items.map((stack) => stack.failure)).toEqual(
    [first, last].map(({ id, operation, cause, error, finishedAt }) => {
      return { deploymentId: id, operation, cause, code: error.code, message: error.message, at: finishedAt };
    }),
  );

  await run("shop/a", up);
  expect((await desk.ask("admin", "GET /v1/stacks/shop/a")).failure).toBeNull();
  expect(await groups()).toMatchObject([{ count: 1, since: last.finishedAt }, small]);
});

test("a group tells nothing of the stacks that the caller may not see", async () => {
  await run("shop/hidden", up, taken("hidden"));
  await run("shop/apart", up, denied);
  const own = await run("shop/own", { ...up, labels: { region: "eu" } }, taken("own"));
  const expected = [{ count: 1, since: own.finishedAt, message: own.error.message, example: { stack: "own" } }];
  expect(await groups("", "eu")).toMatchObject(expected);
  expect(await groups("?selector=region=eu")).toMatchObject(expected);
  expect((await desk.ask("eu", `GET /v1/deployments?cause=${own.cause}`)).items).toMatchObject([{ id: own.id }]);
});

test("a failure that a worker of the last release records has a group too", async () => {
  const { id } = await run("shop/a", up, denied);
  await desk.db.updateTable("deployments").set({ cause: null, error_text: null }).where("id", "=", id).execute();
  expect(await groups()).toMatchObject([{ cause: "unknown", count: 1, message: denied.message }]);
  expect((await desk.ask("admin", "GET /v1/stacks?cause=unknown")).items).toHaveLength(1);
});

test("deployments are filtered by time, actor and error, whose text stays text", async () => {
  const made = [
    await run("shop/a", { ...up, labels: { region: "eu" } }, failure("program_failed", 'Größe "100%" of a_b!\\')),
    await run("shop/a", up, failure("resource_failed", "1000 of axb"), "eu"),
    await run("shop/a", up),
  ].map(({ id }) => id);
  for (const [day, id] of made.entries()) {
    const created_at = Date.UTC(2026, 0, day + 1);
    await desk.db.updateTable("deployments").set({ created_at }).where("id", "=", id).execute();
  }
  const found = async (filter: Record<string, string>) => {
    const { items } = await desk.ask("admin", `GET /v1/deployments?${new URLSearchParams(filter)}`);
    return items.map(({ id }) => made.indexOf(id));
  };
  expect(await found({ since: "2026-01-02T00:00:00Z" })).toEqual([2, 1]);
  expect(await found({ until: "2026-01-02T01:00:00+01:00" })).toEqual([0]);
  expect(await found({ actor: "eu" })).toEqual([1]);
  expect(await found({ error: "_failed" })).toEqual([1, 0]);
  for (const error of ["GRÖßE", '"100%"', "100%", "a_b", "!\\", "program_failed"])
    expect(await found({ error }), error).toEqual([0]);
  expect(await found({ error: "resources" })).toEqual([]);
  expect(await found({ error: "of", actor: "eu", since: "2026-01-01T00:00:00Z" })).toEqual([1]);
  for (const query of ["since=yesterday", "error=%00", "cause=a'b"])
    expect((await desk.send("admin", `GET /v1/deployments?${query}`)).status).toBe(400);
});
