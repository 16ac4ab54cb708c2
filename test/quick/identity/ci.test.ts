// GitHub's and GitLab's issuers are mocked: a server on loopback signs tokens with the claims that they document.
import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { ciRuleSchema } from "../../../model/identity-settings.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { openDesk, type Desk } from "../../support/desk.js";
import { auditOf, up } from "../../support/identity.js";
import { runCli } from "../../support/service.js";
import { freePort } from "../../support/process.js";

const keys = await generateKeyPair("RS256");
const issuer = `http://127.0.0.1:${await freePort()}`;
const url = `http://127.0.0.1:${await freePort()}`;
const github = {
  sub: "repo:acme/shop:ref:refs/heads/main",
  repository_id: "74",
  ref: "refs/heads/main",
  actor: "octocat",
  run_id: "9",
};
const gitlab = { sub: "project_path:acme/shop:ref_type:branch:ref:fix", project_id: 20, user_login: "tanuki" };

function sign(claims: object, key = keys.privateKey) {
  const exp = Math.floor(Date.now() / 1000) + 300;
  return new SignJWT({ iss: issuer, aud: url, exp, ...claims }).setProtectedHeader({ alg: "RS256" }).sign(key);
}

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, issuer);
  const mayAsk = request.headers.authorization === "Bearer of-the-job" && searchParams.has("api-version");
  const answers = {
    "/.well-known/openid-configuration": { issuer, jwks_uri: `${issuer}/keys` },
    "/keys": { keys: [await exportJWK(keys.publicKey)] },
    "/job": mayAsk && { value: await sign({ ...github, aud: searchParams.get("audience") }) },
  };
  response.writeHead(answers[pathname] ? 200 : 404, { "content-type": "application/json" });
  response.end(JSON.stringify(answers[pathname] ?? {}));
});

let desk: Desk;
beforeAll(async () => {
  await once(server.listen(Number(new URL(issuer).port), "127.0.0.1"), "listening");
  const ciRules = [
    {
      name: "main",
      issuer,
      claims: { repository_id: "74", ref: "refs/heads/main" },
      scopes: ["read", "deploy"],
      projects: ["shop"],
    },
    { name: "previews", issuer, claims: { repository_id: ["73", "74"] }, scopes: ["preview"], minutes: 5 },
    { name: "gitlab", issuer, audience: "stackyard", claims: { project_id: "20" }, scopes: ["preview"] },
  ];
  desk = await openDesk({}, { publicUrl: url, ciRules });
  await desk.app.listen({ host: "127.0.0.1", port: Number(new URL(url).port) });
});
afterEach(() => vi.useRealTimers());
afterAll(() => (server.close(), desk.close()));

const trade = async (idToken: string | Promise<string>) =>
  desk.send("", "POST /v1/ci-tokens", { idToken: await idToken });

test("the first rule that fits decides, and the job is on record", async () => {
  expect((await trade(sign({ ...github, ref: "refs/pull/1/merge" }))).body).toMatchObject({ scopes: ["preview"] });
  const { token, id } = (await trade(sign(github))).body;
  expect(await desk.ask(token, "GET /v1/me")).toMatchObject({ kind: "job", name: "main (octocat)", owner: "main" });
  expect(await auditOf(desk, `actor=${id}`)).toMatchObject([{ action: "token.trade", details: github }]);
  expect((await desk.send(token, "POST /v1/tokens", { name: "lasting", scopes: ["read"] })).status).toBe(403);

  const deployment = await desk.ask(token, `POST ${(await desk.deployedStack()).path}/deployments`, up);
  vi.setSystemTime(Date.now() + 61 * 60_000);
  expect((await desk.send(token, "GET /v1/me")).status).toBe(401);
  // It may have waited for approval or a queue for longer than the job ran.
  expect(await beginDeployment(desk.service, deployment.id, false)).not.toBeNull();
});

test.for([
  ["another repository of the same name", () => sign({ ...github, repository_id: "75" }), 403],
  ["a claim that is missing", () => sign({ ...github, repository_id: undefined }), 403],
  ["a claim that is a list", () => sign({ ...github, repository_id: ["74"] }), 403],
  ["another audience", () => sign({ ...github, aud: "https://github.com/acme" }), 403],
  ["no audience", () => sign({ ...github, aud: undefined }), 403],
  ["an expired token", () => sign({ ...github, exp: 1 }), 401],
  ["a token that never expires", () => sign({ ...github, exp: undefined }), 401],
  ["another issuer", () => sign({ ...github, iss: `${issuer}/other` }), 401],
  ["another key", async () => sign(github, (await generateKeyPair("RS256")).privateKey), 401],
  ["no signature", () => new UnsecuredJWT({ ...github, iss: issuer, aud: url, exp: 2 ** 32 }).encode(), 401],
  ["text", () => "not a token", 401],
])("%s is refused", async ([, make, status]) => {
  expect((await trade(make())).status).toBe(status);
  expect((await auditOf(desk, "limit=1"))[0]).toMatchObject({ action: "token.trade", outcome: "refused" });
});

test("`stackyard ci-token` prints a token in a job of either system", async () => {
  const jobs = {
    "main (octocat)": {
      ACTIONS_ID_TOKEN_REQUEST_URL: `${issuer}/job?api-version=2.0`,
      ACTIONS_ID_TOKEN_REQUEST_TOKEN: "of-the-job",
    },
    "gitlab (tanuki)": { STACKYARD_ID_TOKEN: await sign({ ...gitlab, aud: "stackyard" }) },
  };
  for (const [name, env] of Object.entries(jobs)) {
    const { stdout } = await runCli(["ci-token"], { cwd: desk.dir, env: { STACKYARD_URL: url, ...env } });
    expect((await desk.ask(stdout.trim(), "GET /v1/me")).name).toBe(name);
  }
  expect((await runCli(["ci-token"], { cwd: desk.dir, env: { STACKYARD_URL: url } })).stderr).toContain(
    "id-token: write",
  );
});

test.for([
  [issuer, {}, "at least one claim"],
  [issuer, { aud: "stackyard" }, "at least one claim"],
  ["https://token.actions.githubusercontent.com", { repository: "acme/shop" }, "repository_id or repository_owner_id"],
  ["https://gitlab.com", { project_path: "acme/shop" }, "project_id or namespace_id"],
  ["http://ci.example.test", { project_id: "1" }, "must be https"],
])("a rule for %s with %j is an error", ([from, claims, message]) => {
  const { error } = ciRuleSchema.safeParse({ name: "a", issuer: from, claims, scopes: ["read"] });
  expect(error.issues[0].message).toContain(message);
});
