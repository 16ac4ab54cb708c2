// A signal stops the service at any moment of its start, and leaves no process behind.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { makeKey } from "../support/keys.js";
import { freePort } from "../support/process.js";
import { isRunning, killAllUnder, processesUnder, root, Service, signalAll } from "../support/service.js";
import { tool } from "../support/tools.js";
import { until } from "../support/until.js";
import { tempDir } from "../support/yard.js";

const dir = tempDir();
const env: NodeJS.ProcessEnv = { PATH: process.env.PATH, HOME: dir, LOGNAME: dir };
const start = (args: string[], more = {}) => new Service(args, { cwd: dir, env: { ...env, ...more } });

beforeAll(async () => {
  Object.assign(env, { STACKYARD_PULUMI: await tool("pulumi"), STACKYARD_TEMPORAL: await tool("temporal") });
});
afterAll(async () => {
  await killAllUnder(dir);
  rmSync(dir, { recursive: true, force: true });
});

async function expectCleanStop(service: Service) {
  expect(await service.kill("SIGTERM"), service.output).toBe(0);
  await expect.poll(() => processesUnder(dir).map(({ command }) => command), { timeout: 30_000 }).toEqual([]);
  expect(existsSync(join(dir, ".stackyard", "dev.pid"))).toBe(false);
}

test("dev, while Temporal creates its database", async () => {
  const dev = start(["dev", "--port", "0"]);
  await until(() => existsSync(join(dir, ".stackyard", "temporal.log")));
  await expectCleanStop(dev);
});

test("dev, while a program never finishes loading", async ({ onTestFinished }) => {
  const programs = join(dir, "programs");
  const mark = join(dir, "loading");
  mkdirSync(programs);
  writeFileSync(
    join(programs, "busy.ts"),
    `import { writeFileSync } from "node:fs";
    writeFileSync(${JSON.stringify(mark)}, String(process.pid));
    while (true);
    export default { name: "busy", run() {} };`,
  );
  const dev = start(["dev", "--port", "0", "--programs", programs]);
  const pid = await until(() => Number(readFileSync(mark, "utf8")));
  onTestFinished(() => signalAll([pid].filter(isRunning), "SIGKILL"));
  await expectCleanStop(dev);
  expect(dev.output).not.toContain("did not answer");
  await expect.poll(() => isRunning(pid), { timeout: 30_000 }).toBe(false);
});

test("dev, when its API answers and its worker is still loading", async () => {
  const port = await freePort();
  const dev = start(["dev", "--port", `${port}`]);
  await until(() => fetch(`http://127.0.0.1:${port}/readyz`));
  await expectCleanStop(dev);
});

test.each([
  [["worker"], "Waiting for Temporal"],
  [["serve", "--port", "0"], "listening"],
])("%j, while Temporal is not there", async (args, line) => {
  const service = start([...args, "--data-dir", "production"], {
    STACKYARD_TOKEN: "test-admin-token",
    STACKYARD_ENCRYPTION_KEY: makeKey(),
    STACKYARD_DATABASE_URL: `${args[0]}.db`,
    TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}`,
    PULUMI_BACKEND_URL: `file://${join(dir, "state")}`,
    PULUMI_CONFIG_PASSPHRASE: "test-state-passphrase",
  });
  await service.says(line);
  // The API logs that it listens just before it starts to handle signals, and until then a signal ends it at once.
  expect([0, null]).toContain(await service.kill("SIGTERM"));
  await expect.poll(() => processesUnder(dir).map(({ command }) => command), { timeout: 30_000 }).toEqual([]);
});

test("a runner, which starts often, loads no library but the two that it needs", () => {
  const bundle = readFileSync(join(root, "dist", "engine", "runner", "main.js"), "utf8");
  const libraries = [...bundle.matchAll(/Includes parts of (.+)\./g)].map(([, name]) => name);
  expect(libraries.sort()).toEqual(["es-toolkit", "kysely"]);
});

/** The files that Node reads before a module runs. Those behind an `import()` are read later, or never. */
async function filesLoadedBy(entry: string) {
  const options = { absWorkingDir: root, bundle: true, write: false, platform: "node", format: "esm" } as const;
  const { inputs } = (await build({ ...options, entryPoints: [entry], metafile: true })).metafile;
  const files = new Set([entry]);
  for (const file of files) {
    for (const { path, kind, external } of inputs[file].imports) {
      if (kind !== "dynamic-import" && !external) files.add(path);
    }
  }
  return files;
}

test("a command that only calls the API loads few files, since each one delays its start", async () => {
  // These run the service, or check a file against a schema.
  const heavy = ["service.js", "doctor.js", "health.js", "apply.js", "policy.js", "state.js"];
  const commands = readdirSync(join(root, "cli/commands")).map((name) => name.replace(/\.ts$/, ".js"));
  expect(commands).toContain("inspect.js");
  for (const name of commands.filter((each) => !heavy.includes(each))) {
    expect.soft((await filesLoadedBy(`dist/cli/commands/${name}`)).size, name).toBeLessThan(120);
  }
});

test.for([
  ["`stackyard`, which each run of a module imports,", "index.ts"],
  ["the inspector", "programs/loader/inspector-main.ts"],
])("%s loads few files beside those of Zod", async ([, entry]) => {
  // The index of es-toolkit alone brings in over 200, so their code imports each function from its own file.
  const files = [...(await filesLoadedBy(entry))].filter((file) => !file.includes("node_modules/zod/"));
  expect(files.length, files.join("\n")).toBeLessThan(80);
});
