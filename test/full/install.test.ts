// The README's commands, from a bare copy of the repository and from the installed package.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { freemem } from "node:os";
import { delimiter, dirname, join } from "node:path";
import semver from "semver";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openBrowser, visit } from "../support/browser.js";
import { output } from "../support/process.js";
import { killAllUnder, processesUnder, root, Service } from "../support/service.js";
import { tool } from "../support/tools.js";
import { startYard, tempDir } from "../support/yard.js";

/** The installs write 200,000 files. On a disk that takes longer, and holds up every other test's `fsync`. */
function tempDirInMemory() {
  const mount = /^\S+ \/dev\/shm tmpfs (\S+)/m.exec(readFileSync("/proc/mounts", "utf8"));
  if (!mount || mount[1].includes("noexec")) return undefined;
  const { bavail, bsize } = statfsSync("/dev/shm");
  const hasRoom = Math.min(bavail * bsize, freemem()) > 12 * 1024 ** 3;
  return hasRoom ? mkdtempSync("/dev/shm/stackyard-test-") : undefined;
}

const dir = tempDirInMemory() ?? tempDir();
const clone = join(dir, "clone");
const readme = readFileSync(join(root, "README.md"), "utf8");
const commands = [...readme.matchAll(/^```sh\n([^]*?)^```/gm)].flatMap(([, block]) =>
  block
    .trim()
    .split("\n")
    .map((line) => line.replace(/ +#.*/, "")),
);
const base = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|VITEST|NODE_ENV$|NODE_PATH$)/.test(name)),
);
const env = {
  ...base,
  LOGNAME: dir,
  XDG_STATE_HOME: dir,
  STACKYARD_PORT: "0",
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
  // npm and tsc make much short-lived garbage, which costs less to collect from a larger young generation.
  NODE_OPTIONS: "--max-semi-space-size=128",
} as NodeJS.ProcessEnv;
env.PATH = env.PATH?.split(delimiter)
  .filter((folder) => !folder.startsWith(root))
  .join(delimiter);
const sh = (command: string, cwd: string, more = {}) =>
  output("sh", ["-c", command], { cwd, env: { ...env, ...more } });
const tsc = `node ${join(root, "node_modules/typescript/bin/tsc")} --strict --target es2022 --module nodenext`;
const slow = { timeout: 900_000 };

/** What the README's first command printed in the bare clone, and what it left. It installs the clone's packages too. */
let demo: { printed: string; processes: string[]; changes: string };

beforeAll(async () => {
  const files = (
    await output("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root })
  ).split("\0");
  for (const file of files.filter((name) => name && existsSync(join(root, name))))
    cpSync(join(root, file), join(clone, file));
  await sh("git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm copy", clone);
  const printed = await sh(commands[0], clone);
  const processes = processesUnder(dir).map(({ command }) => command);
  demo = { printed, processes, changes: await sh("git status --short", clone) };
}, slow.timeout);
afterAll(async () => {
  await killAllUnder(dir);
  // Node is slow to remove this many files.
  await output("rm", ["-rf", dir]);
});

test("npm run demo works in a bare clone, and leaves no process", () => {
  expect(commands.slice(0, 2)).toEqual(["npm run demo", "npm test"]);
  const { printed, processes, changes } = demo;
  const pages = [...printed.matchAll(/succeeded .* file:\/\/(\S+)/g)].map(([, page]) => readFileSync(page, "utf8"));
  expect(pages).toEqual(["Acme", "Globex", "Initech"].map((name) => expect.stringContaining(`<h1>${name}`)));
  const says = [...printed.matchAll(/^shop\/\w+ +(v\d) +"(.*)"$/gm)].map(([, tag, text]) => `${tag} ${text}`);
  expect(printed).toMatch(
    /^shop\/acme: [^]*The page has no heading\.[^]*^shop\/globex: skipped\nshop\/initech: skipped$/m,
  );
  expect(printed).toContain("The rollback has succeeded");
  expect(says).toEqual(Array(3).fill("v1 deployed by Stackyard."));
  expect(printed).toContain("npx stackyard dev --programs examples/programs");
  expect(processes).toEqual([]);
  expect(changes).toBe("");
});

test("the SDK's own package is small, has types, and works without the rest", slow, async ({ onTestFinished }) => {
  const yard = await startYard({ workers: 0, programs: [] });
  onTestFinished(() => yard.stop());
  const cwd = join(dir, "only-client");
  mkdirSync(cwd);
  const tarball = (await sh("npm run --silent pack:client", clone)).trim().split("\n").at(-1) ?? "";
  await sh(`npm install ${join(clone, tarball)}`, cwd);
  expect(readdirSync(join(cwd, "node_modules")).filter((name) => !name.startsWith("."))).toEqual([
    "stackyard-client",
    "zod",
  ]);
  const caller = `
    import { Stackyard, type StackSummary } from "stackyard-client";
    const client = new Stackyard({ url: "${yard.env.STACKYARD_URL}", token: "test-admin-token" });
    await client.configure("shop/acme", { pool: "eu" }, { create: true });
    const stacks: StackSummary[] = (await client.stacks()).items;
    console.log(stacks[0].settings.pool.toUpperCase());
    // @ts-expect-error: the types are real, so a wrong operation does not pass.
    export const wrong = () => client.deploy("a/b", { operation: "deploy" });`;
  writeFileSync(join(cwd, "caller.mts"), caller);
  await sh(`${tsc} --skipDefaultLibCheck caller.mts`, cwd);
  expect(await sh("node caller.mjs", cwd)).toBe("EU\n");
});

const consumer = `
import { Stackyard, defineProgram, secret, z, type Deployment } from "stackyard";
import { all } from "stackyard/client";
import { TenantService } from "stackyard/components/tenant";

export const program = defineProgram({
  name: "typed",
  inputs: z.object({ size: z.number().default(1), token: secret(z.string()) }),
  run: ({ inputs }) => ({ size: inputs.size.toFixed(), length: inputs.token.apply((token) => token.length), name: TenantService.name }),
});
const client = new Stackyard();
export const wait = (id: string): Promise<Deployment> => client.wait(id);
export const names = async (): Promise<string[]> => (await all((cursor) => client.stacks({ cursor }))).map(({ stack }) => stack);
// @ts-expect-error: the types are real, so a wrong operation does not pass.
export const wrong = () => client.deploy("a/b", { operation: "deploy" });
`;

/** The link that `dev` prints signs in to the package's own console. */
async function showsStack(link: string, stack: string) {
  const browser = await openBrowser();
  try {
    const { page, complaints } = await visit(browser, link);
    await page.goto(link);
    await page.getByRole("link", { name: `Deploy of ${stack}` }).waitFor();
    expect([new URL(page.url()).hash, complaints]).toEqual(["", []]);
  } finally {
    await browser.close();
  }
}

async function quickStart(name: string, source: string, more = {}) {
  const cwd = join(dir, name);
  mkdirSync(cwd);
  // With several threads for its 60,000 files, npm spends more time in waking them than they save.
  await sh(`npm install ${source}`, cwd, { ...more, UV_THREADPOOL_SIZE: "1" });
  const lines = commands.filter((line) => line.startsWith("npx stackyard"));
  expect(lines.slice(0, 3).map((line) => line.split(" ")[2])).toEqual(["init", "dev", "up"]);
  for (const line of lines) {
    if (line.endsWith(" dev"))
      await new Service(["-c", line], { cwd, env: { ...env, ...more } }, ["sh"]).says("Stackyard is ready");
    else await sh(line, cwd, more);
  }
  expect(readFileSync(join(cwd, "sites/shop/acme/index.html"), "utf8")).toContain("<h1>Acme</h1>");
  expect(JSON.parse(await sh("npx stackyard stacks --json", cwd, more))).toMatchObject([{ backend: "stackyard" }]);
  const { pid, link } = JSON.parse(readFileSync(join(cwd, ".stackyard/dev.json"), "utf8"));
  await showsStack(link, "shop/acme").finally(() => process.kill(pid, "SIGTERM"));

  writeFileSync(join(cwd, "consumer.mts"), consumer);
  await sh(`${tsc} --noEmit --skipLibCheck consumer.mts`, cwd, more);
  return cwd;
}

describe.concurrent("in an empty directory", () => {
  test("the package installs from a git URL, deploys its starter program, and has types", slow, async () => {
    await quickStart("from-git", `git+file://${clone}`);
  });

  test(
    "the tarball does the same on Node 24, where the core tests pass with the newest Pulumi SDK and CLI",
    slow,
    async () => {
      const node = await tool("node24");
      const tarball = (await sh("npm pack --silent", clone)).trim().split("\n").at(-1) ?? "";
      const cwd = await quickStart("from-tarball", join(clone, tarball), {
        PATH: dirname(node) + delimiter + env.PATH,
      });
      const versionIn = (folder: string) =>
        JSON.parse(readFileSync(join(folder, "node_modules/@pulumi/pulumi/package.json"), "utf8")).version;
      expect(semver.gt(versionIn(cwd), versionIn(root))).toBe(true);

      const installed = {
        TEST_STACKYARD: join(cwd, "node_modules/stackyard/dist/cli/main.js"),
        TEST_CURRENT_PULUMI: "1",
        NO_COLOR: "1",
      };
      const vitest = [
        join(root, "node_modules/vitest/vitest.mjs"),
        "run",
        "--project",
        "quick",
        "--maxWorkers",
        "1",
        "isolation",
        "cancel",
      ];
      expect(await output(node, vitest, { cwd: root, env: { ...base, ...installed } })).toMatch(/Test Files +2 passed/);
    },
  );
});
