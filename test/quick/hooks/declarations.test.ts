// The hooks and checks of a version, from its files to the API and the CLI.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { programLines } from "../../../cli/view/program.js";
import { parseDeclarations } from "../../../model/versions/declarations.js";
import { openCodeDesk } from "../../support/code-desk.js";

const migrate = { name: "migrate", when: "before-up", run: ["node", "migrate.js"] };
const defaults = { timeoutSeconds: 600, repeatable: false, onlyOnVersionChange: false };
const moduleWith = (fields: object) => `export default { name: "app", run() {}, ...${JSON.stringify(fields)} };\n`;

describe("a declaration", () => {
  test.for([undefined, null, {}, { hooks: null }])("may be %j", (given) => {
    expect(parseDeclarations(given)).toEqual({ hooks: [], checks: [] });
  });

  test.for([
    [{ hook: [migrate] }, "hook: unknown field; the fields are hooks, checks"],
    [[migrate], "must be a mapping"],
    [{ hooks: [migrate, { ...migrate, when: "after-up" }] }, 'hooks.1.name: another hook is named "migrate" too'],
    [{ hooks: [{ ...migrate, timeout: 5 }] }, "hooks.0.timeout: unknown field"],
    [{ hooks: [{ ...migrate, when: "after-destroy" }] }, 'hooks.0.when: must be "before-up", "after-up" or'],
    [{ hooks: [{ ...migrate, run: "node migrate.js" }] }, "hooks.0.run: expected a list of words"],
    [{ hooks: [{ ...migrate, run: ["sleep", 5] }] }, "hooks.0.run.1: expected text: put quotes around a number"],
    [{ hooks: [{ ...migrate, run: [] }] }, "hooks.0.run: must have at least 1 item"],
    [{ hooks: [{ ...migrate, run: ["-c", "ls"] }] }, "hooks.0.run: must start with a program"],
    [{ hooks: [{ ...migrate, run: Array(3).fill("x".repeat(3000)) }] }, "hooks.0.run: at most 8,000 characters"],
    [{ hooks: [{ ...migrate, timeoutSeconds: 86_401 }] }, "hooks.0.timeoutSeconds: must be at most 86400"],
    [{ hooks: [{ ...migrate, when: "before-destroy", onlyOnVersionChange: true }] }, "would never run"],
    [
      { hooks: Array.from({ length: 21 }, (_, index) => ({ ...migrate, name: `h${index}` })) },
      "hooks: must have at most 20 items",
    ],
    [{ checks: [{ name: "up" }] }, "checks.0: a check has exactly one of"],
  ] as const)("is refused with its cause: %#", ([given, cause]) => {
    expect(() => parseDeclarations(given)).toThrow(cause);
  });
});

test("a Pulumi.yaml's hooks and checks belong to its version, and a bad one makes no version", async () => {
  const desk = await openCodeDesk();
  const project = (declared: string) => ({
    "programs/site/Pulumi.yaml": `name: shop\nruntime: yaml\nstackyard:\n${declared}`,
  });
  desk.repo.commit(
    project(`  hooks:
    - { name: migrate, when: before-up, run: [node, migrate.js, "a b"], onlyOnVersionChange: true }
  checks:
    - { name: answers, http: "\${outputs.url}/healthz" }
`),
  );
  await desk.sync();
  const program = await desk.ask("GET /v1/programs/site");
  const hooks = [{ ...migrate, ...defaults, run: ["node", "migrate.js", "a b"], onlyOnVersionChange: true }];
  expect(program).toMatchObject({ hooks, checks: [{ name: "answers", intervalSeconds: 60 }] });
  expect(programLines(program).slice(-5)).toEqual([
    "Hooks:",
    "  migrate  before-up  node migrate.js 'a b'  at most 600 s, only when the version changes",
    "",
    "Checks:",
    "  answers  every 60 s  GET ${outputs.url}/healthz",
  ]);

  desk.repo.commit(project("  hooks:\n    - { name: migrate, when: later, run: [ls] }\n"));
  const { body } = await desk.send("POST /v1/sources/platform/sync");
  expect(JSON.stringify(body)).toContain("programs/site: its hooks or checks are not valid: hooks.0.when");
  desk.repo.commit(project("  hooks:\n    - { name: migrate, when: before-up, run: [rm, -r, old }\n"));
  expect(JSON.stringify((await desk.send("POST /v1/sources/platform/sync")).body)).toContain("at line 5");
  expect((await desk.versions("site"))[0]).toMatchObject({ hooks, latest: true });
});

test("a script beside the module that declares it is not loaded, and is a part of the version", async () => {
  const desk = await openCodeDesk({ ignore: ["*.js"] });
  const trace = join(desk.dir, "ran");
  const script = (code: number) => `require("fs").writeFileSync(${JSON.stringify(trace)}, ""); process.exit(${code});`;
  const hook = { ...migrate, run: ["node", "./a-migration.js", "web"] };
  // Another program stays one, though a word of the command is its name.
  desk.repo.commit({ "programs/web/Pulumi.yaml": "name: web\nruntime: yaml\n" });
  for (const code of [1, 2]) {
    desk.repo.commit({ "programs/app.ts": moduleWith({ hooks: [hook] }), "programs/a-migration.js": script(code) });
    expect((await desk.sync()).error).toBeNull();
  }
  const hooks = [{ ...hook, ...defaults }];
  expect(await desk.versions()).toMatchObject([{ hooks }, { hooks }, { hooks: [], checks: [] }]);
  expect([existsSync(trace), (await desk.ask("GET /v1/programs/web")).error]).toEqual([false, null]);
});

test("a version that an earlier release stored without its hooks gets them at the next sync", async () => {
  const desk = await openCodeDesk();
  desk.repo.commit({ "programs/app.ts": moduleWith({ hooks: [migrate] }) });
  await desk.sync();
  const program = await desk.ask("GET /v1/programs/app?version=latest");
  const [{ id }] = await desk.versions();
  const { hooks, checks, ...info } = program;
  await desk.db.updateTable("versions").set({ info }).where("id", "=", id).execute();
  await desk.db.updateTable("sources").set({ seen: "as that release wrote it" }).execute();
  expect((await desk.versions())[0]).toMatchObject({ id, hooks: [], checks: [] });
  await desk.sync();
  expect((await desk.versions())[0]).toMatchObject({ id, hooks: [migrate] });
});
