import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { isRunning, processesUnder, signalAll } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

let yard: Yard;
beforeAll(async () => {
  const tokens = [{ name: "ci", token: { env: "CI_TOKEN" }, scopes: ["read", "deploy"] }];
  yard = await startYard({ fileBackend: true, ownTemporal: true, settings: { tokens }, env: { CI_TOKEN: "ci-token" } });
});
afterAll(() => yard.stop());

test("a program that throws, exits, hangs or throws a gRPC code fails alone and deletes nothing", async () => {
  const neighbour = await yard.submit("alone/neighbour", yard.things({ things: { a: { gate: "neighbour" } } }));
  const faults = {
    throw: ["program_failed", /^no such tenant\n +at .*things\.ts:\d+/],
    exit: ["program_failed", /exited with code 0/],
    code14: ["program_failed", /billing service/],
    "code14-apply": ["program_failed", /billing service/],
    "code14-output": ["program_failed", /billing service/],
    reject: ["program_failed", /billing service/],
    late: ["program_failed", /billing service/],
    logged: ["program_failed", /reported an error/],
    hang: ["timeout", /time limit/],
  } as const;
  await yard.deploy("alone/faulty", yard.things({ things: { a: {}, b: {} } }));
  for (const [fault, [code, message]] of Object.entries(faults)) {
    const request = {
      operation: "up",
      set: { fault },
      refresh: false,
      timeoutSeconds: fault === "hang" ? 2 : undefined,
    } as const;
    const { id, status, error } = await yard.deploy("alone/faulty", request);
    expect({ fault, status, ...error }).toMatchObject({
      fault,
      status: "failed",
      code,
      message: expect.stringMatching(message),
    });
    expect({ fault, deletes: yard.cloud.ledger({ stack: "alone/faulty", op: "delete" }) }).toEqual({
      fault,
      deletes: [],
    });
    // The log has the error once, with the same line of the source and no line of its bundle.
    const log = await yard.client.logs(id);
    if (code === "program_failed") {
      expect({ fault, times: log.split(error.message.split("\n")[0]).length - 1 }).toEqual({ fault, times: 1 });
    }
    const places = (text = "") => text.match(/things\.ts:\d+/g);
    if (fault === "throw") expect(places(log)).toEqual(places(error?.message));
  }
  // A busy loop can still be cancelled, without force.
  const looping = await yard.submit("alone/faulty", { operation: "up", set: { fault: "loop" }, refresh: false });
  await until(async () => (await yard.client.logs(looping.id)).includes("looping"));
  await yard.client.cancel(looping.id);
  expect((await yard.client.wait(looping.id)).status).toBe("cancelled");

  const late = await yard.deploy("alone/faulty", { operation: "up", set: { fault: null, late: true }, refresh: false });
  expect([late.status, late.changes]).toEqual(["succeeded", { same: 3 }]);

  expect(yard.cloud.ledger({ stack: "alone/faulty", op: "delete" })).toEqual([]);
  expect(await yard.state("alone/faulty")).toMatchObject({ ids: [expect.any(String), expect.any(String)], locks: [] });
  yard.cloud.put("neighbour");
  expect(await yard.client.wait(neighbour.id)).toMatchObject({ status: "succeeded", error: null });
});

test("a runner serves one run after another, each with a new program process and no trace of the last", async () => {
  const own = { config: { apiKey: "first-stack-only" } };
  const first = await yard.deploy("reuse/a", yard.things({ things: {}, showEnv: true, showConfig: true }, own));
  const second = await yard.deploy("reuse/b", yard.things({ things: {}, showEnv: true, showConfig: true }));
  const third = await yard.deploy("reuse/b", { operation: "up" });
  const ended = [first, second, third];
  expect(ended.map(({ outputs }) => JSON.stringify(outputs).includes("first-stack-only"))).toEqual([
    true,
    false,
    false,
  ]);
  const hosts = ended.map(({ outputs }) => outputs?.pid as number);
  expect([new Set(hosts).size, hosts.filter(isRunning)]).toEqual([3, []]);
  expect(ended.filter(({ outputs }) => existsSync(outputs?.cwd as string))).toEqual([]);
  const runs = await yard.db.selectFrom("runs").select("token").where("stack_id", "like", "reuse/%").execute();
  expect(new Set(runs.map(({ token }) => token)).size).toBeLessThan(runs.length);
});

test("a program can use the parts of the SDK that its host loads late", async () => {
  const { error, outputs } = await yard.deploy(
    "reuse/b",
    yard.things({ things: {}, wholeSdk: true }, { refresh: false }),
  );
  expect([error, outputs]).toMatchObject([
    null,
    { serialized: expect.stringContaining("the body"), automation: "LocalWorkspace" },
  ]);
});

test.for(["host/main", "runner/main"])("a %s that dies while it waits fails no deployment", async (name) => {
  const waiting = () => processesUnder(yard.dir).filter(({ command }) => command.includes(name));
  const pids = (await until(() => waiting().length > 0 && waiting())).map(({ pid }) => pid);
  signalAll(pids, "SIGKILL");
  await until(() => !pids.some(isRunning));
  expect(await yard.deploy("reuse/c", yard.things({ things: {} }, { refresh: false }))).toMatchObject({
    status: "succeeded",
  });
});

test("a planted secret is in no history, store file, log, event, error or process argument", async () => {
  const planted = {
    password: "planted-password-93f1",
    pin: "planted-pin-value-77ab",
    apiKey: "planted-api-key-c04d\n",
  };
  const request = yard.things(
    { leak: true, pin: planted.pin, things: { a: { gate: "secrets" } } },
    {
      secrets: { password: planted.password },
      config: { apiKey: { value: planted.apiKey, secret: true } },
      message: `with ${planted.password}`,
    },
  );
  const commands = new Set<string>();
  const watch = setInterval(() => processesUnder(yard.dir).forEach(({ command }) => commands.add(command)), 100);
  const { id } = await yard.client.deploy("secret/a", request, { idempotencyKey: "k" });
  await yard.cloud.sees({ stack: "secret/a", event: "start" });
  await until(async () => (await yard.client.logs(id)).match(/ end\n/g)?.length === 3);
  const filesUnder = (dir: string) =>
    readdirSync(dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.parentPath.includes("/cloud"))
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
  const workFiles = filesUnder(join(yard.dir, "host-1"));
  yard.cloud.put("secrets");
  const succeeded = await yard.client.wait(id);
  clearInterval(watch);
  expect(succeeded.outputs).toMatchObject({ leaked: "[secret] [secret] [secret]", nested: { password: "[secret]" } });
  // Lines of the engine's may come between the two writes, so each half is looked for by itself.
  const log = await yard.client.logs(id);
  expect(log.match(/\[secret\] end\n/g)).toHaveLength(3);
  expect(log).not.toContain("planted");
  expect(yard.cloud.things("secret/a")[0].password).toBe(planted.password);

  const revealed = await yard.client.outputs("secret/a", { showSecrets: true });
  expect(revealed).toMatchObject({ leaked: Object.values(planted).join(" "), nested: { password: planted.password } });
  const withoutScope = await yard.fetch("/v1/stacks/secret/a/outputs?showSecrets=true", {
    headers: { authorization: "Bearer ci-token" },
  });
  expect(withoutScope.status).toBe(403);

  writeFileSync(join(yard.cloud.dir, "throw"), "");
  const failed = await yard.deploy("secret/a", { operation: "preview", refresh: false });
  expect(failed.error?.message).toMatch(/^cannot use \[secret\]/);

  const histories: string[] = [];
  for await (const { workflowId, runId } of yard.temporal.workflow.list()) {
    const history = await yard.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    histories.push(Buffer.from(history.constructor["encode"](history).finish()).toString("latin1"));
  }
  expect(histories.join()).toContain(id);
  const responses = [id, failed.id].flatMap((of) =>
    ["", "/logs", "/events"].map((part) => `/v1/deployments/${of}${part}`),
  );
  const places = {
    histories,
    workFiles,
    commands: [...commands],
    // The store, its write-ahead log and Temporal's database. The state holds what the program itself unmarked.
    databases: readdirSync(yard.dir)
      .filter((name) => name.includes(".db"))
      .map((name) => readFileSync(join(yard.dir, name), "latin1")),
    responses: await Promise.all(
      [...responses, "/v1/stacks/secret/a", "/v1/stacks"].map(async (path) => (await yard.fetch(path)).text()),
    ),
    serviceLogs: [yard.api.output, yard.workers[0].output],
  };
  expect(readdirSync(yard.dir)).toEqual(expect.arrayContaining(["store.db", "temporal.db"]));
  expect([...commands].join()).toContain("--event-log");
  for (const [place, texts] of Object.entries(places)) {
    expect(texts.length).toBeGreaterThan(0);
    for (const secret of Object.values(planted)) {
      const spellings = [secret.trim(), secret.slice(7).trim(), Buffer.from(secret).toString("base64")];
      expect({ place, found: spellings.filter((spelling) => texts.some((text) => text.includes(spelling))) }).toEqual({
        place,
        found: [],
      });
    }
  }
});

test("every secret that the state still holds is masked in errors and logs, not only the newest", async () => {
  const secrets = { live: "live-password-31c9", refused: "refused-password-8d02", generated: "generated-key-55e7" };
  const stack = "secret/old";
  await yard.deploy(stack, yard.things({}, { refresh: false, secrets: { password: secrets.live } }));
  // A secret that no request ever held, within an object whose short parts are no secret.
  const state = JSON.parse(
    await yard.pulumi(["stack", "export", "--show-secrets", "--stack", `organization/${stack}`]),
  );
  const { outputs } = state.deployment.resources[0];
  const plaintext = JSON.stringify({ key: secrets.generated, kind: "change" });
  outputs.generated = { ...outputs.nested.password, plaintext };
  writeFileSync(join(yard.dir, "edited.json"), JSON.stringify(state));
  await yard.pulumi(["stack", "import", "--file", "edited.json", "--stack", `organization/${stack}`]);
  rmSync(join(yard.dir, "edited.json"));

  for (const attempt of [1, 2]) {
    yard.cloud.put("fail-update", `cannot change ${Object.values(secrets).join(" or ")}\n`);
    const request = { operation: "up", refresh: false, secrets: { password: secrets.refused } } as const;
    const { id, error } = await yard.deploy(stack, request);
    const told = [error?.message, await yard.client.logs(id)];
    const masked = expect.stringContaining("cannot change [secret] or [secret] or [secret]");
    expect({ attempt, told }).toEqual({ attempt, told: [masked, masked] });
  }
  const store = ["store.db", "store.db-wal"].map((name) => readFileSync(join(yard.dir, name), "latin1")).join();
  expect(Object.values(secrets).filter((secret) => store.includes(secret))).toEqual([]);
});
