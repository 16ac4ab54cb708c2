// After an `up`, a worker starts a host for the same version, in the sandbox. A run on it must be like any other.
import { existsSync, readdirSync, readlinkSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Repository } from "../support/git.js";
import { pythonTools } from "../support/python.js";
import { isRunning, processesUnder } from "../support/service.js";
import { until } from "../support/until.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const outside = tempDir();
const namedFile = join(dir, "named.txt");
const repo = new Repository(join(dir, "repo"));
let yard: Yard;

const inNode = `pid: process.pid, cwd: process.cwd(), home: process.env.HOME, tenant: process.env.TENANT,
  named: require("fs").readFileSync(process.env.NAMED_FILE, "utf8"), setting: new (require("@pulumi/pulumi").Config)().get("setting")`;

/** A provider's SDK, which a host loads before its run. */
const nodeProject = (name: string, atLoad: string, more = "") => ({
  [`${name}/Pulumi.yaml`]: `name: ${name}\nruntime: nodejs\n`,
  [`${name}/node_modules/@pulumi/early/package.json`]: JSON.stringify({
    name: "@pulumi/early",
    version: "1.0.0",
    pulumi: { resource: true },
  }),
  [`${name}/node_modules/@pulumi/early/index.d.ts`]: "export const facts: object; export function late(): string;",
  [`${name}/node_modules/@pulumi/early/late.js`]: "module.exports = __dirname;",
  [`${name}/node_modules/@pulumi/early/index.js`]: `${atLoad}
    globalThis.loads = (globalThis.loads ?? 0) + 1;
    exports.facts = { get loads() { return globalThis.loads; }, sawTenant: "TENANT" in process.env };
    exports.late = () => require("./late");`,
  [`${name}/tsconfig.json`]: JSON.stringify({ compilerOptions: { lib: ["es5"], types: [] } }),
  [`${name}/index.ts`]: `import * as early from "@pulumi/early";
    declare const require: any, process: any, __dirname: string;
    export = { ${inNode}, folder: __dirname, late: early.late(), ...early.facts, ${more} };`,
});

const pythonProgram = `import os, sys, pulumi
if pulumi.Config().get("setting") == "fail":
    raise ValueError("the program's own error")
import pip
facts = dict(pid=os.getpid(), cwd=os.getcwd(), home=os.environ["HOME"], tenant=os.environ["TENANT"])
facts.update(named=open(os.environ["NAMED_FILE"]).read(), setting=pulumi.Config().get("setting"))
facts.update(folder=os.path.abspath(__file__), late=pip.__file__, python=sys.executable, venv=os.environ["VIRTUAL_ENV"])
facts.update(script=open(os.path.join(sys.prefix, "bin", "activate")).read().count(sys.prefix) > 0)
for name, value in facts.items():
    pulumi.export(name, value)
pulumi.ComponentResource("test:index:Part", "part")
`;

const swapsFolder = `if (process.cwd().includes("/ahead-")) {
  const fs = require("fs"), inline = process.env.HOME + "/../project/inline";
  fs.rmdirSync(inline);
  fs.symlinkSync(${JSON.stringify(outside)}, inline);
}`;

beforeAll(async () => {
  const python = await pythonTools();
  writeFileSync(namedFile, "first");
  repo.commit({
    ...nodeProject("node", ""),
    ...nodeProject("changing", ""),
    ...nodeProject("swapper", swapsFolder),
    "module.ts": `export default { name: "module", run: () => ({ ${inNode} }) };`,
    "python/Pulumi.yaml": "name: python\nruntime:\n  name: python\n  options: { virtualenv: venv }\n",
    "python/requirements.txt": "pulumi==3.125.0\n",
    "python/__main__.py": pythonProgram,
  });
  const profileOf = (tenant: string) => ({ provider: "env", variables: { TENANT: tenant } });
  yard = await startYard({
    programs: [],
    sandbox: true,
    path: python.path,
    env: { ...python.offline, NAMED_FILE: namedFile, PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true" },
    settings: {
      sources: [{ name: "ours", git: repo.dir }],
      passEnv: ["NAMED_FILE"],
      profiles: { a: profileOf("tenant-a"), b: profileOf("tenant-b") },
    },
  });
});

afterAll(async () => {
  await yard?.stop();
  for (const folder of [dir, outside]) rmSync(folder, { recursive: true });
});

function deploy(program: string, tenant: string, more: object = {}) {
  const config = { setting: `of-${tenant}` };
  return yard.deploy(`${program}/${tenant}`, { operation: "up", program, profiles: [tenant], config, ...more });
}

async function outputsOf(program: string, tenant: string, more?: object) {
  const { outputs, error } = await deploy(program, tenant, more);
  expect(error).toBeNull();
  return outputs;
}

/** The host that waits for the program's next run. */
function spareHost(program: string) {
  const folder = program === "module" ? "inline" : program;
  return until(() =>
    processesUnder(yard.dir).find(
      ({ pid, command }) => command.includes("engine/host/") && new RegExp(`/ahead-.*/${folder}$`).test(cwdOf(pid)),
    ),
  );
}

function cwdOf(pid: number) {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return "";
  }
}

test.for(["node", "python", "module"])(
  "a %s program finds the same on a host that was started ahead, and nothing of the tenant before it",
  async (program) => {
    const cold = await outputsOf(program, "a");
    expect(cold).toMatchObject({ tenant: "tenant-a", setting: "of-a" });

    const forOther = await spareHost(program);
    const other = await outputsOf(program, "b");
    expect(other).toMatchObject({ pid: forOther.pid, tenant: "tenant-b", setting: "of-b" });
    expect(other.cwd).not.toBe(cold.cwd);
    expect(isRunning(forOther.pid)).toBe(false);

    const forSame = await spareHost(program);
    const ofSdk = program === "node" ? { loads: 1, sawTenant: false } : {};
    expect(await outputsOf(program, "a")).toEqual({ ...cold, ...ofSdk, pid: forSame.pid });
  },
);

test("a new version does not get the earlier one's host", async () => {
  await outputsOf("changing", "a");
  const spare = await spareHost("changing");
  const version = repo.commit(nodeProject("changing", "", 'code: "second"'));
  const outputs = await outputsOf("changing", "a", { version });
  expect(outputs.code).toBe("second");
  expect(outputs.pid).not.toBe(spare.pid);
  await until(() => !isRunning(spare.pid));
});

test("a host that has died while it waited fails no deployment", async () => {
  await outputsOf("node", "a");
  const spare = await spareHost("node");
  process.kill(spare.pid, "SIGKILL");
  await until(() => !existsSync(`/proc/${spare.pid}`));
  expect(await outputsOf("node", "a")).toMatchObject({ tenant: "tenant-a" });
});

test("a run can read a file that was replaced while its host waited", async () => {
  await outputsOf("node", "a");
  await spareHost("node");
  writeFileSync(`${namedFile}.new`, "rotated");
  renameSync(`${namedFile}.new`, namedFile);
  expect(await outputsOf("node", "a")).toMatchObject({ named: "rotated" });
});

test("a package that loads ahead cannot lead the run's files out of its workspace", async () => {
  await outputsOf("swapper", "a");
  const { pid } = await spareHost("swapper");
  await until(() => readdirSync(join(cwdOf(pid), "../../project"), { withFileTypes: true })[0]?.isSymbolicLink());
  const { status, error } = await deploy("swapper", "a");
  expect([status, error?.message]).toEqual(["failed", expect.stringContaining("is outside the copy")]);
  expect(readdirSync(outside)).toEqual([]);
});

test("a Python program that throws shows its own line, and nothing is deleted", async () => {
  await outputsOf("python", "a");
  const { error } = await deploy("python", "a", { config: { setting: "fail" } });
  expect(error?.code).toBe("program_failed");
  expect(error?.message).toMatch(/__main__\.py", line 3.*ValueError: the program's own error/s);
  const { items } = await yard.client.stackResources("python/a");
  expect(items.map(({ type }) => type)).toContain("test:index:Part");
});
