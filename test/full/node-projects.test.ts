// Each Node project runs under plain `pulumi` and on Stackyard's own host, in the sandbox, with the same packages. Both
// must end alike, with the same resources and outputs. Stackyard's workers have no language host for Node.
import { mapValues } from "es-toolkit";
import { execa } from "execa";
import { mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { installNodePackages, nodeHostFolder } from "../support/node.js";
import { until } from "../support/until.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

interface Case {
  /** Laid over Pulumi.yaml. */
  project?: { main?: string; options?: object };
  files: Record<string, string | object>;
  /** It fails on both sides, and Stackyard's message matches this. */
  error?: RegExp;
  outputs?: object;
}

const dir = tempDir();
const plainBackend = `file://${join(dir, "plain-state")}`;
let yard: Yard;

const sdk = `import * as pulumi from "@pulumi/pulumi";\n`;
/** Most of a small project's check goes on the types of Node and of browsers, so those that need neither leave them out. */
const fewTypes = { lib: ["es2020"], types: [] };
const commonJs = {
  compilerOptions: { ...fewTypes, strict: true, target: "es2020", module: "commonjs", skipLibCheck: true },
};
const nodeNext = { compilerOptions: { ...commonJs.compilerOptions, module: "nodenext" } };
const esm = { type: "module" };
const wrongType = `export const seats: number = "many";`;

const ordinary: Case = {
  files: {
    "index.ts": `${sdk}import * as crypto from "crypto";
      import { Kind, Named } from "./lib/kinds";
      export { Named };
      const provider: pulumi.dynamic.ResourceProvider = {
        async create() { return { id: crypto.createHash("md5").update("a").digest("hex"), outs: { value: "made" } }; },
      };
      class Thing extends pulumi.dynamic.Resource {
        readonly value!: pulumi.Output<string>;
        constructor() { super(provider, "thing", { value: undefined }); }
      }
      const thing = new Thing();
      const config = new pulumi.Config();
      export const made = [thing.id, thing.value, Kind.Paid, config.require("word"), pulumi.getStack(), pulumi.getOrganization()];
      export const late = require("./lib/" + config.require("word")).late;
      export const nothing = undefined;`,
    "lib/kinds.ts": `export const enum Kind { Free, Paid } export interface Named { name: string }`,
    "lib/hello.ts": `export const late: string = "late";`,
    "never-loaded.ts": wrongType,
    "Pulumi.dev.yaml": "config: { word: hello }",
  },
  outputs: { made: ["0cc175b9c0f1b6a831c399e269772661", "made", 1, "hello", "dev", "organization"], late: "late" },
};
const typeError: Case = {
  files: { "index.ts": `export * from "./lib/seats";`, "lib/seats.ts": `\n${wrongType}` },
  error: /programs\/[\w-]+\/lib\/seats.ts\(2,14\): error TS2322/,
};
const throws: Case = {
  files: {
    "index.ts": `import { check } from "./rules"; check();`,
    "rules.ts": `interface Unused {}\n\nexport function check(): void {\n  throw new Error("no seats");\n}`,
  },
  error: /no seats\n +at .*\(programs\/[\w-]+\/rules.ts:4:9\)/,
};

const newest: Record<string, Case> = {
  ordinary,
  "type-error": typeError,
  throws,
  "no-check": {
    files: { "index.ts": wrongType, "tsconfig.json": { compilerOptions: { ...fewTypes, noCheck: true } } },
    outputs: { seats: "many" },
  },
  "paths-and-decorators": {
    project: { options: { nodeargs: "-r './follow paths.js'", tsconfig: "tsconfig.infra.json" } },
    files: {
      "tsconfig.infra.json": {
        compilerOptions: {
          ...commonJs.compilerOptions,
          baseUrl: ".",
          paths: { "@lib/*": ["lib/*"] },
          experimentalDecorators: true,
          emitDecoratorMetadata: true,
        },
      },
      "follow paths.js": `const paths = require("tsconfig-paths");
        const { absoluteBaseUrl, ...found } = paths.loadConfig("tsconfig.infra.json");
        paths.register({ ...found, baseUrl: absoluteBaseUrl });`,
      "lib/mark.ts": `export const mark = (_target: object, _name: string) => {};`,
      "index.ts": `import "reflect-metadata"; import { mark } from "@lib/mark";
        class Plan { @mark seats: number = 1; }
        export const type = Reflect.getMetadata("design:type", Plan.prototype, "seats").name;`,
    },
    outputs: { type: "Number" },
  },
  "main-file": {
    project: { main: "src/infra.ts" },
    files: {
      "package.json": { main: "index.ts" },
      "index.ts": wrongType,
      "src/infra.ts": `import { basename } from "path"; export = async () => ({ cwd: basename(process.cwd()), file: basename(__filename) });`,
    },
    outputs: { cwd: "src", file: "infra.ts" },
  },
  "package-exports": {
    files: {
      "package.json": { exports: { ".": { require: "./src/entry.ts" } } },
      "tsconfig.json": commonJs,
      "index.ts": wrongType,
      "src/entry.ts": `export const from = "exports";`,
    },
    outputs: { from: "exports" },
  },
  javascript: {
    project: { options: { typescript: false } },
    files: {
      "index.js": `const pulumi = require("@pulumi/pulumi");
        process.once("beforeExit", () => new pulumi.ComponentResource("ours:index:Late", "late"));
        exports.seen = [typeof process.send, typeof require.extensions[".ts"], require("path").basename(process.argv[1])];`,
    },
    outputs: { seen: ["undefined", "undefined", "index.js"] },
  },
  "esm-typescript": {
    files: {
      "package.json": esm,
      "tsconfig.json": nodeNext,
      "lib.ts": `export const enum Size { Large = 3 } export const word: string = await Promise.resolve("hi");
        declare global { interface ImportMeta { url: string } }`,
      "index.ts": `import { Size, word } from "./lib.js"; export default { word, size: Size.Large, file: import.meta.url.split("/").pop() };`,
    },
    outputs: { word: "hi", size: 3, file: "index.ts" },
  },
  "esm-loader": {
    project: { options: { nodeargs: "--loader ts-node/esm --no-warnings" } },
    files: {
      "package.json": esm,
      "tsconfig.json": nodeNext,
      "lib.ts": `export const n: number = 1;`,
      "index.ts": `export { n } from "./lib.js";`,
    },
    outputs: { n: 1 },
  },
  "esm-type-error": {
    files: {
      "package.json": esm,
      "tsconfig.json": nodeNext,
      "lib.ts": wrongType,
      "index.ts": `export * from "./lib.js";`,
    },
    error: /programs\/esm-type-error\/lib.ts\(1,14\): error TS2322/,
  },
  "esm-tsx": {
    project: { options: { nodeargs: "--import tsx" } },
    files: { "package.json": esm, "index.ts": wrongType },
    outputs: { seats: "many" },
  },
  "exit-code": {
    project: { options: { typescript: false } },
    files: { "index.js": `console.error("out of seats"); process.exit(3);` },
    error: /exited with code 3.*out of seats/s,
  },
};
const sets = { newest, oldest: { "old-ordinary": ordinary, "old-type-error": typeError, "old-throws": throws } };

function writeProject(folder: string, name: string, { project = {}, files }: Case) {
  const { main, options } = project;
  const all = { "Pulumi.yaml": { name, main, runtime: { name: "nodejs", options } }, ...files };
  const texts = mapValues(all, (content) => (typeof content === "string" ? content : JSON.stringify(content)));
  writeFiles(join(folder, "programs", name), texts);
}

const guarded: Case = {
  project: { options: { typescript: false } },
  files: {
    "index.js": `const pulumi = require("@pulumi/pulumi");
      const config = new pulumi.Config();
      const declare = (value) => new pulumi.CustomResource("ledger:index:Thing", "kept", { cloud: config.require("cloud"), value });
      module.exports = {
        none: () => void declare("a"),
        logged: () => void pulumi.log.error("no such tenant"),
        exits: () => process.exit(0),
        waits: () => new Promise(() => {}),
        leaks: () => void declare(new Promise(() => {})),
        rejects: () => void Promise.reject(new Error("no such tenant")),
        hangs: () => new Promise(() => setInterval(() => console.log("hanging"), 100)),
      }[config.require("fault")];`,
    "node_modules/@pulumi/ledger/package.json": {
      name: "@pulumi/ledger",
      version: "1.2.3",
      pulumi: { resource: true },
    },
  },
};

/** These run on Stackyard alone. One that came later would change the checkout, and have the others compiled again. */
const unpaired: Record<string, Case> = {
  guarded,
  compiled: {
    files: {
      "index.ts": `export const compilers = Object.keys(require.cache).filter((file) => file.includes("/ts-node/"));`,
    },
  },
  other: { project: { options: { future: true } }, files: { "index.js": "" } },
};

beforeAll(async () => {
  mkdirSync(join(dir, "plain-state"));
  for (const [set, cases] of Object.entries(sets)) {
    const [served, plain] = [join(dir, set), join(dir, `plain-${set}`)];
    await installNodePackages(set as "newest", served);
    for (const [name, given] of Object.entries(cases))
      for (const top of [served, plain]) writeProject(top, name, given);
    await execa("cp", ["-al", join(served, "node_modules"), join(served, "package.json"), plain]);
  }
  for (const [name, given] of Object.entries(unpaired)) writeProject(join(dir, "newest"), name, given);
  const programs = Object.keys(sets).map((set) => join(dir, set, "programs"));
  yard = await startYard({ programs, fileBackend: true, sandbox: true });
});
afterAll(async () => {
  await yard?.stop();
  await execa("rm", ["-rf", dir]);
});

async function resourcesIn(backend: string, stack: string) {
  const args = ["stack", "export", "--show-secrets", "--stack", `organization/${stack}`];
  const { resources } = JSON.parse(await yard.pulumi(args, dir, { PULUMI_BACKEND_URL: backend })).deployment;
  return Object.fromEntries(resources.map(({ urn, inputs, outputs }) => [urn, { inputs, outputs }]));
}

async function plainUp(set: string, name: string) {
  const folder = join(dir, `plain-${set}`);
  const PATH = [nodeHostFolder, join(folder, "node_modules/@pulumi/pulumi"), yard.env.PATH].join(delimiter);
  const env = { PATH, PULUMI_BACKEND_URL: plainBackend, TMPDIR: dir };
  const pulumi = (...args: string[]) => yard.pulumi([...args, "--stack", "dev"], join(folder, "programs", name), env);
  await pulumi("stack", "init", "--secrets-provider", yard.env.STACKYARD_SECRETS_PROVIDER);
  return pulumi("up", "--yes", "--skip-preview").then(
    () => undefined,
    (error) => `${error.stdout}${error.message}`,
  );
}

const up = (stack: string, more: object = {}) =>
  yard.deploy(stack, { operation: "up", program: stack.split("/")[0], refresh: false, ...more });

describe.for(Object.entries(sets))("with the %s SDK", ([set, cases]) => {
  test.for(Object.entries(cases))("%s", async ([name, { error, outputs }]) => {
    const stack = `${name}/dev`;
    const [plainError, deployment] = await Promise.all([plainUp(set, name), up(stack)]);
    if (error) {
      expect(plainError).toMatch(/error: /);
      expect(deployment.error).toMatchObject({ code: "program_failed", message: expect.stringMatching(error) });
      return;
    }
    expect([plainError, deployment.error]).toEqual([undefined, null]);
    expect(deployment.outputs).toEqual(outputs);
    expect(await resourcesIn(yard.env.PULUMI_BACKEND_URL, stack)).toEqual(await resourcesIn(plainBackend, stack));
  });
});

test("a type error shows on the version, and no stack is made", async () => {
  await up("type-error/other");
  expect((await yard.client.versions("type-error")).items[0].error).toMatch(typeError.error);
  expect((await yard.cli(["versions", "type-error"])).stdout).toContain("error TS2322");
  expect((await yard.state("type-error/other")).exists).toBe(false);
});

test("a run loads no compiler for the code that was compiled with its version", async () => {
  expect((await up("compiled/dev")).outputs).toEqual({ compilers: [] });
});

test("a dynamic provider serves a refresh and a destroy", async () => {
  await up("ordinary/dev");
  expect(await yard.deploy("ordinary/dev", { operation: "destroy" })).toMatchObject({
    error: null,
    changes: { delete: 2 },
  });
});

describe("a program that does not finish deletes nothing", () => {
  const withFault = (fault: string) => ({ config: { fault, cloud: yard.cloud.dir } });
  beforeAll(async () => expect((await up("guarded/dev", withFault("none"))).error).toBeNull());

  test("and its provider has the version of the SDK that is installed", async () => {
    const urns = Object.keys(await resourcesIn(yard.env.PULUMI_BACKEND_URL, "guarded/dev"));
    expect(urns).toContainEqual(expect.stringMatching(/providers:ledger::default_1_2_3$/));
  });

  test.for([
    ["logged", /no such tenant/],
    ["exits", /exited before it had finished/],
    ["waits", /never settles|still active/],
    ["leaks", /"kept".* was waiting for the value/],
    ["rejects", /no such tenant/],
  ] as const)("if it %s", async ([fault, message]) => {
    const { error } = await up("guarded/dev", withFault(fault));
    expect(error).toMatchObject({ code: "program_failed", message: expect.stringMatching(message) });
    expect(yard.cloud.things("guarded/dev")).toHaveLength(1);
  });

  test("if Node never runs it", async ({ onTestFinished }) => {
    const project = { options: { typescript: false, nodeargs: "--version" } };
    writeProject(join(dir, "newest"), "guarded", { ...guarded, project });
    onTestFinished(() => writeProject(join(dir, "newest"), "guarded", guarded));
    expect((await up("guarded/dev", withFault("none"))).error?.message).toContain("before it had started");
    expect(yard.cloud.things("guarded/dev")).toHaveLength(1);
  });

  test("if it hangs and is cancelled", async () => {
    const { id } = await yard.submit("guarded/dev", { operation: "up", refresh: false, ...withFault("hangs") });
    await until(async () => (await (await yard.fetch(`/v1/deployments/${id}/logs`)).text()).includes("hanging"));
    await yard.client.cancel(id);
    expect((await yard.final(id)).status).toBe("cancelled");
    expect(await yard.state("guarded/dev")).toMatchObject({ locks: [], ids: [expect.any(String)] });
  });
});

test("a project with an option that Stackyard's host does not know goes to Pulumi's", async () => {
  expect((await up("other/dev")).error?.message).toContain("pulumi-language-nodejs");
});
