// A host that has run a whole history of commits must give the same run as a host that has never seen any of them.
import { chunk } from "es-toolkit";
import { execa } from "execa";
import fc from "fast-check";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Repository, writeFiles, type Files } from "../support/git.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const manifest = (name: string, more: object) => JSON.stringify({ name, version: "1.0.0", ...more });
const member = (builds: boolean) =>
  manifest(
    "words",
    builds
      ? { main: "built.js", scripts: { postinstall: "cat source.js extra.js > built.js" } }
      : { main: "source.js" },
  );
const probe = `import { Size } from "../sizes";
  const fs = require("fs");
  class Plan { seats?: number; }
  const top = __dirname + "/../data/";
  const seen = () => ({
    ...require("words"), ...require("vendored"), size: Size.Usual, fields: Object.keys(new Plan()),
    data: fs.readdirSync(top).map((name: string) => name + fs.readFileSync(top + name, "utf8")),
  });`;
const declarations = "declare const require: any, __dirname: string;\n";
/** The default `lib` has the types of a browser, which take most of the compiler's time. */
const options = { module: "commonjs", moduleResolution: "node", lib: ["es5"], types: [] };
const tsconfig = (target: string) => JSON.stringify({ compilerOptions: { target, ...options } });

/** Each changes one thing that some cache depends on. */
const changes: ((n: number) => Files)[] = [
  (n) => ({ "words/source.js": `exports.word = ${n};` }),
  (n) => ({ "words/extra.js": `exports.extra = ${n};` }),
  (n) => ({ "words/package.json": member(n % 2 === 1) }),
  (n) => ({ "vendored/index.js": `exports.vendored = ${n};` }),
  (n) => ({ "sizes.ts": `export const enum Size { Usual = ${n} }` }),
  (n) =>
    Object.fromEntries(["app", "site"].map((name) => [`${name}/tsconfig.json`, tsconfig(n % 2 ? "es2022" : "es2020")])),
  (n) => ({ [`data/${n % 2}.txt`]: `${n}\n` }),
  (n) => ({ ".gitattributes": n % 2 ? "*.txt text eol=crlf" : "" }),
];

test.for([1, 2])("seed %i", async (seed, { onTestFinished }) => {
  const dir = tempDir();
  const repo = new Repository(join(dir, "repo"));
  writeFiles(repo.dir, {
    ...Object.assign({}, ...changes.map((change) => change(0))),
    "package.json": manifest("ours", {
      workspaces: ["words"],
      dependencies: { words: "*", vendored: "file:vendored" },
    }),
    ".npmrc": "install-links=true\noffline=true\n",
    "vendored/package.json": manifest("vendored", {}),
    "app/probe.ts": `${probe} export { seen };`,
    "app.ts": `import { seen } from "./app/probe"; export default { name: "app", run: seen };`,
    "site/Pulumi.yaml": "name: site\nruntime: nodejs\n",
    "site/index.ts": `${declarations}${probe} export = seen;`,
  });
  const commit = async (files: Files) => {
    writeFiles(repo.dir, files);
    await execa("npm", ["install", "--package-lock-only", "--ignore-scripts", "--no-audit"], { cwd: repo.dir });
    return repo.commit({});
  };
  await commit({});

  const settings = { sources: [{ name: "ours", git: repo.dir }] };
  const yards: Yard[] = [await startYard({ programs: [], settings })];
  onTestFinished(async () => {
    for (const yard of yards) await yard.stop();
    rmSync(dir, { recursive: true });
  });
  const outputsAt = (yard: Yard, version: string) =>
    Promise.all(
      ["app", "site"].map(async (program) => {
        const { outputs, error } = await yard.deploy(`${program}/a`, {
          operation: "up",
          program,
          version,
          refresh: false,
        });
        expect(error).toBeNull();
        return outputs;
      }),
    );

  // Every kind of change comes once in a history, two to a commit.
  const [order] = fc.sample(fc.shuffledSubarray(changes, { minLength: changes.length }), { seed, numRuns: 1 });
  const history: { hash: string; outputs: unknown }[] = [];
  await outputsAt(yards[0], "main");
  for (const pair of chunk(order, 2)) {
    const hash = await commit(Object.assign({}, ...pair.map((change) => change(1))));
    history.push({ hash, outputs: await outputsAt(yards[0], hash) });
  }

  // The new host comes to the last commit with no past, and to the others with another one.
  yards.push(await startYard({ programs: [], settings }));
  for (const { hash, outputs } of history.toReversed()) expect(await outputsAt(yards[1], hash)).toEqual(outputs);
  const last = { word: 1, extra: 1, vendored: 1, size: 1, fields: ["seats"], data: ["0.txt0\r\n", "1.txt1\r\n"] };
  expect(history.at(-1).outputs).toEqual([last, last]);
});
