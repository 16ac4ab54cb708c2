// Each package manager installs from its lockfile, out of a registry on loopback that the test fills.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, cpSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import Fastify from "fastify";
import { create } from "tar";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Repository, writeFiles, type Files } from "../support/git.js";
import { freePort } from "../support/process.js";
import { pythonTools } from "../support/python.js";
import { tool } from "../support/tools.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const served = join(dir, "served");
const installLog = join(dir, "installs.jsonl");
const python = await pythonTools();
const path = [...python.path, dirname(await tool("pnpm")), dirname(process.execPath)];
const port = await freePort();
const index = `http://127.0.0.1:${port}/simple`;
const managers = ["npm", "pnpm", "uv", "pip", "poetry"] as const;
const repos = Object.fromEntries(managers.map((name) => [name, new Repository(join(dir, name))]));
/** Nothing may go to a public registry. */
const offline = {
  npm_config_registry: `http://127.0.0.1:${port}/npm`,
  npm_config_update_notifier: "false",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  UV_PYTHON_DOWNLOADS: "never",
  POETRY_KEYRING_ENABLED: "false",
};
const registry = Fastify();
let yard: Yard;

const run = (cwd: string, command: string, ...args: string[]) =>
  execa(command, args, {
    cwd,
    env: { PATH: [...path, process.env.PATH].join(delimiter), HOME: join(dir, "home"), ...offline },
    extendEnv: false,
  });
const installs = () =>
  (existsSync(installLog) ? readFileSync(installLog, "utf8").trim().split("\n") : []).map((line) => JSON.parse(line));

/** Publishes the package `greeting` for Node and for Python. Installing the first notes the installer's environment. */
async function publish(version: string) {
  const folder = join(dir, `greeting-${version}`);
  const info = `greeting-${version}.dist-info`;
  writeFiles(folder, {
    "package/package.json": JSON.stringify({ name: "greeting", version, scripts: { postinstall: "node note.js" } }),
    "package/index.js": `exports.text = "hello ${version}";`,
    "package/note.js": `require("fs").appendFileSync("${installLog}", JSON.stringify(process.env) + "\\n");`,
    "greeting.py": `text = "hello ${version}"\n`,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: greeting\nVersion: ${version}\n`,
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/RECORD`]: "",
  });
  await create({ gzip: true, cwd: folder, file: join(served, `greeting-${version}.tgz`) }, ["package"]);
  const wheel = join(served, `greeting-${version}-py3-none-any.whl`);
  await run(folder, python.python, "-m", "zipfile", "-c", wheel, "greeting.py", info);
}

function startRegistry() {
  registry.get("/files/:name", ({ params }) => readFileSync(join(served, params["name"])));
  registry.get("/simple/:name/", ({ params }, reply) => {
    const wheels = readdirSync(served).filter((file) => file.startsWith(`${params["name"]}-`) && file.endsWith(".whl"));
    return reply.type("text/html").send(wheels.map((file) => `<a href="/files/${file}">${file}</a>`).join("\n"));
  });
  registry.get("/npm/greeting", () => {
    const numbers = readdirSync(served).flatMap((file) => /^greeting-(.*)\.tgz$/.exec(file)?.[1] ?? []);
    const describe = (version: string) => {
      const dist = { tarball: `http://127.0.0.1:${port}/files/greeting-${version}.tgz` };
      return [
        version,
        { name: "greeting", version, dist, hasInstallScript: true, scripts: { postinstall: "node note.js" } },
      ];
    };
    return {
      name: "greeting",
      "dist-tags": { latest: numbers.at(-1) },
      versions: Object.fromEntries(numbers.map(describe)),
    };
  });
  return registry.listen({ host: "127.0.0.1", port });
}

const nodeModule = (name: string, suffix = "") => `
import { text } from "greeting";
import { defineProgram, z } from "stackyard";
export default defineProgram({ name: "${name}", inputs: z.object({}), run: () => ({ text: text + "${suffix}" }) });`;
const manifest = (range: string) =>
  JSON.stringify({ name: "ours", dependencies: { greeting: range }, pnpm: { onlyBuiltDependencies: ["greeting"] } });
const nodeFiles = (name: string): Files => ({ "package.json": manifest("^1.0.0"), "app.ts": nodeModule(name) });

const pythonProgram = `
import sys
compiled = []
sys.addaudithook(lambda event, args: event == "compile" and compiled.append(str(args[1])))
import greeting, pulumi
pulumi.export("text", greeting.text)
pulumi.export("compiledAnew", greeting.__file__ in compiled)
`;
const pythonFiles = (name: string, options: object): Files => ({
  "Pulumi.yaml": JSON.stringify({ name, runtime: { name: "python", options } }),
  "__main__.py": pythonProgram,
});
const pyproject = (more: string) => `[project]
name = "ours"
version = "0"
requires-python = ">=3.11"
dependencies = ["pulumi", "pip", "setuptools", "greeting>=1"]
${more}
`;

const projects: Record<(typeof managers)[number], { files: Files; lock?: string[] }> = {
  npm: { files: nodeFiles("npm"), lock: ["npm", "install", "--package-lock-only", "--no-audit"] },
  pnpm: { files: nodeFiles("pnpm"), lock: ["pnpm", "install", "--lockfile-only"] },
  // The language host of the tests is too old for `toolchain: uv`.
  uv: {
    files: {
      ...pythonFiles("uv", { virtualenv: ".venv" }),
      "pyproject.toml": pyproject(`[[tool.uv.index]]\nurl = "${index}"\ndefault = true`),
    },
    lock: ["uv", "lock"],
  },
  pip: {
    files: {
      ...pythonFiles("pip", { virtualenv: "venv" }),
      "requirements.txt": `--index-url ${index}\r\npulumi\r\ngreeting==1.0.0\r\n`,
    },
  },
  poetry: {
    files: {
      ...pythonFiles("poetry", { toolchain: "poetry" }),
      "pyproject.toml": pyproject(
        `[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "ours"\nurl = "${index}"`,
      ),
    },
    lock: ["poetry", "lock"],
  },
};

beforeAll(async () => {
  cpSync(python.offline.PIP_FIND_LINKS, served, { recursive: true });
  mkdirSync(join(dir, "home"));
  await publish("1.0.0");
  await startRegistry();
  for (const [name, { files, lock }] of Object.entries(projects)) {
    writeFiles(repos[name].dir, files);
    if (lock) await run(repos[name].dir, ...(lock as [string]));
    repos[name].commit({});
  }
  await publish("1.1.0");
  yard = await startYard({
    path,
    env: { ...offline, AWS_SECRET_ACCESS_KEY: "test-cloud-key" },
    settings: { sources: managers.map((name) => ({ name, git: repos[name].dir })), engine: { slots: 10 } },
  });
  await yard.client.sources();
});
afterAll(async () => {
  await yard?.stop();
  await registry.close();
  rmSync(dir, { recursive: true });
});

const up = (stack: string, more: object = {}) =>
  yard.deploy(stack, { operation: "up", program: stack.split("/")[0], refresh: false, ...more });

test("ten first runs at once make one install, which sees none of the service's secrets", async () => {
  const before = installs().length;
  const runs = await Promise.all(Array.from({ length: 10 }, (_, number) => up(`npm/s${number}`)));
  expect(runs.map(({ outputs, error }) => outputs?.text ?? error)).toEqual(Array(10).fill("hello 1.0.0"));
  expect(installs()).toHaveLength(before + 1);
  const { STACKYARD_TOKEN, STACKYARD_ENCRYPTION_KEY, PULUMI_CONFIG_PASSPHRASE, STACKYARD_DATABASE_URL } = yard.env;
  for (const secret of [
    STACKYARD_TOKEN,
    STACKYARD_ENCRYPTION_KEY,
    PULUMI_CONFIG_PASSPHRASE,
    STACKYARD_DATABASE_URL,
    "test-cloud-key",
  ]) {
    expect(JSON.stringify(installs())).not.toContain(secret);
  }
});

test.for(managers)("%s installs what the lockfile says, though a newer release is out", async (name) => {
  expect(await up(`${name}/locked`)).toMatchObject({ error: null, outputs: { text: "hello 1.0.0" } });
});

test.for(["uv", "pip", "poetry"])("a run need not compile the packages that %s has installed", async (name) => {
  expect(await up(`${name}/locked`)).toMatchObject({ error: null, outputs: { compiledAnew: false } });
});

test("new code with the same lockfile installs nothing, and a new lockfile leaves the earlier version its packages", async () => {
  const first = await up("npm/moving");
  const before = installs().length;
  repos.npm.commit({ "app.ts": nodeModule("npm", "!") });
  expect((await up("npm/moving", { version: "main" })).outputs).toEqual({ text: "hello 1.0.0!" });
  expect(installs()).toHaveLength(before);

  await run(repos.npm.dir, "npm", "install", "greeting@1.1.0", "--package-lock-only", "--no-audit", "--prefer-online");
  repos.npm.commit({});
  expect((await up("npm/moving", { version: "main" })).outputs).toEqual({ text: "hello 1.1.0!" });
  expect((await up("npm/moving", { version: first.version })).outputs).toEqual({ text: "hello 1.0.0" });
});

test("an install that fails says why, changes nothing, and is tried again", async () => {
  repos.pnpm.commit({ "package.json": manifest("^2.0.0") });
  await expect(yard.client.sync("pnpm")).rejects.toThrow(/could not be installed with pnpm.*OUTDATED_LOCKFILE/s);

  repos.pip.commit({ "requirements.txt": `--index-url ${index}\npulumi\ngreeting==1.2.0\n` });
  const failed = await up("pip/early", { version: "main" });
  expect(failed.error).toMatchObject({ code: "install_failed", message: expect.stringContaining("greeting==1.2.0") });
  await publish("1.2.0");
  expect((await yard.final((await yard.client.retry(failed.id)).id)).outputs?.text).toBe("hello 1.2.0");
});
