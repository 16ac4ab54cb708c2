// Runs the scripts of examples/ci with the rules beside them. GitHub and GitLab themselves are mocked.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { startCiIssuer } from "../support/ci-issuer.js";
import { appModule, Repository } from "../support/git.js";
import { freePort } from "../support/process.js";
import { root } from "../support/service.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const example = (name: string) => parse(readFileSync(join(root, "examples/ci", name), "utf8"));
const dir = tempDir();
const repo = new Repository(join(dir, "repo"));
const ci = await startCiIssuer();

let yard: Yard;
beforeAll(async () => {
  repo.commit({ "app.ts": appModule("first") });
  mkdirSync(join(dir, "node_modules/.bin"), { recursive: true });
  writeFileSync(join(dir, "node_modules/.bin/stackyard"), `#!/bin/sh\nexec node ${root}/dist/cli/main.js "$@"\n`, {
    mode: 0o755,
  });
  const port = await freePort();
  const ciRules = example("stackyard.yaml").ciRules.map((rule) => ({ ...rule, issuer: ci.issuer }));
  const settings = { publicUrl: `http://127.0.0.1:${port}`, ciRules, sources: [{ name: "code", git: repo.dir }] };
  yard = await startYard({ port, programs: [], settings });
  await yard.client.sync("code");
  await yard.deploy("shop/staging", { operation: "up", program: "app", inputs: { cloud: yard.cloud.dir } });
});
afterAll(async () => {
  await Promise.all([yard.stop(), ci.close()]);
  rmSync(dir, { recursive: true });
});

const systems = {
  github: {
    script: example("github.yml").jobs.stackyard.steps.at(-1).run,
    variables: async (isMain: boolean) =>
      ci.githubVariables({
        sub: "repo",
        repository_id: "74",
        event_name: isMain ? "push" : "pull_request",
        ref: "refs/heads/main",
      }),
  },
  gitlab: {
    script: example("gitlab.yml").stackyard.script.slice(1).join("\n"),
    variables: async (isMain: boolean) => {
      const claims = {
        sub: "project",
        project_id: "20",
        ref_type: "branch",
        ref: "main",
        ref_protected: String(isMain),
      };
      return { STACKYARD_ID_TOKEN: await ci.sign({ ...claims, aud: yard.env.STACKYARD_URL }) };
    },
  },
};

test.for(Object.entries(systems))("%s: a pull request can only preview, and main deploys", async ([name, system]) => {
  const commit = repo.commit({ "app.ts": appModule(name) });
  const job = async (isMain: boolean, OPERATION: string) => {
    const mergedResult = { CI_COMMIT_SHA: "f".repeat(40), CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: commit };
    const commits = { COMMIT: commit, ...(isMain ? { CI_COMMIT_SHA: commit } : mergedResult) };
    const given = { OPERATION, ...commits, ...(await system.variables(isMain)) };
    const env = {
      PATH: process.env.PATH,
      HOME: dir,
      npm_config_offline: "true",
      STACKYARD_URL: yard.env.STACKYARD_URL,
      ...given,
    };
    return execa("bash", ["-e", "-c", system.script], { cwd: dir, env, extendEnv: false, reject: false });
  };
  expect(await job(false, "preview")).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(`${name}/1`) });
  expect(await job(false, "up")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("does not have the right to deploy"),
  });
  expect(await job(true, "up")).toMatchObject({ exitCode: 0 });
  expect(await yard.client.outputs("shop/staging")).toEqual({ code: name });
  const { items } = await yard.client.audit({ action: "deployment.finish", limit: 1 });
  expect(items[0].actor).toMatchObject({ kind: "job", owner: `${name}-main` });
});
