import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { cronForTemporal } from "../../model/stacks/cron.js";
import { loadSettings } from "../../server/settings.js";
import { tempDir } from "../support/yard.js";

const dir = tempDir();
afterAll(() => rmSync(dir, { recursive: true }));

function load(text: string | Buffer, env = {}, flags = {}) {
  writeFileSync(join(dir, "stackyard.yaml"), text);
  return loadSettings({ settings: join(dir, "stackyard.yaml"), ...flags }, env);
}

const clean =
  "port: 8000\nprograms: code\nbackendUrl: file://state\ntemporal:\n  namespace: '1.10'\napproval:\n  allowSignals: true\n";

test("flags win over the environment, and that over the file, whose paths start from its folder", async () => {
  expect(await load(clean)).toMatchObject({
    host: "127.0.0.1",
    port: 8000,
    programs: [join(dir, "code")],
    backendUrl: `file://${dir}/state`,
  });
  expect((await load(clean, { STACKYARD_PORT: "8001" })).port).toBe(8001);
  expect((await load(clean, { STACKYARD_PORT: "8001" }, { port: 8002 })).port).toBe(8002);
});

test("a file as people save it reads like the clean one", async () => {
  const expected = await load(clean);
  const variants = [
    `\uFEFF${clean.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\uFEFF${clean}`, "utf16le"),
    `# settings\n\n${clean.replace("'1.10'", "1.10 # not a number").replace("true", "Yes")}profiles:\n  # none yet\n`,
  ];
  for (const variant of variants) expect(await load(variant)).toEqual(expected);
});

test.each([
  ["slots: 2", [15, 24, 28]],
  ["interruptSeconds: 15", [15, 24, 28]],
  ["takeoverSeconds: 120", [15, 24, 120]],
])("the deadlines of an engine with %s are %j", async (line, expected) => {
  const { interruptSeconds, killSeconds, takeoverSeconds } = (await load(`engine:\n  ${line}\n`)).engine;
  expect([interruptSeconds, killSeconds, takeoverSeconds]).toEqual(expected);
});

test("a wrong setting is named with its line, or with its variable", async () => {
  await expect(load(`${clean}engine:\n  slot: 2\n`)).rejects.toThrow(
    /stackyard\.yaml, line 9: engine\.slot: unknown field/,
  );
  await expect(load("engine:\n  killSeconds: 60\n")).rejects.toThrow(/killSeconds, and that below takeoverSeconds/);
  await expect(load(clean, { STACKYARD_SLOTS: "many" })).rejects.toThrow(/^STACKYARD_SLOTS: /);
  await expect(load(clean, { STACKYARD_DATABASE_URL: "mysql://db" })).rejects.toThrow(/postgres:\/\//);
});

test.each([
  ["127.0.0.1:7233", "", 1],
  ["shop.a1b2c.tmprl.cloud:7233", "", 5],
  ["us-east-1.aws.api.temporal.io:7233", "temporal: {heartbeatTimeoutSeconds: 60}", 20],
  ["shop.a1b2c.tmprl.cloud:7233", "temporal: {heartbeatSeconds: 2}", 2],
])("heartbeats to %s with the settings '%s' are %d s apart", async (address, text, seconds) => {
  const settings = await load(`port: 8000\n${text}`, { TEMPORAL_ADDRESS: address });
  expect(settings.temporal.heartbeatSeconds).toBe(seconds);
});

test.each([
  ["0 3 1,15 * MON", ["0 3 1,15 * *", "0 3 * * MON"]],
  ["0 3 */2 * MON", ["0 3 */2 * MON"]],
  ["0 3 1 JAN *", ["0 3 1 JAN *"]],
  ["@daily", ["@daily"]],
])("Temporal is given the drift schedule %s as %j", (cron, expressions) => {
  expect(cronForTemporal(cron)).toEqual(expressions);
});
