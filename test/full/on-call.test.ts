// What on-call does, with the CLI, real workflows and real engines.
import { afterAll, beforeAll, expect, test } from "vitest";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
beforeAll(async () => void (yard = await startYard()));
afterAll(() => yard.stop());

const request = (tag: string) => yard.things({ tag, things: { app: {} } }, { refresh: false });
const cli = async (...args: string[]) => {
  const { code, stdout, stderr } = await yard.cli(args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
};

test("failures are shown by cause, found again, and retried with one command", async () => {
  yard.cloud.put("fail-create", 'the name "app-3f9c" is taken\nthe name "app-77b1" is taken\n');
  const a = await yard.deploy("shop/a", request("a"));
  const b = await yard.deploy("shop/b", request("b"));
  expect([a.status, b.cause]).toEqual(["failed", a.cause]);

  const shown = await cli("failures", "--project", "shop");
  expect(shown).toMatch(new RegExp(`^${a.cause}  2 stacks since .* resource_failed\n.* is taken\n`));
  expect(await cli("stacks", "--cause", a.cause)).toMatch(new RegExp(`shop/a .*${a.id}  ${a.cause} .*\nshop/b `));
  expect(await cli("status", "--since", "1h", "--error", "APP-3F9C")).toMatch(/^ID .*\n.* shop\/a .*\n$/);

  const suggested = /^To retry a group: stackyard (.*)/m.exec(shown)[1];
  await cli(...suggested.replaceAll("'", "").split(" "));
  expect(["shop/a", "shop/b"].map((stack) => yard.cloud.things(stack).map(({ tag }) => tag))).toEqual([["a"], ["b"]]);
  expect(await cli("rollout", "--failed", "--project", "shop")).toBe("No stack's last update has failed.\n");
});

test("a rollout that is throttled tries again by itself, and a failed destroy is retried only when confirmed", async () => {
  await yard.deploy("limited/a", request("old"));
  yard.cloud.put("fail-update", "api error Throttling: Rate exceeded\n");
  expect(await cli("rollout", "--project", "limited", "--set", "tag=new")).toContain("1 succeeded");
  const { items } = await yard.client.deployments({ project: "limited" });
  expect(items.map(({ status }) => status)).toEqual(["succeeded", "failed", "succeeded"]);
  expect(yard.cloud.things("limited/a")).toMatchObject([{ tag: "new" }]);

  yard.cloud.put("fail-delete", "it is still in use\n");
  await yard.deploy("limited/a", { operation: "destroy", refresh: false });
  const retry = ["rollout", "--failed", "--project", "limited", "--destroy"];
  expect((await yard.cli(retry)).stderr).toContain("--yes");
  await cli(...retry, "--yes");
  expect(yard.cloud.things("limited/a")).toEqual([]);
});
