// State in the store, through the real service and the real CLI: versions, references, moves, and plain `pulumi`.
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { endRun } from "../../service/runs/runs.js";
import { expectOneWholeRun, midCreate } from "../support/faults.js";
import { Repository } from "../support/git.js";
import { startPostgres, type Postgres } from "../support/postgres.js";
import { stateOfFolder } from "../support/python.js";
import { root } from "../support/service.js";
import { fullPulumi, tool } from "../support/tools.js";
import { fixturePrograms, startYard, tempDir, type Yard } from "../support/yard.js";

const PASSWORD = "the-stack's-password";
const secrets = { password: PASSWORD };
const readerProgram = join(root, "test", "fixtures", "state");

let yard: Yard;
const up = async (stack: string, things: object, more: object = {}) => {
  const deployment = await yard.deploy(stack, yard.things({ things, chain: true }, { refresh: false, ...more }));
  expect(deployment.error).toBeNull();
  return deployment;
};
const read = (stack: string, source: string) =>
  yard.deploy(stack, { operation: "up", program: "reader", inputs: { source: `organization/${source}` } });
const versionsOf = async (stack: string) =>
  (await yard.client.stateVersions(stack)).items.map(({ version, kind, status }) => `${version} ${kind} ${status}`);

describe.for([
  { cli: "pulumi", store: "SQLite" },
  { cli: "pulumi-current", store: "PostgreSQL" },
] as const)("with $cli on $store", ({ cli, store }) => {
  let postgres: Postgres | undefined;
  beforeAll(async () => {
    postgres = store === "PostgreSQL" ? await startPostgres() : undefined;
    const env = postgres && { STACKYARD_DATABASE_URL: await postgres.createDatabase() };
    yard = await startYard({ pulumi: await tool(cli), programs: [fixturePrograms, readerProgram], env });
  });
  afterAll(() => yard.stop().finally(() => postgres?.stop()));

  test("each update leaves a version, which can be compared, exported and restored", async () => {
    const stack = "versions/a";
    const ofOtherStacks = await yard.storedStates();
    const { id } = await up(stack, { a: { value: "1" } }, { secrets });
    expect(await yard.client.logs(id)).toMatch(/^Updating/);
    await up(stack, { a: { value: "2" }, b: {} }, { secrets: { password: "another-password" } });
    await yard.deploy(stack, { operation: "preview", refresh: false });
    expect(await versionsOf(stack)).toEqual(["3 update succeeded", "2 update succeeded", "1 create succeeded"]);

    const { stdout } = await yard.cli(["state", "diff", stack]);
    expect(stdout).toMatch(/From version 2 to 3.*changed ledger:index:Thing a.*"1".*"2".*added ledger:index:Thing b/s);
    const exported = (await yard.cli(["state", "export", stack, "--at", "2"])).stdout;
    expect(JSON.parse(exported).deployment.resources).toHaveLength(3);
    expect(stdout + exported + (await yard.storedStates())).not.toMatch(/the-stack|another-password/);

    const restore = ["state", "restore", stack, "--to", "2", "--yes"];
    const refused = await yard.cli(restore);
    expect([refused.code, refused.stdout + refused.stderr]).toEqual([1, expect.stringContaining("lose track of them")]);
    expect((await yard.cli([...restore, "--allow-deletes"])).code).toBe(0);
    expect((await yard.client.compareState(stack, 4, { from: 2 })).resources).toEqual([]);
    expect((await yard.cli(["state", "versions", stack])).stdout).toMatch(/4 \(current\) +import +succeeded +2 /);
    await expect(yard.client.state(stack, { version: 9 })).rejects.toThrow(
      "Version 9 of the state of versions/a is not",
    );

    await yard.deploy(stack, { operation: "destroy", refresh: false });
    expect([(await yard.state(stack)).exists, (await versionsOf(stack))[0]]).toEqual([false, "5 destroy succeeded"]);
    await yard.client.purge(stack);
    expect(await yard.storedStates()).toBe(ofOtherStacks);
  });

  test("a stack reference reads outputs with their secrets, and never those of an update under way", async () => {
    await up("source/a", { a: {} }, { secrets });
    const running = await yard.submit("source/a", yard.things({ things: { a: {}, b: { gate: "references" } } }));
    await yard.cloud.sees({ stack: "source/a", name: "b" });
    expect((await read("reader/a", "source/a")).error).toBeNull();
    expect(await yard.client.outputs("reader/a", { showSecrets: true })).toEqual({ count: 1, nested: secrets });
    expect(JSON.stringify(await yard.client.outputs("reader/a"))).not.toContain(PASSWORD);
    yard.cloud.put("references");
    await yard.final(running.id);
    expect((await read("reader/b", "source/missing")).error?.message).toContain("has no state of source/missing");
  });

  test("a program gets its pulumi:tags as they were given, though Pulumi would not send them to the store", async () => {
    const tags = { "example.com/team": "web", seats: 3, long: "x".repeat(300), plain: "yes" };
    const config = { "pulumi:tags": { ...tags, key: { value: PASSWORD, secret: true } } };
    expect((await yard.deploy("tagged/a", { operation: "up", program: "tagged", config })).error).toBeNull();
    expect(await yard.client.outputs("tagged/a", { showSecrets: true })).toEqual({ tags: { ...tags, key: PASSWORD } });
  });

  test("after a runner's death the state has each step that finished, and the pending one is a possible orphan", async () => {
    const stack = "crash/a";
    const things = { done: {}, pending: { gate: "crash" }, later: {} };
    const { id } = await yard.submit(stack, yard.things({ things, chain: true }, { refresh: false }));
    const pending = await yard.cloud.sees({ stack, name: "pending" });
    process.kill((await yard.runOf(id)).runner.pid, "SIGKILL");
    yard.cloud.put("crash");
    expect(await yard.final(id)).toMatchObject({
      error: { code: "orphans_pending" },
      possibleOrphans: [{ urn: pending.urn }],
    });
    await yard.client.adopt(stack, pending.urn, pending.id);
    expect((await yard.deploy(stack, { operation: "up" })).changes).toEqual({ create: 1, same: 3 });
    expect(yard.cloud.ledger({ stack, name: "done", op: "create", event: "start" })).toHaveLength(1);
    expect(await yard.state(stack)).toMatchObject({ ids: { length: 3 }, pending: [], locks: [] });
    expect(await versionsOf(stack)).toContain("2 update interrupted");
  });

  test("an engine that has been taken over starts nothing more, and its late result settles the orphan", async () => {
    const stack = "fenced/a";
    const { id, create, open } = await midCreate(yard, stack);
    // What a worker on another host does when the run's deadline has passed.
    await endRun(yard.db, { key: `${id}/up/0`, deploymentId: id, step: "up" }, { outcome: "lost", clean: false });
    expect(await yard.final(id)).toMatchObject({
      error: { code: "orphans_pending" },
      possibleOrphans: [{ urn: create.urn }],
    });
    open();
    expect((await yard.deploy(stack, { operation: "up" })).changes).toEqual({ create: 1, same: 2 });
    expect((await yard.state(stack)).ids).toContain(create.id);
    expect([yard.cloud.things(stack).length, (await yard.client.orphans(stack)).items]).toEqual([2, []]);
    expect(yard.cloud.ledger({ engine: create.engine, name: "b" })).toEqual([]);
  });
});

test("an update rides out an outage of the store that outlasts every deadline", async ({ onTestFinished }) => {
  const postgres = await startPostgres();
  const engine = { interruptSeconds: 3, killSeconds: 5, takeoverSeconds: 7 };
  const own = await startYard({
    workers: 2,
    settings: { engine, sweepSeconds: 1 },
    env: { STACKYARD_DATABASE_URL: await postgres.createDatabase() },
  });
  onTestFinished(() => own.stop().finally(postgres.stop));
  const { id, open } = await midCreate(own, "outage/a");
  await postgres.pause();
  open();
  await own.cloud.sees({ stack: "outage/a", event: "end" });
  // The time itself is the fault.
  await sleep(Number(process.env.TEST_OUTAGE_SECONDS ?? 15) * 1000);
  expect(own.cloud.ledger({ name: "b" })).toEqual([]);
  await postgres.resume();
  await expectOneWholeRun(own, "outage/a", id);
});

describe("beside plain pulumi", () => {
  const [dir, site] = [tempDir(), { config: { password: { type: "string", secret: true } } }];
  const folder = join(dir, "state");
  const other = { PULUMI_BACKEND_URL: `file://${folder}` };
  const project = join(dir, "programs", "site");
  const config = { password: { value: PASSWORD, secret: true } };
  let path: string[];
  const tokens = { reader: { scopes: ["read"], projects: ["site"] }, outsider: { scopes: ["read"], projects: ["x"] } };

  function writeProject(at: string, body: object) {
    mkdirSync(at, { recursive: true });
    writeFileSync(join(at, "Pulumi.yaml"), JSON.stringify({ runtime: "yaml", ...body }));
  }
  const plain = (backend: object, args: string[], cwd = project) =>
    yard.pulumi(args, cwd, { ...backend, PATH: [...path, yard.env.PATH].join(delimiter) });
  const move = async (stack: string, to: string, from?: string) =>
    yard.final((await yard.client.moveState(stack, { to, from })).id);
  const deploySite = (stack: string, more: object = {}) =>
    yard.deploy(stack, { operation: "up", program: "site", refresh: false, ...more });

  beforeAll(async () => {
    mkdirSync(join(dir, "cloud", "things"), { recursive: true });
    const properties = { cloud: join(dir, "cloud"), value: "${password}" };
    const resources = { a: { type: "ledger:index:Thing", properties, options: { version: "1.0.0" } } };
    writeProject(project, { name: "site", ...site, resources, outputs: { id: "${a.id}", password: "${password}" } });
    const pulumi = await fullPulumi();
    path = pulumi.path;
    const named = Object.entries(tokens).map(([name, rights]) => ({ name, token: { env: name }, ...rights }));
    yard = await startYard({
      ...pulumi,
      passphrase: true,
      programs: [join(dir, "programs")],
      settings: { state: { otherBackends: [other.PULUMI_BACKEND_URL] }, tokens: named },
      env: { reader: "reader-token", outsider: "outsider-token" },
    });
    // This one stays in the store. Each other stack has left it by the end of its test.
    expect((await deploySite("site/b", { config })).error).toBeNull();
  });
  afterAll(() => yard.stop().finally(() => rmSync(dir, { recursive: true })));

  test("a stack moves in with its source untouched, and out again, and no up changes anything", async () => {
    const stack = "site/legacy";
    await plain(other, ["stack", "init", "legacy"]);
    await plain(other, ["config", "set", "--secret", "password", PASSWORD]);
    await plain(other, ["up", "--yes", "--skip-preview"]);
    const source = stateOfFolder(folder);
    const moved = await yard.cli(["state", "move", stack, "--from", other.PULUMI_BACKEND_URL, "--yes"]);
    expect([moved.code, stateOfFolder(folder)], moved.stdout + moved.stderr).toEqual([0, source]);
    expect(await deploySite(stack)).toMatchObject({ error: null, changes: { same: 2 }, diff: [] });
    expect(await yard.client.stack(stack)).toMatchObject({ backend: "stackyard" });
    expect(stateOfFolder(folder)).toEqual(source);

    expect(await move(stack, other.PULUMI_BACKEND_URL)).toMatchObject({ status: "succeeded", error: null });
    await plain(other, ["up", "--yes", "--skip-preview", "--expect-no-changes"]);
    expect(await plain(other, ["stack", "output", "password", "--show-secrets"])).toBe(`${PASSWORD}\n`);
    expect(await yard.client.stack(stack)).toMatchObject({ backend: other.PULUMI_BACKEND_URL });
    expect((await yard.state(stack)).exists).toBe(false);
  });

  test("a selector moves many, and a move that could lose something is refused", async () => {
    expect((await deploySite("site/a", { config })).error).toBeNull();
    for (const stack of ["site/a", "site/b"]) await yard.client.configure(stack, { labels: { wave: "one" } });
    // The target has another stack of that name.
    const theirs = join(dir, "theirs");
    const thing = {
      type: "ledger:index:Thing",
      properties: { cloud: join(dir, "cloud") },
      options: { version: "1.0.0" },
    };
    writeProject(theirs, { name: "site", resources: { a: thing } });
    await plain(other, ["stack", "init", "b"], theirs);
    await plain(other, ["up", "--yes", "--skip-preview", "--stack", "b"], theirs);
    const { code, stdout } = await yard.cli(["state", "move", "-l", "wave=one", "--to", `file://${folder}`, "--yes"]);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/has another state of site\/b.*1 moved, 1 not moved/s)]);
    expect((await yard.client.stack("site/b")).backend).toBe("stackyard");
    expect((await move("site/b", "s3://elsewhere")).error?.message).toContain(
      "The worker does not know s3://elsewhere",
    );
    expect((await move("site/none", "stackyard", `file://${folder}`)).error?.message).toContain(
      "has no stack site/none",
    );
  });

  test("a stack moves in and updates with a description and tags that only a file backend takes", async () => {
    const at = join(dir, "programs", "wordy");
    const config = { "pulumi:tags": { value: { "example.com/team": "web" } } };
    writeProject(at, { name: "wordy", description: "é".repeat(200), config, outputs: { done: true } });
    const tags = `  pulumi:tags:\n    ${"n".repeat(41)}: a\n    seats: 3\n    team: web\n`;
    writeFileSync(join(at, "Pulumi.old.yaml"), `config:\n${tags}`);
    await plain(other, ["stack", "init", "old"], at);
    await plain(other, ["config", "set", "--secret", "--path", "pulumi:tags.key", PASSWORD], at);
    await plain(other, ["up", "--yes", "--skip-preview"], at);
    expect((await move("wordy/old", "stackyard", other.PULUMI_BACKEND_URL)).error).toBeNull();
    expect(await deploySite("wordy/old", { program: "wordy" })).toMatchObject({ error: null, changes: { same: 1 } });
    // A new stack has no file, so the tags of the project count.
    expect((await deploySite("wordy/new", { program: "wordy" })).error).toBeNull();
    for (const stack of ["wordy/old", "wordy/new"]) {
      expect((await yard.deploy(stack, { operation: "destroy", refresh: false })).error).toBeNull();
    }
  });

  test("a stack that could not be updated in the store is neither moved nor made there", async () => {
    const at = join(dir, "programs", "unfit-program");
    const reference = { type: "pulumi:pulumi:StackReference", properties: { name: "short" } };
    writeProject(at, { name: "unfit", resources: { reference } });
    await plain(other, ["stack", "init", "short"], at);
    await plain(other, ["up", "--yes", "--skip-preview"], at);
    const source = stateOfFolder(folder);
    const whyNotMoved = async () => (await move("unfit/short", "stackyard", other.PULUMI_BACKEND_URL)).error?.message;
    const whyNotMade = async () => (await deploySite("unfit/new", { program: "unfit-program" })).error?.message;
    expect(await whyNotMoved()).toContain('Write "organization/unfit/short"');

    for (const stack of ["short", "new"]) appendFileSync(join(at, `Pulumi.${stack}.yaml`), "environment: [shared]\n");
    expect(await whyNotMoved()).toContain("Pulumi.short.yaml has `environment`");
    expect(await whyNotMade()).toContain("Pulumi.new.yaml has `environment`");

    writeFileSync(join(at, "Pulumi.new.yaml"), "config:\n  pulumi:tags: { a/b: c }\n");
    writeProject(at, { name: "unfit", outputs: { tags: "${pulumi:tags}" } });
    expect(await whyNotMade()).toContain("The program reads pulumi:tags");

    writeProject(at, { name: "unfit" });
    new Repository(at).git("remote", "add", "origin", `https://git.example.com/acme/${"group/".repeat(50)}infra.git`);
    expect(await whyNotMade()).toContain('Shorten "group/group/');
    rmSync(at, { recursive: true });

    expect(stateOfFolder(folder)).toEqual(source);
    for (const stack of ["unfit/short", "unfit/new"]) expect((await yard.state(stack)).exists).toBe(false);
  });

  test("a move names the referenced stacks that have yet to follow", async () => {
    const at = join(dir, "follower");
    const reference = { type: "pulumi:pulumi:StackReference", properties: { name: "organization/follower/behind" } };
    writeProject(at, { name: "follower", resources: { reference } });
    for (const name of ["behind", "ahead"]) await plain(other, ["stack", "init", name], at);
    await plain(other, ["up", "--yes", "--skip-preview"], at);
    const { id, error } = await move("follower/ahead", "stackyard", other.PULUMI_BACKEND_URL);
    expect([error, await yard.client.logs(id)]).toEqual([null, expect.stringContaining("references follower/behind")]);
  });

  test("after a login it reads within the token's rights, and is audited", async () => {
    const [admin, reader, outsider] = [yard.login(), yard.login("reader-token"), yard.login("outsider-token")];
    const onStack = (login: object, ...args: string[]) => plain(login, [...args, "--stack", "organization/site/b"]);
    await plain({ ...reader, PULUMI_BACKEND_URL: "" }, ["login", yard.env.STACKYARD_URL]);
    const list = async (login: object) => JSON.parse(await plain(login, ["stack", "ls", "--all", "--json"]));
    expect(await list({ PULUMI_BACKEND_URL: "" })).toMatchObject([
      { name: expect.stringMatching(/b$/), resourceCount: 2 },
    ]);
    expect(await list(outsider)).toEqual([]);
    const filtered = (...flags: string[]) => plain(reader, ["stack", "ls", "--all", "--json", ...flags]);
    expect(JSON.parse(await filtered("--organization", "other"))).toEqual([]);
    await expect(filtered("--tag", "env=review")).rejects.toThrow("labels, not tags");

    const outputs = async (login: object) =>
      JSON.parse(await onStack(login, "stack", "output", "-j", "--show-secrets"));
    const { id } = await yard.client.outputs("site/b");
    expect([await outputs(admin), await outputs(reader)]).toEqual([{ id, password: PASSWORD }, { id }]);
    expect(JSON.parse(await onStack(admin, "stack", "export"))).toEqual(await yard.client.state("site/b"));
    await expect(onStack(reader, "stack", "export")).rejects.toThrow("secrets");
    await expect(onStack(outsider, "stack", "output")).rejects.toThrow("403");
    expect(JSON.parse(await onStack(reader, "stack", "history", "--json"))).toMatchObject([
      { version: 2, kind: "update", result: "succeeded", resourceChanges: { create: 2 } },
      { version: 1 },
    ]);

    const consumer = join(dir, "consumer");
    const reference = { type: "pulumi:pulumi:StackReference", properties: { name: "organization/site/b" } };
    writeProject(consumer, {
      name: "site",
      resources: { reference },
      outputs: { theirs: '${reference.outputs["id"]}' },
    });
    const previewer = { ...admin, PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER: "true" };
    expect(await plain(previewer, ["preview", "--stack", "organization/site/b"], consumer)).toContain(id);

    const { items } = await yard.client.audit({ target: "site/b" });
    expect(items.map(({ actor, action, outcome }) => `${actor.name} ${action} ${outcome}`)).toEqual(
      expect.arrayContaining(["reader state.read allowed", "admin secret.read allowed", "outsider read refused"]),
    );
  });

  test.for([
    [["up", "--yes", "--skip-preview"], "stackyard up"],
    [["refresh", "--yes", "--skip-preview"], "stackyard refresh"],
    [["destroy", "--yes", "--skip-preview"], "stackyard destroy"],
    [["stack", "rm", "--yes", "--force"], "stackyard destroy"],
    [["state", "unprotect", "--all", "--yes"], "stackyard state"],
  ] as const)("pulumi %s is refused, and names the command to use", async ([args, command]) => {
    const before = await versionsOf("site/b");
    const bare = join(dir, "bare");
    writeProject(bare, { name: "site" });
    await expect(plain(yard.login(), [...args, "--stack", "organization/site/b"], bare)).rejects.toThrow(
      `Use \`${command}\``,
    );
    expect(await versionsOf("site/b")).toEqual(before);
  });
});
