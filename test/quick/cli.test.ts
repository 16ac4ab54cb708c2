// `stackyard dev` and the CLI, as a person uses them: no setting and no token, and a proxy that is not for them.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { Cloud } from "../support/cloud.js";
import { startDeadProxy } from "../support/dead-proxy.js";
import { killAllUnder, processesUnder, providersBin, runCli, Service } from "../support/service.js";
import { tool } from "../support/tools.js";
import { fixturePrograms, tempDir } from "../support/yard.js";

const dir = tempDir();
const proxy = await startDeadProxy();
const cloud = new Cloud(join(dir, "cloud"));
const place = {
  cwd: dir,
  env: {
    PATH: providersBin + delimiter + process.env.PATH,
    HOME: dir,
    LOGNAME: dir,
    ...proxy.env,
  } as NodeJS.ProcessEnv,
};
const cli = (args: string[], stdin?: string, env = {}) =>
  runCli(args, { ...place, stdin, env: { ...place.env, ...env } });
const startDev = () =>
  new Service(["dev", "--port", "0", "--programs", fixturePrograms], place).says("Stackyard is ready");
let dev: Service;

beforeAll(async () => {
  Object.assign(place.env, { STACKYARD_PULUMI: await tool("pulumi"), STACKYARD_TEMPORAL: await tool("temporal") });
  writeFileSync(join(dir, "stackyard.yaml"), "sweepSeconds: 1\ntemporal:\n  heartbeatTimeoutSeconds: 5\n");
  writeFileSync(join(dir, "inputs.yaml"), `\uFEFF# The tenant\r\ncloud: ${cloud.dir}\r\ntag: 1.10\r\nchain: yes\r\n`);
  dev = await startDev();
  expect(await cli(["up", "shop/known", "-p", "things", "-i", "inputs.yaml"])).toMatchObject({ code: 0 });
});
// One test stops it.
beforeEach(async () => {
  if (dev.child.exitCode !== null) dev = await startDev();
});
afterEach(() => expect(proxy.requests, "what went through the proxy").toEqual([]));
afterAll(async () => {
  await killAllUnder(dir);
  proxy.close();
  rmSync(dir, { recursive: true, force: true });
});

test("up follows the run in plain lines, and reads inputs and secrets as people write them", async () => {
  const flags = [
    "--program",
    "things",
    "--inputs",
    "inputs.yaml",
    "--set",
    "print=\u001b[2Jno",
    "--secret-file",
    "password=-",
  ];
  const up = await cli(["up", "shop/acme", ...flags, "--secret-env", "spare=SPARE"], "from-stdin\n", {
    SPARE: "from-env",
  });
  expect(up).toMatchObject({ code: 0, stderr: "" });
  expect(up.stdout).toMatch(
    /\+ ledger:index:Thing a {2}create done\n[^]*deploy succeeded[^]*Changes: 1 created\nOutputs:\n {2}count +1\n/,
  );
  expect(cloud.things("shop/acme")).toMatchObject([{ tag: "1.10", password: "from-stdin" }]);

  const logs = await cli(["logs", "shop/acme"]);
  expect(logs.stdout).toContain("\n␛[2Jno\n");
  expect(up.stdout + logs.stdout).not.toContain("\u001b");
  expect(JSON.parse((await cli(["status", "shop/acme", "--json"])).stdout)).toMatchObject({
    secrets: { password: "[secret]", spare: "[secret]" },
    deployments: [{ status: "succeeded" }],
  });
  expect((await cli(["stacks"])).stdout).toMatch(/shop\/acme +things +ver_\w{16} +2 +deployed/);
  expect((await cli(["outputs", "shop/acme", "count"])).stdout).toBe("1\n");
});

test("the exit code gives the result", async () => {
  const failed = await cli(["up", "shop/known", "--no-refresh", "--set", "things.db.fail=no capacity", "--json"]);
  expect([failed.code, JSON.parse(failed.stdout).error.message]).toEqual([1, 'ledger:index:Thing "db": no capacity']);
  for (const [args, message] of [
    [["up", "shop/known", "--set", "tga=1"], "inputs.tga: unknown field"],
    [["up", "acme"], "not of the form project/stack"],
    [["up", "shop/known", "--inputs", "absent.yaml"], "absent.yaml"],
    [["up", "shop/known", "--secret-env", "UNSET"], "not set"],
    [["destroy", "shop/nobody"], "no stack shop/nobody"],
    [["up", "shop/known", "--sett", "a=1"], "Did you mean --set"],
    [["dev", "--port", "0"], "already runs"],
  ] as const) {
    expect(await cli([...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  // The dev server's token goes to the dev server alone.
  expect((await cli(["stacks", "--url", "http://127.0.0.1:1"])).stderr).toContain("no token");
});

test("an empty pipe or file changes nothing", async () => {
  writeFileSync(join(dir, "blank.yaml"), "# Nothing yet.\n");
  const before = await cli(["status", "shop/known", "--json"]);
  for (const flag of [
    "--inputs=-",
    "--inputs=blank.yaml",
    "--secrets=-",
    "--secret-config=-",
    "--secret-file=password=-",
  ]) {
    const { code, stderr } = await cli(["up", "shop/known", flag], "");
    expect([flag, code, stderr]).toEqual([flag, 2, expect.stringMatching(/it is empty|it holds no inputs/)]);
  }
  expect(await cli(["status", "shop/known", "--json"])).toEqual(before);
});

test("a secret file reaches the provider with its own line ends", async () => {
  const key = "first line\r\nsecond line\r\n";
  const up = await cli(["up", "shop/key", "-p", "things", "-i", "inputs.yaml", "--secret-file", "password=-"], key);
  expect([up.code, cloud.things("shop/key")]).toMatchObject([0, [{ password: key }]]);
});

test("--version prints the package's, but only before a command's name", async () => {
  expect(await cli(["--version"])).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: "" });
  for (const command of [["status"], ["orphans"]]) {
    expect(await cli([...command, "--version", "2"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("unknown option '--version'"),
    });
  }
});

test("rollout with no flags shows its help", async () => {
  const { code, stdout, stderr } = await cli(["rollout"]);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toMatch(/^Usage: stackyard rollout [^]*--selector <labels>/);
});

test("programs NAME prints the inputs, and is itself an inputs file", async () => {
  const { stdout } = await cli(["programs", "tenant-service"]);
  expect(stdout).toMatch(/^# +image +string +required/m);
  writeFileSync(join(dir, "example.yaml"), stdout);
  await cli(["configure", "shop/example", "--create"]);
  await cli(["pause", "shop/example"]);
  const queued = await cli([
    "up",
    "shop/example",
    "--program",
    "tenant-service",
    "--inputs",
    "example.yaml",
    "--detach",
  ]);
  expect(queued).toMatchObject({ code: 0, stdout: expect.stringMatching(/^dep_\w+\n$/) });
  expect((await cli(["cancel", "shop/example"])).stdout).toContain("is cancelled");
});

test("doctor passes here, and elsewhere says how to mend each fault", async () => {
  const here = await cli(["doctor", "--json"]);
  expect(JSON.parse(here.stdout).filter(({ ok }) => !ok)).toEqual([]);
  // It checks the folder that `dev` was given by a flag.
  expect(here.stdout).toMatch(/with [1-9]\d* of your own/);
  const env = { STACKYARD_PULUMI: "/nowhere", TEMPORAL_ADDRESS: "127.0.0.1:1", STACKYARD_DATABASE_URL: "other.db" };
  const elsewhere = await cli(["doctor", "--json", "--data-dir", "empty"], "", {
    ...env,
    STACKYARD_SECRETS_PROVIDER: "passphrase",
  });
  const failed = JSON.parse(elsewhere.stdout).filter(({ ok, mend }) => !ok && mend);
  expect([elsewhere.code, failed.map(({ check }) => check)]).toEqual([
    1,
    ["pulumi", "temporal", "store", "state backend"],
  ]);
});

test("Ctrl-C detaches, and dev that is killed and started again carries on with one engine run", async () => {
  const follower = new Service(
    ["up", "shop/crash", "--program", "things", "--inputs", "inputs.yaml", "--set", "things.a.gate=crash"],
    place,
  );
  await cloud.sees({ stack: "shop/crash", event: "start" });
  expect([await follower.kill("SIGINT"), follower.output]).toEqual([
    130,
    expect.stringMatching(/keeps running[^]*stackyard cancel dep_/),
  ]);

  await dev.kill();
  dev = await startDev();
  expect(processesUnder(dir).filter(({ command }) => command.includes("start-dev"))).toHaveLength(1);
  cloud.put("crash");
  expect((await cli(["logs", "shop/crash", "--follow"])).stdout).toMatch(/a creating[^]*a created/);
  expect((await cli(["status", "shop/crash"])).stdout).toContain("succeeded");
  expect(cloud.ledger({ stack: "shop/crash" }).map(({ event }) => event)).toEqual(["start", "end"]);

  expect(await dev.kill("SIGINT")).toBe(0);
  await expect.poll(() => processesUnder(dir).map(({ command }) => command), { timeout: 30_000 }).toEqual([]);
  expect(existsSync(join(dir, ".stackyard", "dev.json"))).toBe(false);
});
