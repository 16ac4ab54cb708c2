import fc from "fast-check";
import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { BlockList } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addressAt, contains } from "../../../catalogue/components/common/cidr.js";
import type { AnyProgram } from "../../../programs/inputs.js";
import { checkProgram } from "../../../programs/loader/describe.js";
import { jsonSchemaOf } from "../../../programs/loader/schema.js";
import { output } from "../../support/process.js";
import { exampleSecrets, mistakes, withField } from "./bad-inputs.js";

const names = Object.keys(exampleSecrets);
const load = async (name: string): Promise<AnyProgram> =>
  (await import(`../../../catalogue/programs/${name}.ts`)).default;

async function issuesOf(name: string, field?: string, value?: unknown, secrets = exampleSecrets[name]!) {
  const program = await load(name);
  const result = await checkProgram(program, {
    inputs: field ? withField(program.example!, field, value) : program.example!,
    secrets,
  });
  return "issues" in result ? result.issues : [];
}

function fieldsOf(value: unknown, prefix = ""): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [prefix + key, ...fieldsOf(item, `${prefix}${key}.`)]);
}

test.each(names)("the example of %s is valid, and each input is described", async (name) => {
  expect(await issuesOf(name)).toEqual([]);
  const fields = Object.entries(jsonSchemaOf((await load(name)).inputs)!.properties as object);
  expect(fields.filter(([, field]) => !field.description).map(([key]) => key)).toEqual([]);
});

test.each(mistakes)("$program refuses $field = $value", async ({ program, field, value, path, message }) => {
  expect(await issuesOf(program, field, value)).toContainEqual({ path, message: expect.stringContaining(message) });
});

test.each([
  ["ssh-bootstrap", "privateKey", "/home/me/.ssh/id_ed25519"],
  ["hetzner-addons", "token", `${"t".repeat(64)}\n`],
  ["cloudsql-app", "DATABASE_URL", "postgresql://elsewhere"],
])("%s refuses a bad secret %s, and does not quote it", async (name, key, value) => {
  const issues = await issuesOf(name, undefined, undefined, { [key]: value });
  expect(issues.map(({ path }) => path)).toEqual([`secrets.${key}`]);
  expect(issues[0]!.message).not.toContain(value.trim());
});

test.each(names)("no odd value in any field makes the checks of %s throw", async (name) => {
  const { example, inputs } = await load(name);
  const fields = new Set([...fieldsOf(example), ...Object.keys(jsonSchemaOf(inputs)!.properties as object)]);
  const odd = [
    null,
    "",
    "x/8",
    "::/128",
    "::ffff:1.2.3.4",
    "255.255.255.255/32",
    "0.0.0.0/0",
    -1,
    [],
    ["x"],
    [null],
    {},
  ];
  for (const field of fields) {
    for (const value of odd)
      await expect(issuesOf(name, field, value), `${field} = ${value}`).resolves.toBeInstanceOf(Array);
  }
});

test("a range holds the addresses that Node says it holds", () => {
  const property = fc.property(
    fc.ipV4(),
    fc.integer({ min: 1, max: 31 }),
    fc.integer({ min: 0, max: 32 }),
    (base, prefix, near) => {
      const list = new BlockList();
      list.addSubnet(base, prefix);
      for (const address of [addressAt(`${base}/${near}`, 0), addressAt(`${base}/${near}`, -1)]) {
        expect(contains(`${base}/${prefix}`, address)).toBe(list.check(address));
      }
    },
  );
  fc.assert(property, { seed: 5 });
});

test("the programs load with no Pulumi SDK installed, and ec2-host names the optional ones that it lacks", async () => {
  const [root, copy] = [join(import.meta.dirname, "../../.."), await mkdtemp(join(tmpdir(), "stackyard-bare-"))];
  onTestFinished(() => rm(copy, { recursive: true, force: true }));
  for (const folder of ["model", "programs", "catalogue", "kubernetes"])
    await cp(join(root, "dist", folder), join(copy, folder), { recursive: true });
  await mkdir(join(copy, "node_modules"));
  for (const name of ["zod", "ipaddr.js"])
    await symlink(join(root, "node_modules", name), join(copy, "node_modules", name));
  await writeFile(join(copy, "package.json"), '{"type":"module"}');
  const script = `
    for (const name of ${JSON.stringify(names)}) await import("./catalogue/programs/" + name + ".js");
    const { inputs, example } = (await import("./catalogue/programs/ec2-host.js")).default;
    const { issues } = inputs.safeParse({ ...example, dns: { zoneId: "0".repeat(32), name: "a.test" } }).error;
    for (const { message } of [...issues, await import("./catalogue/components/ec2/index.js").catch((e) => e)]) {
      console.log(/npm install [^"]*/.exec(message)[0]);
    }`;
  const printed = await output(process.execPath, ["--input-type=module", "-e", script], { cwd: copy, env: {} });
  expect(printed.trim().split("\n")).toEqual(
    ["aws@7", "cloudflare@6", "aws@7"].map((sdk) => `npm install @pulumi/${sdk}`),
  );
});
