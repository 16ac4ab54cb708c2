// The settings and the shared sets of a list of tenants.
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { tenantSchema } from "../../model/fleet/fleet.js";
import { stackPatchSchema } from "../../model/stacks/stack.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { defaultSettings } from "../../service/stacks/configure.js";
import { openDesk, type Desk } from "../support/desk.js";
import { actionsOf, row, runRollout, writtenBy } from "../support/lists.js";

let desk: Desk;
beforeEach(async () => {
  desk = await openDesk({
    deployer: { scopes: ["read", "deploy"] },
    red: { scopes: ["read", "deploy"], selector: "team=red" },
    previews: { scopes: ["preview"] },
  });
});
afterEach(() => desk.close());

const ask = (route: string, body?: object) => desk.ask("admin", route, body);
const stack = (name: string) => ask(`GET /v1/stacks/shop/${name}?showSecrets=true`);
const send = (token: string, stacks: object[], more: object = {}) =>
  desk.send(token, "POST /v1/apply", { stacks, ...more });
const start = (stacks: object[], more: object = {}) => ask("POST /v1/apply", { stacks, ...more });
async function apply(stacks: object[], more: object = {}) {
  const result = await start(stacks, more);
  for (const rollout of result.rollouts) await runRollout(desk, rollout);
  return result;
}
const auditOf = async (action: string) => (await ask(`GET /v1/audit?action=${action}`)).items;
const on = (...names: string[]) => ({ dependsOn: names.map((name) => `shop/${name}`) });

describe("dependsOn in rows", () => {
  test("names rows that do not exist yet, in any order, and the rollout follows it", async () => {
    const labels = { team: "red" };
    const stacks = [row("app", on("data", "net")), row("data", on("net")), row("other"), row("net")];
    const list = stacks.map((one) => ({ ...one, labels }));
    const { rollouts } = (await send("red", list)).body;
    expect(await runRollout(desk, rollouts[0])).toEqual([["other", "net"], ["data"], ["app"]]);
    expect(await stack("app")).toMatchObject({ ...on("data", "net"), labels });
    expect(await apply(list)).toMatchObject({ plan: [], unchanged: 4 });
  });

  test("goes tenant by tenant with `by`, though the stacks are new", async () => {
    const stacks = ["a", "b"].flatMap((tenant) => [
      row(`${tenant}-app`, { labels: { tenant }, ...on(`${tenant}-data`), onStale: "up" }),
      row(`${tenant}-data`, { labels: { tenant } }),
    ]);
    const { rollouts } = await start(stacks, { by: "tenant", waves: [1] });
    expect(await runRollout(desk, rollouts[0])).toEqual([["a-data"], ["a-app"], ["b-data"], ["b-app"]]);
    expect((await stack("a-app")).settings.onStale).toBe("up");
  });

  test("holds for more stacks than one transaction takes", async () => {
    const chain = Array.from({ length: 120 }, (_none, n) => row(`s${n}`, n < 119 ? on(`s${n + 1}`) : {}));
    const { rollouts } = await start(chain);
    const { stacks } = await ask(`GET /v1/rollouts/${rollouts[0].id}/map?names=true`);
    expect(stacks).toEqual(chain.map(({ stack }) => stack).toReversed());
  });

  test("can be turned round in one list, but makes no cycle with it or with other stacks", async () => {
    await apply([row("a", on("b")), row("b")]);
    expect(actionsOf(await apply([row("b", on("a")), row("a")]))).toEqual(["configure b", "configure a"]);
    const before = await writtenBy(desk);
    const rows = [row("a", on("b")), row("c", on("d")), row("d", on("c")), row("e", on("e")), row("f", on("nope"))];
    expect((await send("admin", rows)).body.issues.map(({ message }) => message)).toEqual([
      "shop/a: That would make a cycle: shop/a needs shop/b needs shop/a.",
      "shop/c: That would make a cycle: shop/c needs shop/d needs shop/c.",
      "shop/e: That would make a cycle: shop/e needs shop/e.",
      expect.stringContaining("shop/f: There is no stack shop/nope"),
    ]);
    expect(await writtenBy(desk)).toEqual(before);
  });

  test("needs the right to manage the other stack", async () => {
    const others = await desk.deployedStack();
    const { status } = await send("red", [row("a", { labels: { team: "red" }, dependsOn: [others.id] })]);
    expect(status).toBe(403);
  });

  test("keeps a prune from a stack that a row needs, but not from one that only an unborn stack did", async () => {
    const { rollouts } = await start([row("kept"), row("data"), row("app", on("data"))], {
      waves: [2],
      approveWaves: true,
    });
    await runRollout(desk, rollouts[0]);
    const needed = await send("admin", [row("kept"), row("app", on("data"))], { prune: true });
    expect(needed.body.code).toBe("has_dependents");

    const pruned = await start([row("kept")], { prune: true });
    expect(actionsOf(pruned)).toEqual(["configure app", "destroy data"]);
    await advanceRollout(desk.service, pruned.rollouts[0].id);
    expect((await stack("data")).lastDeployment).toMatchObject({ operation: "destroy", status: "queued" });
  });
});

describe("settings in rows", () => {
  test("are all that configure takes, and their defaults are those of a new stack", async () => {
    expect(Object.keys(tenantSchema.shape)).toEqual(expect.arrayContaining(Object.keys(stackPatchSchema.shape)));
    expect((await ask("PATCH /v1/stacks/shop/new?create=true", {})).settings).toEqual(defaultSettings);
  });

  test("are shown in the plan, covered by its digest, audited, and govern the first up", async () => {
    const settings = { protected: true, requireApproval: true, drift: { cron: "0 3 * * *" } };
    const planned = (await send("previews", [row("a", settings)], { dryRun: true })).body;
    expect(planned.plan[0].differences).toContainEqual({ path: "protected", before: false, after: true });
    expect((await writtenBy(desk)).flat()).toEqual([]);
    const other = await send("admin", [row("a", { ...settings, protected: false })], { digest: planned.digest });
    expect(other.body.code).toBe("wrong_status");

    const { rollouts } = await start([row("a", settings)], { digest: planned.digest });
    expect(await auditOf("stack.configure")).toMatchObject([{ details: { after: settings } }]);
    await advanceRollout(desk.service, rollouts[0].id);
    const { id } = (await stack("a")).lastDeployment;
    await desk.preview(id, []);
    expect(await desk.claim(id)).toEqual({ refusal: "unapproved" });
  });

  test("hold a new stack back until its window", async () => {
    const month = ((new Date().getUTCMonth() + 6) % 12) + 1;
    const { rollouts } = await start([row("a", { window: { cron: `0 0 1 ${month} *`, minutes: 1 } }), row("b")]);
    expect(await runRollout(desk, rollouts[0])).toEqual([["b"]]);
  });

  test("deploy nothing by themselves, and return to their defaults when they leave the list", async () => {
    await apply([row("a")]);
    await ask("PATCH /v1/stacks/shop/a", { rollbackOnFailure: true });
    const given = await apply([row("a", { supersede: true, labels: { tier: "paid" } })]);
    expect([actionsOf(given), given.rollouts]).toEqual([["configure a"], []]);
    expect(await stack("a")).toMatchObject({ settings: { supersede: true }, labels: { tier: "paid" } });
    expect((await apply([row("a", { keep: ["supersede", "labels.tier"] })])).plan).toEqual([]);
    await apply([row("a")]);
    expect((await stack("a")).settings).toMatchObject({ supersede: false, rollbackOnFailure: true });
    await ask("PATCH /v1/stacks/shop/a", { supersede: true });
    expect((await apply([row("a")])).plan).toEqual([]);
  });

  test("lift a guard only with the right, and when they are dropped only with the plan's digest", async () => {
    await apply([row("a", { protected: true }), row("b", { protected: true })]);
    const before = await writtenBy(desk);
    const refused = (await send("deployer", [row("a"), row("b", { protected: false }), row("c")])).body;
    expect([refused.code, refused.issues.map(({ path }) => path)]).toEqual(["forbidden", ["stacks.0", "stacks.1"]]);
    expect((await send("admin", [row("a")])).body.code).toBe("confirmation_required");
    expect(await writtenBy(desk)).toEqual(before);

    const { plan, digest } = await start([row("a")], { dryRun: true });
    expect(plan[0].droppedGuards).toEqual(["protected"]);
    await apply([row("a")], { digest });
    await apply([row("b", { protected: false })]);
    expect([(await stack("a")).settings.protected, (await stack("b")).settings.protected]).toEqual([false, false]);
  });

  test("start a time to live once, and pass the checks of configure", async () => {
    await apply([row("a", { ttlSeconds: 3600 })]);
    expect((await apply([row("a", { ttlSeconds: 3600 })])).plan).toEqual([]);
    const both = { ttlSeconds: 3600, protected: true };
    expect((await send("admin", [row("a", both), row("b", both)])).body.issues).toHaveLength(2);
    expect((await stack("a")).expiresAt).not.toBeNull();
    await apply([row("a", { protected: true })]);
    expect((await stack("a")).expiresAt).toBeNull();
  });

  test("are restored by the same list while its rollout is under way", async () => {
    const list = [row("a", { supersede: true })];
    const first = await start(list);
    await ask("PATCH /v1/stacks/shop/a", { supersede: false });
    expect((await start(list)).rollouts[0].id).toBe(first.rollouts[0].id);
    expect((await stack("a")).settings.supersede).toBe(true);
  });

  test("leave alone a stack whose listed keys were stored without settings", async () => {
    await apply([row("a", { inputs: { title: "A" } })]);
    await ask("PATCH /v1/stacks/shop/a", { protected: true });
    const stored = { inputs: ["title"], config: [], labels: [] };
    await desk.db.updateTable("stacks").set({ listed_keys: stored }).execute();
    expect((await start([row("a")], { dryRun: true })).plan[0].differences).toEqual([
      { path: "inputs.title", before: "A" },
    ]);
  });
});

describe("shared sets in a list", () => {
  const paid = { selector: "tier=paid", inputs: { title: "Paid" }, secrets: { key: "test-mail-key" } };
  const stacks = [row("a", { labels: { tier: "paid" } })];

  test("are planned without their values, reach the first up, and change nothing a second time", async () => {
    const planned = await start(stacks, { shared: { paid }, dryRun: true });
    expect(planned.shared[0].differences.map(({ path }) => path)).toEqual(["selector", "inputs.title", "secrets.key"]);
    expect(JSON.stringify(planned)).not.toContain("test-mail-key");
    expect(JSON.stringify(planned.shared)).not.toContain("Paid");
    expect((await writtenBy(desk)).flat()).toEqual([]);
    const other = { paid: { ...paid, inputs: { title: "Other" } } };
    expect((await send("admin", stacks, { shared: other, digest: planned.digest })).status).toBe(409);

    await apply(stacks, { shared: { paid }, digest: planned.digest });
    expect((await stack("a")).effective).toMatchObject({ inputs: paid.inputs, secrets: paid.secrets });
    const before = await writtenBy(desk);
    expect(await apply(stacks, { shared: { paid } })).toMatchObject({ plan: [], shared: [], rollouts: [] });
    expect(await writtenBy(desk)).toEqual(before);
    expect(await auditOf("shared.change")).toHaveLength(1);
  });

  test("are given whole, need no rows, and leave other sets alone", async () => {
    await apply([], { shared: { paid, other: { project: "shop" } } });
    await apply([], { shared: { paid: { project: "shop", secrets: { next: "test-next-key" } } } });
    const { items } = await ask("GET /v1/shared-values");
    expect(items).toMatchObject([{ name: "other" }, { selector: null, keys: { inputs: [], secrets: ["next"] } }]);
    expect((await send("admin", [], { shared: { paid }, prune: true, project: "shop" })).status).toBe(400);
  });

  test("need the rights of the shared command, and a bad one stops the whole list", async () => {
    const red = [row("a", { labels: { team: "red" } })];
    expect((await send("red", red, { shared: { paid } })).status).toBe(403);
    expect((await send("previews", red, { shared: { paid }, dryRun: true })).status).toBe(403);
    // Labelling a stack into a set's secrets takes the scope `secrets`, even if the set is new.
    expect((await send("deployer", stacks, { shared: { paid } })).status).toBe(403);
    const { body } = await send("admin", [row("b", { program: "nope" })], { shared: { paid, everyone: {} } });
    expect(body.issues.map(({ path }) => path)).toEqual(["stacks.0", "shared.everyone"]);
    expect((await writtenBy(desk)).flat()).toEqual([]);
  });
});
