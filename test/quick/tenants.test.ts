// The list of tenants, and the diagram of their stacks.
import { expect, test } from "vitest";
import { diagramOf } from "../../model/stacks/diagram.js";
import { openLinkedDesk } from "../support/linked-desk.js";
import { runCli } from "../support/service.js";

test("tenants are counted, and their diagram has the upstreams that the caller may see", async () => {
  const desk = await openLinkedDesk({ narrow: { scopes: ["read"], selector: "tenant=acme" } });
  await desk.up("network");
  await desk.up("acme-data", ["network"], { labels: { tenant: "acme" } });
  await desk.up("acme-app", ["acme-data"], { labels: { tenant: "acme" } });
  await desk.up("globex", [], { labels: { tenant: "globex" } });
  desk.own.network = "2";
  await desk.up("network");

  const acme = { name: "acme", stacks: 2, stale: 1 };
  expect((await desk.ask("GET /v1/tenants?limit=1")).next).toBe("acme");
  expect((await desk.ask("GET /v1/tenants?cursor=acme")).items).toEqual([{ name: "globex", stacks: 1, stale: 0 }]);
  for (const query of ["stale=true", "q=CM"])
    expect((await desk.ask(`GET /v1/tenants?${query}`)).items).toEqual([acme]);

  expect(await desk.ask("GET /v1/diagram?selector=tenant=acme")).toMatchObject({
    stacks: 2,
    stale: 1,
    items: [
      { stacks: ["shop/network"], matches: false, depth: 0, upstreams: [] },
      { stacks: ["shop/acme-data"], stale: true, depth: 1, upstreams: [0] },
      { stacks: ["shop/acme-app"], stale: false, depth: 2, upstreams: [1] },
    ],
  });
  const { body } = await desk.send("narrow", "GET /v1/diagram");
  expect(body.items.flatMap(({ stacks }) => stacks)).toEqual(["shop/acme-data", "shop/acme-app"]);
});

test("ten thousand stacks fold into a box for each kind", () => {
  const stacks = [{ id: "network", program: "network", stale: false, matches: true }];
  const upstreams = new Map<string, string[]>();
  for (let tenant = 0; tenant < 5000; tenant++) {
    stacks.push({ id: `data${tenant}`, program: "data", stale: tenant < 3, matches: true });
    stacks.push({ id: `app${tenant}`, program: "app", stale: false, matches: true });
    upstreams.set(`data${tenant}`, ["network"]).set(`app${tenant}`, [`data${tenant}`]);
  }
  expect(diagramOf(stacks, upstreams).items).toMatchObject([
    { program: "network", count: 1 },
    { program: "data", count: 3, stale: true, upstreams: [0] },
    { program: "data", count: 4997, upstreams: [0] },
    { program: "app", count: 3, upstreams: [1] },
    { program: "app", count: 4997, upstreams: [2] },
  ]);
});

test("the commands list tenants and windows, and say what a destroy and a halted rollout's actions would do", async () => {
  const desk = await openLinkedDesk();
  for (const name of ["data", "app"]) await desk.up(name, [], { labels: { tenant: "acme" } });
  const { id } = await desk.ask("POST /v1/rollouts", { project: "shop", set: { title: "new" }, waves: [1] });
  await desk.runRollout(id, ["app"]);
  await desk.ask("PATCH /v1/stacks/shop/data", { protected: true, window: { cron: "* * * * *", minutes: 60 } });
  const env = { STACKYARD_URL: await desk.app.listen({ host: "127.0.0.1", port: 0 }), STACKYARD_TOKEN: "admin" };
  const cli = (...args: string[]) => runCli(args, { cwd: desk.dir, env: { ...env, HOME: desk.dir } });

  expect((await cli("tenants")).stdout).toMatch(/^acme +2 +0$/m);
  expect((await cli("windows")).stdout).toMatch(/UTC +60 +open now +1 stack \(shop\/data\)/);
  expect((await cli("rollout", "--destroy", "--selector", "tenant=acme")).stderr).toMatch(
    /shop\/data +0 resources +It is protected[^]*Destroy 2 stacks\?/,
  );
  const { stdout } = await cli("rollout", "status", id);
  expect(stdout).toMatch(/^Deploy 2 stacks\n[^]*Sets inputs.title to "new"/);
  expect(stdout).toMatch(/rollout resume \w+ +This accepts 1 failure. 1 stack will be deployed./);
});
