// Follows docs/start/take-over-a-project.md, by running its shell blocks as they are written.
import { execa } from "execa";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { nodeHostFolder, npmVariables } from "../support/node.js";
import { freePort } from "../support/process.js";
import { stateOfFolder } from "../support/python.js";
import { killAllUnder, root, Service } from "../support/service.js";
import { tool } from "../support/tools.js";
import { tempDir } from "../support/yard.js";

test("the guide takes the TypeScript example over, with its state and its secret, and changes nothing", async ({
  onTestFinished,
}) => {
  const guide = readFileSync(join(root, "docs", "start", "take-over-a-project.md"), "utf8");
  const [plain, serve, preview = "", up = "", check = ""] = [...guide.matchAll(/```sh\n(.*?)```/gs)].map(
    ([, block]) => block,
  );
  const dir = tempDir();
  onTestFinished(() => killAllUnder(dir).then(() => rmSync(dir, { recursive: true })));
  const cwd = join(dir, "example");
  cpSync(join(root, "examples", "typescript"), cwd, { recursive: true });
  const bin = join(dir, "bin");
  mkdirSync(bin);
  writeFileSync(join(bin, "stackyard"), `#!/bin/sh\nexec node ${join(root, "dist/cli/main.js")} "$@"\n`, {
    mode: 0o755,
  });

  const env = {
    PATH: [
      bin,
      dirname(await tool("pulumi-current")),
      nodeHostFolder,
      join(root, "node_modules/@pulumi/pulumi"),
      process.env.PATH,
    ].join(delimiter),
    HOME: dir,
    LOGNAME: dir,
    PULUMI_SKIP_UPDATE_CHECK: "true",
    STACKYARD_TEMPORAL: await tool("temporal"),
    STACKYARD_PORT: `${await freePort()}`,
    STACKYARD_RUNS_DIR: dir,
    ...npmVariables,
  };
  const shell = async (script: string) =>
    (await execa("sh", ["-ec", script], { cwd, env, extendEnv: false, all: true, stdin: "ignore" })).all;

  const exported = await shell(`${plain}\nenv`);
  for (const [, name, value] of exported.matchAll(/^(PULUMI_\w+)=(.*)$/gm)) Object.assign(env, { [name!]: value });
  const untouched = () => [stateOfFolder(join(cwd, "programs")), stateOfFolder(join(cwd, "mailboxes"))];
  const before = untouched();

  expect(serve).toBe("stackyard dev &\n");
  await new Service(["dev"], { cwd, env }).says("Stackyard is ready");
  expect(await shell(preview)).toContain("Changes: none");
  expect(await shell(up)).toContain("Changes: none");
  expect(untouched()).toEqual(before);
  await shell(check);
  expect(await shell("cd programs/mailbox && npm test")).toMatch(/pass 1\b/);

  await shell("stackyard up mailbox/acme --set quota=500");
  const account = JSON.parse(readFileSync(join(cwd, "mailboxes/acme/account.json"), "utf8"));
  expect(account).toEqual({ quota: 500, password: "correct-horse" });
});
