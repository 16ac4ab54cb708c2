// A private repository on a real Gitea, from the push to the comment. Polls are a day apart, so Gitea's own signed
// webhooks have to set everything off.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { appModule, Repository } from "../support/git.js";
import { startGitea, type Gitea } from "../support/gitea.js";
import { output } from "../support/process.js";
import { until } from "../support/until.js";
import { startYard, tempDir, type Yard } from "../support/yard.js";

const dir = tempDir();
const REPO = "/repos/acme/platform";
const repo = new Repository(join(dir, "repo"));
const reviewCloud = join(dir, "cloud");
let gitea: Gitea;
let acme: Awaited<ReturnType<Gitea["addUser"]>>;
let yard: Yard;

const remoteOf = (user: string, token: string) => `${gitea.url.replace("//", `//x:${token}@`)}/${user}/platform.git`;
const push = (...refs: string[]) => repo.git("push", "--force", remoteOf("acme", acme.token), ...refs);
const open = async (head: string) =>
  (await acme.call(`POST ${REPO}/pulls`, { head, base: "main", title: head })).number;
const comments = (number: number) => acme.call(`GET ${REPO}/issues/${number}/comments`);
const stack = (number: number) => yard.client.stack(`review/pr-${number}`).catch((error) => error.code);
const verdict = (commit: string) =>
  until(async () => {
    const { statuses } = await acme.call(`GET ${REPO}/commits/${commit}/status`);
    return statuses?.[0].status !== "pending" && statuses;
  }, `the status of ${commit}`);

beforeAll(async () => {
  gitea = await startGitea();
  acme = await gitea.addUser("acme");
  await acme.call("POST /user/repos", { name: "platform", private: true });
  repo.commit({ "programs/app.ts": appModule("v1"), "../cloud/things/.keep": "" });
  push("main");

  const source = {
    name: "platform",
    git: `${gitea.url}/acme/platform.git`,
    path: "programs",
    pollSeconds: 86_400,
    token: { env: "FORGE_TOKEN" },
    webhookSecret: { env: "FORGE_SECRET" },
    pullRequests: {
      forge: "gitea",
      api: `${gitea.url}/api/v1`,
      repository: "acme/platform",
      selector: "sample=yes",
      reviewStack: { project: "review", program: "app", inputs: { cloud: reviewCloud }, pool: "review" },
    },
  };
  const denied = { name: "denied", git: `${gitea.url}/acme/platform`, token: { env: "WRONG_TOKEN" } };
  yard = await startYard({
    ownTemporal: true,
    settings: { sources: [source, denied] },
    env: {
      FORGE_TOKEN: acme.token,
      FORGE_SECRET: "test-webhook-secret",
      WRONG_TOKEN: "a-token-that-was-revoked",
      GIT_SSL_CAINFO: gitea.certificate,
      NODE_EXTRA_CA_CERTS: gitea.certificate,
    },
  });
  await yard.startWorker("review-1", {}, ["--pool", "review"]);
  const url = `${yard.env.STACKYARD_URL}/v1/sources/platform/webhook`;
  const config = { url, content_type: "json", secret: "test-webhook-secret" };
  await acme.call(`POST ${REPO}/hooks`, { type: "gitea", active: true, events: ["push", "pull_request"], config });
  for (const [name, seats] of Object.entries({ a: 1, b: 1, large: 50, unsampled: 1 })) {
    await yard.deploy(`shop/${name}`, { operation: "up", program: "app", inputs: { cloud: yard.cloud.dir, seats } });
    if (name !== "unsampled") await yard.client.configure(`shop/${name}`, { labels: { sample: "yes" } });
  }
});
afterAll(async () => {
  await yard?.stop();
  await gitea?.stop();
  rmSync(dir, { recursive: true });
});

test("a wrong token is shown as the cause, and no token is shown or written to disk", async () => {
  const [platform, denied] = (await yard.client.sources()).items;
  expect(platform.error).toBeNull();
  expect(denied.error).toMatch(/git fetch failed.*(Authentication|could not read Username)/s);
  const secrets = [acme.token, Buffer.from(`stackyard:${acme.token}`).toString("base64"), "a-token-that-was-revoked"];
  expect(readdirSync(yard.dir)).toEqual(expect.arrayContaining(["store.db", "temporal.db"]));
  for (const secret of secrets) {
    expect(JSON.stringify(denied)).not.toContain(secret);
    const search = await output("grep", ["-rlF", secret, yard.dir]).catch((error) => error.code);
    expect(search).toBe(1);
  }
});

test("a pull request gets one status and one comment, edited in place, and a review stack until it closes", async () => {
  const body = `if (seats > 10) thing("replica @acme \`\`\`", { value: "hidden-value" });`;
  const first = repo.commitOn("replicas", { "programs/app.ts": appModule("v1", { body }) });
  push("replicas");
  const number = await open("replicas");
  const changesOne = { context: "stackyard/platform", status: "success", description: "1 of 3 stacks would change" };
  expect(await verdict(first)).toMatchObject([changesOne]);
  const [comment] = await comments(number);
  expect(comment.body).toContain("**No change on 2 stacks:** `shop/a`, `shop/b`");
  expect(comment.body).toContain("`shop/large`\n````text\n create ledger:index:Thing replica @acme ```\n````");
  expect(comment.body).not.toMatch(/hidden-value|unsampled/);
  expect(await stack(number)).toMatchObject({ behind: true, settings: { pinned: true } });

  const picky = `if (seats > 10) throw new Error("too many seats");`;
  const second = repo.commitOn("replicas", { "programs/app.ts": appModule("v2", { body: picky }) });
  push("replicas");
  expect(await verdict(second)).toMatchObject([
    { status: "failure", description: "The preview failed on 1 of 3 stacks" },
  ]);
  const edited = await comments(number);
  expect(edited).toMatchObject([{ id: comment.id, body: expect.stringContaining("shop/large: program_failed") }]);
  expect(edited[0].body).toContain("**This change on 2 stacks:** `shop/a`, `shop/b`");
  expect(await yard.client.outputs(`review/pr-${number}`)).toEqual({ code: "v2" });
  expect((await stack(number)).settings.pool).toBe("review");
  expect(yard.cloud.ledger().filter(({ op, tag }) => op !== "read" && (op !== "create" || tag !== "v1"))).toEqual([]);

  await acme.call(`PATCH ${REPO}/pulls/${number}`, { state: "closed" });
  await until(async () => (await stack(number)) === "stack_not_found");
});

test("code that cannot be loaded fails the status, with its cause in the comment", async () => {
  const commit = repo.commitOn("broken", { "programs/app.ts": "export default {{" });
  push("broken");
  const number = await open("broken");
  expect(await verdict(commit)).toMatchObject([{ status: "failure", description: "The code cannot be loaded" }]);
  expect((await comments(number))[0].body).toMatch(/programs\/app\.ts.*Expected/s);
});

test("a fork's pull request is refused, and its commit cannot be deployed by name either", async () => {
  const guest = await gitea.addUser("guest");
  await acme.call(`PUT ${REPO}/collaborators/guest`, { permission: "read" });
  await guest.call(`POST ${REPO}/forks`, {});
  const commit = repo.commitOn("theirs", { "programs/app.ts": appModule("theirs") });
  repo.git("push", remoteOf("guest", guest.token), "theirs");
  const before = await yard.client.versions("app");
  const { number } = await guest.call(`POST ${REPO}/pulls`, { head: "guest:theirs", base: "main", title: "Mine" });
  expect(await verdict(commit)).toMatchObject([{ status: "failure", description: expect.stringContaining("fork") }]);
  expect(await stack(number)).toBe("stack_not_found");
  const named = yard.submit("shop/a", { operation: "preview", version: commit });
  await expect(named).rejects.toMatchObject({ code: "unknown_version" });
  expect(await yard.client.versions("app")).toEqual(before);
});

test("a push makes a version", async () => {
  const commit = repo.commit({ "programs/app.ts": appModule("v3") }, "Merged");
  push("main");
  const latest = await until(async () =>
    (await yard.client.versions("app")).items.find((one) => one.commit === commit),
  );
  expect(latest).toMatchObject({ latest: true, current: false, subject: "Merged" });
});
