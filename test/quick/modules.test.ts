// A module of the `programs` setting: how its files are compiled, and which of them a run gets.
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { output } from "../support/process.js";
import { root } from "../support/service.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const programs = join(dir, "programs");
let yard: Yard;

const program = (name: string, top: string, outputs: string) =>
  `${top}\nexport default { name: "${name}", run: ({ inputs }) => (${outputs}) };`;
const up = (stack: string, more: object = {}) =>
  yard.deploy(stack, { operation: "up", program: stack.split("/")[0], refresh: false, ...more });

beforeAll(async () => {
  writeFiles(dir, {
    "node_modules/kit/index.js": `(function () { module.exports = { slug: (text) => text.toLowerCase() }; })();`,
    "node_modules/modern/package.json": JSON.stringify({ type: "module", exports: { import: "./index.js" } }),
    "node_modules/modern/index.js": `export default "modern";`,
    "tsconfig.json": `\uFEFF{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } }, /* ours */ }`,
    "lib/place.ts": `import { basename } from "path"; export const place = [basename(__dirname), require("./near.json").word];`,
    "lib/near.json": `\uFEFF{ "word": "near" }`,
    "lib/waits.mjs": `import { createRequire } from "node:module"; const require = createRequire(import.meta.url);
      const __dirname = "own"; export const waited = await Promise.resolve(require("./near.json").word + __dirname);`,
    "programs/parts/late.ts": `export const late: string = "late";`,
  });
  yard = await startYard({ programs: [programs], settings: { projects: { checkouts: [dir] } } });
});
afterAll(async () => {
  await yard?.stop();
  rmSync(dir, { recursive: true });
});

test("each file has its own place, imports and settings, as under Pulumi", async () => {
  const top = `import * as pulumi from "@pulumi/pulumi"; import * as crypto from "crypto";
    import * as kit from "kit"; import { slug } from "kit";
    import { place } from "@lib/place"; import { waited } from "../lib/waits.mjs";
    import { modern } from "./parts/modern.js";
    const provider = { create: async () => ({ id: crypto.createHash("md5").update("a").digest("hex"), outs: { value: kit.slug("MADE") } }) };
    class Thing extends pulumi.dynamic.Resource {
      readonly value!: pulumi.Output<string>;
      constructor() { super(provider, "thing", { value: undefined }); }
    }`;
  const outputs = `{ value: new Thing().value, slug: slug("A"), place, waited, modern, late: require(String("./parts/late")).late }`;
  writeFiles(programs, {
    "parts/modern.ts": `export { default as modern } from "modern";`,
    "forms.ts": program("forms", top, outputs),
  });
  expect(await up("forms/a")).toMatchObject({
    error: null,
    outputs: { value: "made", slug: "a", place: ["lib", "near"], waited: "nearown", modern: "modern", late: "late" },
  });
  expect(await yard.storedStates()).not.toContain("toLowerCase");
  expect((await yard.deploy("forms/a", { operation: "destroy" })).error).toBeNull();

  const { version } = await up("forms/b");
  writeFiles(dir, { "lib/near.json": `{ "word": "far" }` });
  expect((await up("forms/b")).outputs).toMatchObject({ waited: "farown" });
  expect((await up("forms/b", { version })).outputs).toMatchObject({ waited: "nearown" });
});

test("a module may use the parts of the SDK that its inspector loads late", async () => {
  const top = `import * as pulumi from "@pulumi/pulumi";
    for (const version of ["1.0.0", "1.1.0"]) pulumi.runtime.registerResourceModule("kit", "index", { version } as never);
    const found = pulumi.runtime.getResourceModule("kit", "index", "1.0.0")?.version;
    const isUnavailable = pulumi.isGrpcError({ code: 14 } as never);
    if (found !== "1.1.0" || !isUnavailable) throw new Error("The SDK is not whole.");`;
  writeFiles(programs, { "early.ts": program("early", top, "{}") });
  const { items } = await yard.client.programs();
  expect(items.find(({ name }) => name === "early")).toMatchObject({ error: null });
});

test("an earlier version has the very files that it had, whatever their names", async () => {
  const outputs = `Object.fromEntries(fs.readdirSync(folder()).map((name) => [name, fs.readFileSync(folder() + name, "utf8")]))`;
  const top = `import fs from "node:fs"; const folder = () => import.meta.dirname + "/" + ["da", "ta"].join("") + "/";`;
  writeFiles(programs, { "reader.ts": program("reader", top, outputs), "data/a": "one" });
  const { version } = await up("reader/a");
  for (const change of [{ "data/b": "added" }, { "data/b": null, "data/a": "two" }, { "data/a": null }]) {
    writeFiles(programs, change);
    expect((await up("reader/a", { version })).outputs).toEqual({ a: "one" });
  }
});

test("a module has its real folder while that is its version, and replaces nothing when it no longer is", async () => {
  const thing = `new pulumi.CustomResource("ledger:index:Thing", "main", { cloud: "${yard.cloud.dir}", zone: __dirname })`;
  writeFiles(programs, {
    "placed.ts": program("placed", `import * as pulumi from "@pulumi/pulumi";`, `{ zone: ${thing} && __dirname }`),
  });
  const first = await up("placed/a");
  expect(first.outputs).toEqual({ zone: programs });

  writeFiles(programs, { "placed.ts": null, "neighbour.ts": program("neighbour", "", "{}") });
  expect((await up("placed/a", { version: first.version })).changes).toEqual({ same: 2 });
  writeFiles(programs, { "notes/new": "" });
  expect((await up("placed/a", { version: first.version })).error?.code).toBe("deletes_refused");
});

test("a load that has failed once is tried again, with no change to any file", async () => {
  const busy = join(yard.dir, "busy");
  writeFileSync(busy, "");
  writeFiles(programs, {
    "bystander.ts": program("bystander", "", "{}"),
    "shy.ts": program("shy", `import fs from "node:fs";\nif (fs.existsSync("${busy}")) throw new Error("busy");`, "{}"),
  });
  await expect(up("shy/a")).rejects.toMatchObject({
    code: "program_broken",
    message: expect.stringMatching(/busy\n +at programs\/shy.ts:2:/),
  });
  expect((await up("bystander/a")).error).toBeNull();
  rmSync(busy);
  expect((await up("shy/a")).error).toBeNull();
});

test("the manual's unit test passes", async () => {
  const [, code] = /## Testing a program.*?```ts\n(.*?)```/s.exec(
    readFileSync(join(root, "docs/guides/programs.md"), "utf8"),
  );
  const folder = join(yard.dir, "unit");
  cpSync(join(root, "examples/programs"), folder, { recursive: true });
  writeFiles(folder, { "tenant-site.test.ts": code, "package.json": `{ "type": "module" }` });
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/stackyard"));
  symlinkSync(join(root, "node_modules/@pulumi"), join(folder, "node_modules/@pulumi"));
  expect(await output(join(root, "node_modules/.bin/tsx"), ["--test", "tenant-site.test.ts"], { cwd: folder })).toMatch(
    /pass 1\b/,
  );
});

test("of two modules with one name, neither runs", async () => {
  writeFiles(programs, { "twin.ts": program("twin", "", "{}"), "copy.ts": program("twin", "", "{ wrong: true }") });
  await expect(up("twin/a")).rejects.toThrow(/is the program "twin" too/);
  writeFiles(programs, { "copy.ts": null });
  expect((await up("twin/a")).outputs).toEqual({});
});
