// An exported list, written as YAML and read again, changes nothing when it is applied.
import fc from "fast-check";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { listAsYaml } from "../../files/tenants-yaml.js";
import { readTenants } from "../../files/tenants.js";
import { MASK } from "../../model/text/mask.js";
import { openDesk, type Desk } from "../support/desk.js";
import { runRollout } from "../support/lists.js";
import { runCli } from "../support/service.js";

let desk: Desk;
beforeEach(async () => {
  desk = await openDesk({ red: { scopes: ["read", "deploy"], selector: "team=red" } });
});
afterEach(() => desk.close());

const ask = (route: string, body?: object) => desk.ask("admin", route, body);
const SECRET = "test-secret-value";

const awkward = [
  "",
  "no",
  "null",
  "~",
  "1.10",
  "007",
  "1e3",
  "0x1F",
  "true",
  "<<",
  "a: b",
  "#",
  " a ",
  "“a",
  "a\r\nb\n",
];
const text = fc.oneof(fc.constantFrom(...awkward), fc.string({ unit: "grapheme", maxLength: 8 }));
const scalar = fc.oneof(text, fc.boolean(), fc.integer(), fc.constantFrom(null, 0.5, 1e-7, 1e21, `with ${SECRET}`));
const mappingOf = <Value>(keys: fc.Arbitrary<string>, values: fc.Arbitrary<Value>) =>
  fc.dictionary(keys, values, { maxKeys: 3, noNullPrototype: true });
const value = fc.oneof(scalar, fc.array(scalar, { maxLength: 3 }), mappingOf(text, scalar));
const name = fc.constantFrom("plan", "seats", "limits", "no", "007");
const values = fc.record({
  inputs: mappingOf(name, value),
  config: mappingOf(
    fc.constantFrom("size", "mail:key", "shop:zone"),
    fc.oneof(value, fc.constant({ value: SECRET, secret: true })),
  ),
  labels: mappingOf(name, fc.constantFrom("", "no", "1.10", "null", "a:b", "@", "-")),
  profiles: fc.subarray(["prod", "tenants"]),
});
const settings = fc.record(
  {
    pinned: fc.boolean(),
    holdOnOrphans: fc.boolean(),
    supersede: fc.boolean(),
    onStale: fc.constantFrom("mark", "up"),
    approvers: fc.integer({ min: 1, max: 3 }),
    readableBy: fc.constantFrom(null, { projects: ["shop"] }, { selector: "tier=free,region!=eu" }),
    drift: fc.constantFrom(null, { cron: "*/5 * * * *" }, { cron: "0 3 * * *", repair: true }),
    ttlSeconds: fc.constantFrom(null, 86_400),
  },
  { requiredKeys: [] },
);
/** These would hold the stack's deployments back, so they are set last. */
const guards = fc.record(
  {
    requireApproval: fc.constantFrom(true, "destructive"),
    window: fc.constant({ cron: "0 2 * * SAT", minutes: 60, timezone: "Europe/Berlin" }),
  },
  { requiredKeys: [] },
);
/** What a list gives a stack, and then what is done to it by hand. */
const history = fc.record({
  listed: fc.option(fc.tuple(values, settings), { freq: 3 }),
  byHand: fc.tuple(values, settings, guards),
  dependsOnEarlier: fc.boolean(),
  staysQueued: fc.boolean(),
});

test("applying an export changes nothing, and the export has no secret and no mask", async () => {
  const seen = { kept: 0, dependsOn: 0, version: 0, ttlSeconds: 0 };
  let fleets = 0;
  const property = fc.asyncProperty(fc.array(history, { minLength: 1, maxLength: 3 }), async (histories) => {
    const fleet = `f${++fleets}`;
    await ask("PATCH /v1/shared-values/common", { project: "shop", set: { common: fleet } });
    for (const [index, { listed, byHand, dependsOnEarlier, staysQueued }] of histories.entries()) {
      const id = `shop/${fleet}-${index}`;
      if (listed) {
        const stacks = [{ stack: id, program: "site", ...listed[0], ...listed[1] }];
        await runRollout(desk, (await ask("POST /v1/apply", { stacks })).rollouts[0]);
      }
      const [{ inputs, labels, ...others }, moreSettings, moreGuards] = byHand;
      const request = { operation: "up", program: "site", inputs, ...others, secrets: { key: SECRET } };
      const up = await ask(`POST /v1/stacks/${id}/deployments`, { ...request, labels: { ...labels, fleet } });
      if (!staysQueued) await desk.carryOut(up.id);
      const dependsOn = dependsOnEarlier && index > 0 ? [`shop/${fleet}-0`] : undefined;
      await ask(`PATCH /v1/stacks/${id}`, { ...moreSettings, ...moreGuards, dependsOn });
    }

    const { items } = await ask(`GET /v1/stacks/export?selector=fleet=${fleet}`);
    const yaml = listAsYaml(items);
    expect([yaml.includes(SECRET), yaml.includes(MASK)]).toEqual([false, false]);
    writeFileSync(join(desk.dir, "list.yaml"), yaml);
    const { inputs: schema } = await ask("GET /v1/programs/site");
    const stacks = (await readTenants(join(desk.dir, "list.yaml"), async () => schema)).rows.map(
      (one) => one.tenant ?? one,
    );
    expect(stacks).toEqual(items);
    const nothing = { plan: [], unchanged: histories.length, rollouts: [] };
    // The first apply takes the exported keys on record, and the second shows that this drops none.
    expect(await ask("POST /v1/apply", { stacks })).toMatchObject(nothing);
    expect(await ask("POST /v1/apply", { stacks })).toMatchObject(nothing);
    seen.kept += items.filter(({ keep }) => keep).length;
    for (const field of ["dependsOn", "version", "ttlSeconds"]) seen[field] += items.filter((one) => one[field]).length;
  });
  const [seed, numRuns] = [Number(process.env.TEST_SEED ?? 1), Number(process.env.TEST_RUNS ?? 25)];
  await fc.assert(property, { seed, numRuns, endOnFailure: true });
  expect(Object.entries(seen).filter(([, count]) => count === 0)).toEqual([]);
});

test("an export has the stack's own values and settings, and names no stack that is hidden", async () => {
  const hidden = await desk.deployedStack();
  const config = { size: 2, key: { value: SECRET, secret: true } };
  const { id, path } = await desk.deployedStack({ labels: { team: "red" }, inputs: { title: "Acme" }, config });
  await ask(`PATCH ${path}`, { protected: true, dependsOn: [hidden.id] });
  await ask("PATCH /v1/stacks/shop/unborn?create=true", { labels: { team: "red" } });
  const { items } = await desk.ask("red", "GET /v1/stacks/export");
  expect(items).toEqual([
    {
      stack: id,
      program: "site",
      labels: { team: "red", id },
      inputs: { title: "Acme" },
      config: { "shop:size": 2 },
      protected: true,
      keep: ["config.shop:key", "dependsOn"],
    },
  ]);
  expect((await desk.ask("red", "POST /v1/apply", { stacks: items })).plan).toEqual([]);
});

test("the CLI applies a list with a shared set, exports it, and wants --yes before it drops a guard", async () => {
  const url = await desk.app.listen({ host: "127.0.0.1", port: 0 });
  const env = {
    PATH: process.env.PATH,
    HOME: desk.dir,
    STACKYARD_URL: url,
    STACKYARD_TOKEN: "admin",
    MAIL_KEY: SECRET,
  };
  const cli = (args: string[], stdin?: string) => runCli(args, { cwd: desk.dir, env, stdin });
  const list = `shared:
  cli: { selector: by=cli, secrets: { mailKey: { env: MAIL_KEY } } }
stacks:
  - { stack: shop/cli, program: site, labels: { by: cli }, protected: true }
`;
  const applied = await cli(["apply", "-", "--detach"], list);
  expect(applied.stdout).toMatch(/create the shared set cli\n[^]*secrets.mailKey[^]*protected: false → true/);
  expect(applied.stdout).not.toContain(SECRET);
  await runRollout(desk, { id: applied.stdout.trim().split("\n").at(-1) });
  expect((await ask("GET /v1/stacks/shop/cli?showSecrets=true")).effective.secrets).toEqual({ mailKey: SECRET });

  const exported = await cli(["stacks", "--selector", "by=cli", "--export"]);
  expect((await cli(["apply", "-"], exported.stdout)).stdout).toBe("1 unchanged. There is nothing to do.\n");

  const refused = await cli(["apply", "-"], "stack,labels.by,Remarks\nshop/cli,cli,Call Ann\n");
  expect(refused.stderr).toMatch(/Ignoring 1 column: "Remarks"[^]*loosen the guards of 1 stack.*add --yes/);
  expect((await ask("GET /v1/stacks/shop/cli")).settings.protected).toBe(true);
});
