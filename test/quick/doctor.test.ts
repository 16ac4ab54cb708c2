// `stackyard doctor` on a real service with one fault at a time. Every process has a proxy that is not for loopback.
import fs, { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { doctor as runDoctor } from "../../cli/commands/doctor.js";
import { checkCheckpoints } from "../../cli/doctor/checkpoints.js";
import { connect } from "../../store/connect.js";
import { listKeysInUse, readFormat } from "../../store/inspect.js";
import { recordedKey } from "../fixtures/recorded-key.js";
import { startDeadProxy } from "../support/dead-proxy.js";
import { makeKey } from "../support/keys.js";
import { root } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, type Yard } from "../support/yard.js";

const proxy = await startDeadProxy();
let yard: Yard;

async function startWithStack() {
  const started = await startYard({ fileBackend: true, env: proxy.env, settings: { sweepSeconds: 600 } });
  expect(await started.deploy("shop/acme", started.things())).toMatchObject({ status: "succeeded" });
  await started.client.configure("shop/acme", { drift: { cron: "0 3 1 1 *" } });
  return started;
}

beforeAll(async () => void (yard = await startWithStack()));
afterAll(async () => {
  await yard.stop();
  proxy.close();
});

/** The details of the checks that failed, and of those that passed, by name. */
function sorted(json: string) {
  const details = (wanted: boolean) =>
    Object.fromEntries(JSON.parse(json).flatMap(({ check, ok, detail }) => (ok === wanted ? [[check, detail]] : [])));
  return { failed: details(false), passed: details(true) };
}

async function doctor(env = {}, on = yard) {
  const { code, stdout } = await on.cli(["doctor", "--json"], { env });
  return { code, ...sorted(stdout) };
}

test("a sound service passes, and nothing on loopback went through the proxy", async () => {
  const { code, failed, passed } = await doctor();
  expect([code, failed]).toEqual([0, {}]);
  expect(passed).toMatchObject({
    checkpoints: "1 whole, none broken",
    "drift schedules": "Temporal has those of 1 stack",
    "search attributes": "all 4 are registered",
  });
  expect(proxy.requests).toEqual([]);
});

test("an older store keeps its format and its keys", async () => {
  const recorded = join(root, "test", "fixtures", "recorded");
  const file = join(yard.dir, "older.db");
  writeFileSync(file, gunzipSync(readFileSync(join(recorded, readdirSync(recorded).sort()[0]!, "store.db.gz"))));
  const db = connect(file);
  onTestFinished(() => db.destroy());
  await db.deleteFrom("flags").where("name", "=", "file backend").execute();
  const contents = async () => [
    await readFormat(db),
    await listKeysInUse(db),
    await db.selectFrom("flags").selectAll().execute(),
  ];
  const before = await contents();

  const keys = { STACKYARD_ENCRYPTION_KEY: makeKey(), STACKYARD_OTHER_ENCRYPTION_KEYS: recordedKey };
  const { passed } = await doctor({ STACKYARD_DATABASE_URL: file, ...keys });
  expect(passed.store).toMatch(/format 1, which the next start migrates/);
  expect(await contents()).toEqual(before);
});

test("a store and a state folder that are not there yet are not created", async () => {
  const fresh = join(yard.dir, "fresh");
  const { failed } = await doctor({
    STACKYARD_DATABASE_URL: join(fresh, "store.db"),
    PULUMI_BACKEND_URL: `file://${fresh}/state`,
  });
  expect([failed, existsSync(fresh)]).toEqual([{}, false]);
});

test.each([
  ["data disk", "data", { bavail: 0 }, "0.0 MiB is free"],
  ["state disk", "state", { bavail: 5, bsize: 2 ** 20 }, "5.0 MiB is free"],
  ["store disk", "store.db", { files: 5000, ffree: 3 }, "room for 3 more files"],
])("a full %s is named, and nothing else is blamed", async (check, name, room, detail) => {
  const path = join(yard.dir, name);
  // Only root can make a small disk, so this stands in for the system's answer.
  const realStatfs = fs.statfsSync;
  vi.spyOn(fs, "statfsSync").mockImplementation((asked) => ({
    ...realStatfs(asked),
    ...(asked === path && room),
  }));
  syncBuiltinESMExports();
  for (const [variable, value] of Object.entries(yard.env)) vi.stubEnv(variable, value);
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => {
    vi.restoreAllMocks();
    syncBuiltinESMExports();
    vi.unstubAllEnvs();
  });
  mkdirSync(join(yard.dir, "data"), { recursive: true });

  expect(await runDoctor({ json: true, dataDir: join(yard.dir, "data") })).toBe(1);
  const { failed } = sorted(write.mock.calls.join(""));
  expect(failed[check]).toMatch(new RegExp(`^The disk of .*, ${path}, is full.*${detail}`));
  // Programs are loaded by a process of the built package, which a command run from its sources cannot start.
  expect(Object.keys(failed).filter((name) => name !== "programs")).toEqual([check]);
});

test("each way in which a checkpoint can be broken is found", async () => {
  const state = join(yard.dir, "state");
  const folder = join(state, ".pulumi", "stacks", "shop");
  const whole = readFileSync(join(folder, "acme.json"));
  const files = {
    "empty.json": "",
    "cut.json": whole.subarray(0, 200),
    "other.json": "{}",
    "cut-zipped.json.gz": gzipSync(whole).subarray(0, 200),
    "zipped.json.gz": gzipSync(whole),
    "old.json.bak": "",
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  onTestFinished(() => Object.keys(files).forEach((name) => rmSync(join(folder, name))));

  const error = await checkCheckpoints(state).catch((error) => error);
  expect(error.message.split("cannot be used: ")[1]).toBe(
    "shop/cut-zipped.json.gz (cut off or damaged), shop/cut.json (cut off or damaged), " +
      "shop/empty.json (empty), shop/other.json (cut off or damaged).",
  );
});

test("an empty checkpoint, a lost schedule and a lost search attribute each fail", async () => {
  const yard = await startWithStack();
  onTestFinished(() => yard.stop());
  // With no worker, nothing puts them back.
  await yard.workers[0]!.kill();
  writeFileSync(join(yard.dir, "state", ".pulumi", "stacks", "shop", "acme.json"), "");
  await yard.temporal.schedule.getHandle("drift/shop/acme").delete();
  await yard.temporalCli(["operator", "search-attribute", "remove", "--name", "StackyardStatus", "--yes"]);

  // Temporal's lists and caches take a while to catch up. Asking it is much cheaper than running the doctor.
  const search = () => yard.temporal.workflow.count("StackyardStatus = 'failed'");
  await until(() =>
    search().then(
      () => false,
      () => true,
    ),
  );
  const { code, failed } = await until(async () => {
    const found = await doctor({}, yard);
    return found.failed["drift schedules"] && found.failed["search attributes"] && found;
  });
  expect(code).toBe(1);
  expect(failed).toEqual({
    checkpoints: expect.stringContaining("shop/acme.json (empty)"),
    "drift schedules": "Temporal has no drift schedule for shop/acme.",
    "search attributes": "Temporal lacks StackyardStatus, so its UI cannot search by them.",
  });
});
