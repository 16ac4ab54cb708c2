// Users' own Pulumi projects, takeovers and rotated credentials, on the newest Pulumi CLI.
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Cloud } from "../support/cloud.js";
import { fullPulumi } from "../support/tools.js";
import { fixturePrograms, startYard, tempDir, type Yard } from "../support/yard.js";

const programs = tempDir();
const site = join(programs, "site");
let yard: Yard;

beforeAll(async () => {
  cpSync(fixturePrograms, programs, { recursive: true });
  mkdirSync(site);
  writeFileSync(join(site, "motd.txt"), "hello");
  writeFileSync(
    join(site, "Pulumi.yaml"),
    `name: website
runtime: yaml
config:
  cloud: { type: string }
  tag: { type: string, default: none }
  gate: { type: string, default: "" }
  size: { type: integer, default: 1 }
  password: { type: string, default: none }
resources:
  page:
    type: ledger:index:Thing
    properties:
      cloud: \${cloud}
      zone: \${tag}
      gate: \${gate}
      value: \${password}
outputs:
  tag: \${tag}
  size: \${size}
  motd:
    fn::readFile: ./motd.txt
`,
  );
  const rotating = { provider: "env", variables: { LEDGER_TOKEN: { file: join(programs, "token.txt") } } };
  const settings = { profiles: { rotating } };
  yard = await startYard({
    fileBackend: true,
    ...(await fullPulumi()),
    programs: [programs],
    settings,
    passphrase: true,
  });
});
afterAll(() => yard.stop().then(() => rmSync(programs, { recursive: true })));

const contents = () => readdirSync(site).map((name) => [name, readFileSync(join(site, name), "utf8")]);
const up = (inputs: object, more = {}) => ({
  operation: "up" as const,
  program: "site",
  inputs: { cloud: yard.cloud.dir, ...inputs },
  ...more,
});

test("stacks of one folder run at once, honour their own files, and write nothing into it", async () => {
  writeFileSync(
    join(site, "Pulumi.filed.yaml"),
    "\uFEFF# by hand\r\nconfig:\r\n  website:tag: from-file\r\n  size: 3\r\n",
  );
  const before = contents();
  const [filed, given] = await Promise.all([
    yard.submit("website/filed", up({ gate: "folder" })),
    yard.submit(
      "website/given",
      up({ gate: "folder", tag: "no", size: 5 }, { secrets: { password: "folder-secret" } }),
    ),
  ]);
  await Promise.all(["filed", "given"].map((name) => yard.cloud.sees({ stack: `website/${name}`, event: "start" })));
  yard.cloud.put("folder");
  expect((await yard.final(filed.id)).outputs).toEqual({ tag: "from-file", size: 3, motd: "hello" });
  expect((await yard.final(given.id)).outputs).toEqual({ tag: "no", size: 5, motd: "hello" });
  expect(yard.cloud.things("website/given")).toMatchObject([{ value: "folder-secret" }]);
  expect(contents()).toEqual(before);
});

describe.concurrent("a project", () => {
  test("is cancelled and recovered as any program is", async () => {
    const stack = "website/faults";
    await yard.client.configure(stack, { holdOnOrphans: false }, { create: true });
    const { id } = await yard.submit(stack, up({ gate: "project-faults" }));
    const create = await yard.cloud.sees({ stack, event: "start" });
    process.kill((await yard.runOf(id)).runner.pid, "SIGKILL");
    const resumed = await yard.cloud.sees({ stack, event: "start" }, 2);
    await yard.client.cancel(id);
    await yard.cloud.interrupted(stack);
    yard.cloud.put("project-faults");
    expect(await yard.final(id)).toMatchObject({ status: "cancelled", possibleOrphans: [{ urn: create.urn }] });
    expect(await yard.state(stack)).toMatchObject({ locks: [], pending: [], ids: [resumed.id] });
  });

  test("made with plain pulumi is taken over unchanged, and outlives a rotation of the credentials in its config", async () => {
    const [stack, cloud] = ["website/legacy", new Cloud(join(yard.dir, "legacy-cloud"))];
    const pulumi = (...args: string[]) => yard.pulumi([...args, "--stack", "legacy"], site);
    const salt = async () => JSON.parse(await pulumi("stack", "export")).deployment.secrets_providers;
    cloud.put("token", "first-token");
    await pulumi("stack", "init");
    await pulumi(
      "config",
      "set-all",
      "--plaintext",
      `cloud=${cloud.dir}`,
      "--secret",
      "ledger:token=first-token",
      "--secret",
      "password=legacy-secret",
    );
    await pulumi("up", "--yes", "--skip-preview");
    const original = await salt();

    const refused = await yard.deploy(stack, { operation: "up", program: "site", set: { tag: "moved" } });
    expect(refused.error).toMatchObject({
      code: "deletes_refused",
      message: expect.stringContaining('replace ledger:index:Thing "page"'),
    });
    expect((await yard.deploy(stack, { operation: "destroy" })).error?.code).toBe("deletes_refused");
    expect((await yard.deploy(stack, { operation: "up", program: "site" })).changes).toEqual({ same: 2 });

    cloud.put("token", "second-token");
    await pulumi("config", "set", "--secret", "ledger:token", "second-token");
    expect(await yard.deploy(stack, { operation: "refresh" })).toMatchObject({ error: null, changes: { same: 2 } });
    expect(await salt()).toEqual(original);
    await pulumi("preview", "--expect-no-changes");

    cloud.put("token", "third-token");
    const config = { "ledger:token": { value: "third-token", secret: true } };
    expect((await yard.deploy(stack, { operation: "destroy", config })).error).toBeNull();
    expect(cloud.things(stack)).toEqual([]);
  });

  test("with a profile refreshes and is destroyed after the profile's token is rotated", async () => {
    const [stack, cloud] = ["shop/rotated", new Cloud(join(yard.dir, "rotating-cloud"))];
    const rotate = (token: string) => (
      cloud.put("token", token),
      writeFileSync(join(programs, "token.txt"), `${token}\n`)
    );
    rotate("old-profile-token");
    expect((await yard.deploy(stack, yard.things({ cloud: cloud.dir }))).error?.message).toContain("bad token");
    expect((await yard.deploy(stack, { operation: "up", profiles: ["rotating"], refresh: false })).error).toBeNull();
    rotate("new-profile-token");
    const destroyed = await yard.deploy(stack, { operation: "destroy" });
    expect(destroyed.steps.slice(1)).toMatchObject(
      ["refresh", "destroy", "removeStack"].map((name) => ({ name, status: "succeeded", attempts: 1 })),
    );
  });

  test("that replaces a stack's program may not delete without allowDeletes", async () => {
    const stack = "website/switched";
    await yard.deploy(stack, yard.things());
    expect((await yard.deploy(stack, up({}, { refresh: false }))).error?.code).toBe("deletes_refused");
    expect((await yard.client.stack(stack)).program).toBe("things");
    expect((await yard.deploy(stack, up({}, { refresh: "combined", allowDeletes: true }))).changes).toMatchObject({
      create: 1,
      delete: 1,
    });
  });
});

test("a stack whose state has vanished, or whose backend has changed, is not made again", async () => {
  await yard.deploy("shop/moved", yard.things());
  await yard.workers[0].kill();
  const elsewhere = await yard.startWorker("host-1", { STACKYARD_ORGANIZATION: "other" });
  expect((await yard.deploy("shop/moved", { operation: "up" })).error?.code).toBe("backend_mismatch");
  await elsewhere.kill();
  await yard.startWorker();
  await yard.pulumi(["stack", "rm", "--yes", "--force", "organization/shop/moved"]);
  expect((await yard.deploy("shop/moved", { operation: "up" })).error).toMatchObject({
    code: "backend_mismatch",
    message: expect.stringContaining("no longer in"),
  });
  expect((await yard.deploy("shop/moved", { operation: "destroy" })).error?.message).toContain("no longer in");
  expect((await yard.final((await yard.client.forget("shop/moved")).id)).status).toBe("succeeded");
  expect(yard.cloud.things("shop/moved")).toHaveLength(1);
});

test("a project's stack is destroyed with its own version, though the project's file has gone", async () => {
  await yard.deploy("website/unhoused", up({}));
  renameSync(join(site, "Pulumi.yaml"), join(site, "moved"));
  const destroy = await yard.deploy("website/unhoused", { operation: "destroy" });
  renameSync(join(site, "moved"), join(site, "Pulumi.yaml"));
  expect([destroy.error, (await yard.state("website/unhoused")).exists]).toEqual([null, false]);
});
