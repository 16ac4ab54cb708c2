// What a step does on its host: the script that it sends, in a real shell.
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { copyScript, runScript } from "../../../catalogue/components/ssh/script.js";
import { output } from "../../support/process.js";

let home: string;
beforeAll(async () => void (home = await mkdtemp(join(tmpdir(), "stackyard-step-"))));
afterAll(() => rm(home, { recursive: true, force: true }));

const send = (stdin: string) => output("sh", ["-s"], { stdin, cwd: home, env: { HOME: home, PATH: "/usr/bin:/bin" } });
const run = (script: string, more = {}) => send(runScript({ run: script, env: {}, path: [], ...more }));
const file = { mode: "0640", isBase64: false, content: "text" };

test("paths, contents and variables stay text, whatever they hold", async () => {
  const awkward = fc.string({ unit: fc.constantFrom(..."'\"\\$`(){};&|*-%! é\n\ta"), minLength: 1 });
  const property = fc.asyncProperty(awkward, awkward, async (name, content) => {
    const to = `deep/${name}`;
    await send(copyScript({ ...file, to, content }));
    expect(await readFile(join(home, to), "utf8")).toBe(content);
    expect(await run('printf %s "$VALUE"', { env: { VALUE: content } })).toBe(content);
  });
  await fc.assert(property, { seed: 5, numRuns: 40 });
});

test("a file gets its bytes and its mode, and may be empty or large", async () => {
  const bytes = Buffer.from(Array.from({ length: 600_000 }, (_, index) => index % 256));
  await send(copyScript({ ...file, to: "~/bytes", content: bytes.toString("base64"), isBase64: true }));
  await send(copyScript({ ...file, to: join(home, "empty"), content: "" }));
  expect((await readFile(join(home, "bytes"))).equals(bytes)).toBe(true);
  expect(await stat(join(home, "empty"))).toMatchObject({ size: 0, mode: 0o100640 });
});

test("a copy that cannot finish leaves the old file and no draft", async () => {
  await mkdir(join(home, "kept"));
  await writeFile(join(home, "kept/file"), "old");
  await expect(send(copyScript({ ...file, to: "kept/file", content: "!", isBase64: true }))).rejects.toThrow();
  await expect(send(copyScript({ ...file, to: "kept" }))).rejects.toThrow("is a directory");
  expect([await readdir(join(home, "kept")), await readFile(join(home, "kept/file"), "utf8")]).toEqual([
    ["file"],
    "old",
  ]);
});

test("a script that arrives in part does nothing", async () => {
  const script = runScript({ run: "touch half\ntouch whole", env: {}, path: [] });
  for (const end of [script.indexOf("touch whole"), script.lastIndexOf("}")])
    await expect(send(script.slice(0, end))).rejects.toThrow();
  expect(existsSync(join(home, "half"))).toBe(false);
});

test("a script stops at its first failure, and cannot eat its own text", async () => {
  await expect(run("false\necho on")).rejects.toMatchObject({ code: 1 });
  await expect(run('echo "$MISTYPED"')).rejects.toThrow("MISTYPED");
  expect(await run("cat\necho after # a comment")).toBe("after\n");
});

test("unless skips a script, and path finds what an earlier step installed", async () => {
  await send(copyScript({ ...file, to: "my bin/greet", content: "#!/bin/sh\necho hello", mode: "755" }));
  const path = ["~/my bin"];
  expect(await run("echo installing", { unless: "command -v greet", path })).toBe("");
  expect(await run("greet", { unless: "false", path })).toBe("hello\n");
});
