// Each of Python's package managers installs from its lockfile, out of a registry on loopback that the test fills.
import { execa } from "execa";
import Fastify from "fastify";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";

import { afterAll, beforeAll, expect, test } from "vitest";
import { Repository, writeFiles, type Files } from "../support/git.js";
import { freePort } from "../support/process.js";
import { pythonTools } from "../support/python.js";

import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const served = join(dir, "served");

const python = await pythonTools();
const path = [...python.path, dirname(process.execPath)];
const port = await freePort();
const index = `http://127.0.0.1:${port}/simple`;
const password = "test-registry-password";
const managers = ["uv", "pip", "poetry"] as const;
const repos = Object.fromEntries(managers.map((name) => [name, new Repository(join(dir, name))]));
/** Nothing may go to a public registry. */
const offline = {
  UV_INDEX_OURS_USERNAME: "ours",
  UV_INDEX_OURS_PASSWORD: password,
  POETRY_HTTP_BASIC_OURS_USERNAME: "ours",
  POETRY_HTTP_BASIC_OURS_PASSWORD: password,
  PIP_INDEX_URL: index.replace("//", `//ours:${password}@`),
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

async function publish(version: string) {
  const folder = join(dir, `greeting-${version}`);
  const info = `greeting-${version}.dist-info`;
  writeFiles(folder, {
    "greeting.py": `text = "hello ${version}"\n`,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: greeting\nVersion: ${version}\n`,
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/RECORD`]: "",
  });

  const wheel = join(served, `greeting-${version}-py3-none-any.whl`);
  await run(folder, python.python, "-m", "zipfile", "-c", wheel, "greeting.py", info);
}

function startRegistry() {
  registry.addHook("onRequest", async ({ headers }, reply) => {
    if (headers.authorization === `Basic ${btoa(`ours:${password}`)}`) return;
    await reply.code(401).header("www-authenticate", "Basic").send();
  });
  registry.get("/files/:name", ({ params }) => readFileSync(join(served, params["name"])));
  registry.get("/simple/:name/", ({ params }, reply) => {
    const wheels = readdirSync(served).filter((file) => file.startsWith(`${params["name"]}-`) && file.endsWith(".whl"));
    return reply.type("text/html").send(wheels.map((file) => `<a href="/files/${file}">${file}</a>`).join("\n"));
  });
  return registry.listen({ host: "127.0.0.1", port });
}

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
dependencies = ["pulumi", "setuptools", "greeting>=1"]
${more}
`;

const projects: Record<(typeof managers)[number], { files: Files; lock?: string[] }> = {
  // The language host of the tests is too old for `toolchain: uv`.
  uv: {
    files: {
      ...pythonFiles("uv", { virtualenv: ".venv" }),
      "pyproject.toml": pyproject(`[[tool.uv.index]]\nname = "ours"\nurl = "${index}"\ndefault = true`),
    },
    lock: ["uv", "lock"],
  },
  pip: {
    files: {
      ...pythonFiles("pip", { virtualenv: "venv" }),
      "requirements.txt": `pulumi\r\ngreeting==1.0.0\r\n`,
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
    env: offline,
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

test.for(managers)("%s installs what the lockfile says, though a newer release is out", async (name) => {
  expect(await up(`${name}/locked`)).toMatchObject({ error: null, outputs: { text: "hello 1.0.0" } });
});

test.for(managers)("a run need not compile the packages that %s has installed", async (name) => {
  expect(await up(`${name}/locked`)).toMatchObject({ error: null, outputs: { compiledAnew: false } });
});

/** A package whose build computes a value. Its backend is its own, so that the build needs no other package. */
const localPackage = (name: string, value: string): Files => ({
  [`${name}/pyproject.toml`]: `[project]\nname = "${name}"\nversion = "1"\n[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n`,
  [`${name}/value.txt`]: value,
  [`${name}/backend.py`]: `import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    file = "${name}-1-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{file}", "w") as wheel:
        wheel.writestr("${name}_built.py", f"value = {open('value.txt').read()!r}")
        wheel.writestr("${name}-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: ${name}\\nVersion: 1\\n")
        wheel.writestr("${name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("${name}-1.dist-info/RECORD", "")
    return file
build_editable = build_wheel
`,
});

test.for(managers)("with %s, each version has its own build of a package in the repository", async (name) => {
  const { files, lock } = projects[name];
  const withMember = (more: string) =>
    `${files["pyproject.toml"]}${more}`.replace('"greeting>=1"', '"greeting>=1", "words"');
  const naming = {
    uv: {
      "pyproject.toml": withMember(
        `[tool.uv.workspace]\nmembers = ["words"]\n[tool.uv.sources]\nwords = { workspace = true }`,
      ),
    },
    poetry: { "pyproject.toml": withMember(`[tool.poetry.dependencies]\nwords = { path = "words", develop = true }`) },
    pip: { "requirements.txt": `${files["requirements.txt"]}-e ./words\n` },
  };
  const program = `import pulumi, words_built\npulumi.export("value", words_built.value)\n`;
  repos[name].git("checkout", "--quiet", "-b", "member");
  writeFiles(repos[name].dir, { ...localPackage("words", ""), ...naming[name], "__main__.py": program });
  if (lock) await run(repos[name].dir, ...(lock as [string]));
  for (const value of ["one", "two"]) {
    repos[name].commit(localPackage("words", value));
    expect(await up(`${name}/member`, { version: "member" })).toMatchObject({ error: null, outputs: { value } });
  }
  repos[name].git("checkout", "--quiet", "main");
});

test("an exception, or an SDK that is missing, is the program's failure, and names a file of the repository", async () => {
  repos.pip.commitOn("raises", {
    "__main__.py": "import lib.rules\n",
    "lib/rules.py": "\nraise ValueError('no seats')\n",
  });
  expect((await up("pip/raises", { version: "raises" })).error).toMatchObject({
    code: "program_failed",
    message: expect.stringMatching(/File "lib\/rules.py", line 2.*ValueError: no seats/s),
  });
  repos.pip.commitOn("bare", { "requirements.txt": `greeting==1.0.0\n` });
  expect((await up("pip/bare", { version: "bare" })).error).toMatchObject({
    code: "program_failed",
    message: expect.stringContaining("No module named 'pulumi'"),
  });
});

test("a project that names packages and has no lockfile is refused", async () => {
  repos.poetry.commitOn("unlocked", { "poetry.lock": null });
  expect((await up("poetry/unlocked", { version: "unlocked" })).error).toMatchObject({
    code: "install_failed",
    message: expect.stringContaining("pyproject.toml names packages, and no lockfile"),
  });
});

test("an install that fails says why, changes nothing, and is tried again", async () => {
  repos.pip.commitOn("early", { "requirements.txt": `pulumi\ngreeting==1.2.0\n` });
  const failed = await up("pip/early", { version: "early" });
  expect(failed.error).toMatchObject({ code: "install_failed", message: expect.stringContaining("greeting==1.2.0") });
  await publish("1.2.0");
  expect((await yard.final((await yard.client.retry(failed.id)).id)).outputs?.text).toBe("hello 1.2.0");
});
