// Rules on real previews, a real policy pack under Pulumi's Python analyser, and a list of tenants by command.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { pythonTools } from "../support/python.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const pack = join(dir, "our, pack");
let yard: Yard;

const packCode = `
from pulumi_policy import EnforcementLevel, PolicyConfigSchema, PolicyPack, ResourceValidationPolicy

def zone(args, report):
    if args.props.get("zone") == args.get_config()["forbidden"]:
        report("That zone is closed. " + str(args.props.get("password")))

def tagged(args, report):
    if args.resource_type == "ledger:index:Thing" and "tag" not in args.props:
        report("It has no tag.")

schema = PolicyConfigSchema(properties={"forbidden": {"type": "string"}})
PolicyPack(name="ours", policies=[
    ResourceValidationPolicy("zone", "Zones", zone, EnforcementLevel.MANDATORY, schema),
    ResourceValidationPolicy("tagged", "Tags", tagged, EnforcementLevel.ADVISORY),
])
`;

beforeAll(async () => {
  writeFiles(pack, { "PulumiPolicy.yaml": "runtime: python\n", "__main__.py": packCode });
  const rule = (name: string, level: string, when: string) => ({ name, level, when, selector: "tier=paid" });
  const settings = {
    policies: [
      rule("keep-db", "deny", 'change.op in ["delete", "replace", "remove"] && change.name == "db"'),
      rule("large", "approve", 'has(change.inputs.zone) && change.inputs.zone == "large"'),
      rule("shrinks", "warn", 'change.op == "update" && change.before.value > change.inputs.value'),
    ],
    policyPacks: [{ name: "ours", selector: "pack", path: pack, config: { zone: { forbidden: "closed" } } }],
    passEnv: ["PYTHONUNBUFFERED"],
  };
  // Under the current CLI, the older language host starts a pack with its output buffered, so its port never arrives.
  const env = { PYTHONUNBUFFERED: "1" };
  yard = await startYard({ settings, env, path: (await pythonTools()).path });
});
afterAll(async () => {
  await yard?.stop();
  rmSync(dir, { recursive: true });
});

const up = (stack: string, things: object, more: object = {}) =>
  yard.deploy(stack, yard.things({ things }, { refresh: false, ...more }));
const paid = { labels: { tier: "paid" } };
const steps = ({ steps }) => steps.map(({ name }) => name);

test("a denial stops an up, a destroy, a replace, an edit and a release before anything is applied", async () => {
  const stack = "shop/paid";
  await up(stack, { db: { value: "2" }, web: { value: "2" } }, paid);
  const [{ urn }] = (await yard.client.stackResources(stack, { q: "DB" })).items.filter(({ name }) => name === "db");
  const before = yard.cloud.ledger({ stack });
  const denied = [
    await up(stack, { web: { value: "3" } }),
    await up(stack, { db: { value: "2" }, web: { value: "3" } }, { replace: [urn] }),
    await yard.deploy(stack, { operation: "destroy", refresh: false }),
    await yard.final((await yard.client.editState(stack, { edits: [{ action: "remove", urn }] })).id),
    await yard.final((await yard.client.release(stack)).id),
  ];
  for (const deployment of denied) {
    expect(deployment).toMatchObject({
      status: "failed",
      applied: false,
      error: { code: "policy_denied" },
      violations: [{ policy: "keep-db", level: "deny", urn }],
    });
  }
  expect(yard.cloud.ledger({ stack })).toEqual(before);
  expect((await yard.state(stack)).ids).toHaveLength(2);

  const warned = await up(stack, { db: { value: "1" }, web: { value: "2" } });
  expect(warned).toMatchObject({ status: "succeeded", violations: [{ policy: "shrinks", level: "warn" }] });
});

test("a rule sees inputs that do not change, and can demand approval", async () => {
  const first = await up("shop/large", { a: { zone: "large", value: "1" } }, paid);
  await yard.client.approve(first.id);
  await yard.final(first.id);
  const second = await up("shop/large", { a: { zone: "large", value: "2" } });
  expect(second).toMatchObject({ status: "awaiting_approval", violations: [{ policy: "large" }] });
  await yard.client.reject(second.id);
});

test("a stack under no policy pays for no preview, and rules can still be tried on its deployments", async () => {
  await up("shop/free", { db: { zone: "eu", value: "1" } });
  const deployment = await up("shop/free", { db: { zone: "eu", value: "2" } });
  expect(steps(deployment)).toEqual(["installPlugins", "up"]);
  const tried = await yard.cli([
    "policy",
    "test",
    deployment.id,
    "--when",
    'change.inputs.zone == "eu" && change.before.value == "1"',
  ]);
  expect(tried).toMatchObject({ code: 1, stdout: expect.stringContaining('deny  when: ledger:index:Thing "db"') });
  expect(await yard.cli(["policy", "test", "shop/free"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("No rule objects"),
  });
  writeFileSync(join(yard.dir, "rules.yaml"), "policies:\n  - name: new\n    level: warm\n    when: 'true'\n");
  expect((await yard.cli(["policy", "test", deployment.id, "--file", "rules.yaml"])).stderr).toMatch(
    /rules.yaml, line 3: policies.0.level/,
  );
});

test("a pack's mandatory policy denies, and its advisory one warns", async () => {
  const labels = { pack: "yes" };
  const denied = await up(
    "shop/packed",
    { a: { zone: "closed", tag: "t" } },
    { labels, secrets: { password: "the-password" } },
  );
  expect(denied).toMatchObject({
    error: { code: "policy_denied" },
    violations: [{ policy: "ours/zone", level: "deny", urn: expect.stringMatching(/::a$/) }],
  });
  expect(denied.violations[0].message).toMatch(/That zone is closed/);
  expect(JSON.stringify([denied, await yard.client.logs(denied.id)])).not.toContain("the-password");
  expect(yard.cloud.ledger({ stack: "shop/packed" })).toEqual([]);

  const warned = await up("shop/packed", { a: { zone: "open" } });
  expect(warned).toMatchObject({ status: "succeeded", violations: [{ policy: "ours/tagged", level: "warn" }] });
  expect((await yard.deploy("shop/packed", { operation: "destroy" })).status).toBe("succeeded");
});

test("a fleet is run from a spreadsheet, and a dry run shows its violations", async () => {
  const save = (...rows: string[]) =>
    writeFileSync(
      join(yard.dir, "tenants.csv"),
      `\ufeffOur tenants\r\nStack;Program;Labels.Tier;Inputs.Things;Inputs.Chain\r\n\r\n${rows.join("\r\n")}\r\n`,
    );
  const cli = (...args: string[]) => yard.cli(args, { env: { KEY: "the-shared-password" } });
  await cli(
    "shared",
    "set",
    "cloud",
    "--project",
    "fleet",
    "--set",
    `cloud=${yard.cloud.dir}`,
    "--secret-env",
    "password=KEY",
  );

  save("fleet/a;things;paid;{db: {}};TRUE", "fleet/b;things;free;;maybe", "fleet;things", "fleet/d;thing");
  const refused = await cli("apply", "tenants.csv", "--yes");
  expect([refused.code, ...refused.stderr.match(/line \d/g)]).toEqual([2, "line 5", "line 6", "line 7"]);

  save("fleet/a;things;paid;{db: {}};TRUE", "fleet/b;things;free;{db: {}};");
  expect((await cli("apply", "tenants.csv", "--dry-run")).stdout).toMatch(
    /\+ create fleet\/a\n(.|\n)*2 to create, 0 unchanged/,
  );
  expect((await yard.client.stacks({ project: "fleet" })).items).toEqual([]);
  expect(await cli("apply", "tenants.csv", "--yes")).toMatchObject({ code: 0 });
  expect(yard.cloud.things("fleet/a")).toMatchObject([{ name: "db", password: "the-shared-password" }]);
  expect((await cli("apply", "tenants.csv")).stdout).toBe("2 unchanged. There is nothing to do.\n");
  expect((await cli("stacks", "--project", "fleet", "--csv")).stdout).toMatch(
    /^stack,program,.*,labels.tier\nfleet\/a,things,.*,paid\n/,
  );

  const dry = await cli("rollout", "--project", "fleet", "--destroy", "--dry-run");
  expect(dry).toMatchObject({ code: 1, stdout: expect.stringContaining("Policy keep-db (deny) on 1 stack (fleet/a)") });

  await cli("freeze", "--for", "1h", "--reason", "The sale");
  save("fleet/a;things;paid;{db: {}};TRUE");
  const { rollouts } = JSON.parse((await cli("apply", "tenants.csv", "--prune", "--yes", "--detach", "--json")).stdout);
  expect((await cli("rollout", "status", rollouts[0].id)).stdout).toMatch(
    /waits until .*, because of a freeze \(The sale\)/,
  );
  await cli("unfreeze", (await yard.client.freezes()).items[0].id);
  expect(await cli("rollout", "status", "--follow", rollouts[0].id)).toMatchObject({ code: 0 });
  expect([yard.cloud.things("fleet/a").length, yard.cloud.things("fleet/b").length]).toEqual([1, 0]);
});
