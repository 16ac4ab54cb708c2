// What the API refuses and accepts. No worker runs, so accepted work stays queued.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { all, Stackyard } from "../../client/sdk/index.js";
import { openDesk } from "../support/desk.js";
import { root } from "../support/service.js";
import { fixturePrograms, startYard, tempDir, type Yard } from "../support/yard.js";

let yard: Yard;
const programs = tempDir();
const tokens = {
  reader: { scopes: ["read"] },
  deployer: { scopes: ["read", "deploy"] },
  team: { scopes: ["read", "deploy"], projects: ["team"], profiles: ["cheap"] },
};
const as = (name: string) => new Stackyard({ url: yard.env.STACKYARD_URL, token: `${name}-token` });

beforeAll(async () => {
  cpSync(fixturePrograms, programs, { recursive: true });
  const profile = { provider: "env", variables: { LEDGER_TOKEN: "plain" } };
  yard = await startYard({
    workers: 0,
    programs: [programs],
    settings: {
      tokens: Object.entries(tokens).map(([name, rest]) => ({ name, token: { env: `TOKEN_${name}` }, ...rest })),
      profiles: { cheap: profile, dear: profile },
    },
    env: Object.fromEntries(Object.keys(tokens).map((name) => [`TOKEN_${name}`, `${name}-token`])),
  });
});
afterAll(() => yard.stop().then(() => rmSync(programs, { recursive: true })));

async function post(path: string, json: unknown, headers = {}) {
  const response = await yard.fetch(`/v1/stacks/${path}/deployments`, { json, headers });
  return { http: response.status, type: response.headers.get("content-type"), ...((await response.json()) as object) };
}
const nested = (depth: number): object => (depth === 1 ? {} : { a: nested(depth - 1) });

test("an input that is refused says so if it came from shared values", async () => {
  await yard.client.share("stray", { project: "stray", inputs: { theirs: 1, both: 1 } });
  const { detail } = await post("stray/a", yard.things({ both: 2 }));
  expect(detail).toMatch(/inputs\.theirs: unknown field[^(]*\(it comes from shared values/);
  expect(detail.match(/shared values/g)).toHaveLength(1);
  expect(detail).toContain("inputs.both: unknown field");
});

test("bad requests are refused by name, as problem documents, and queue nothing", async () => {
  const refusals: [string, object, number, string, RegExp][] = [
    ["bad/a", yard.things({}, { program: "nope" }), 400, "unknown_program", /"nope".*things/],
    ["bad/a", { operation: "up" }, 400, "invalid_request", /program/],
    ["bad/a", yard.things({ cloud: 7 }), 400, "invalid_inputs", /inputs\.cloud: must be text/],
    ["bad/a", yard.things({ thngs: {} }), 400, "invalid_inputs", /inputs\.thngs: unknown field/],
    ["bad/a", { ...yard.things(), refersh: false }, 400, "invalid_request", /refersh/],
    ["bad/a", { operation: "deploy" }, 400, "invalid_request", /operation/],
    ["bad/a", { operation: "destroy" }, 404, "stack_not_found", /bad\/a/],
    ["bad/a", { operation: "refresh" }, 404, "stack_not_found", /bad\/a/],
    ["bad/a", yard.things({}, { profiles: ["nope"] }), 400, "unknown_profile", /cheap, dear/],
    ["bad/a", yard.things({}, { config: { "a b": 1 } }), 400, "invalid_request", /config key/],
    ["bad/a", yard.things({}, { config: { key: { secret: true } } }), 400, "invalid_request", /secret config/],
    ["bad/a", yard.things({}, { targets: ["--all"] }), 400, "invalid_request", /targets/],
    ["bad/a", yard.things({}, { message: "a\0b" }), 400, "invalid_request", /NUL/],
    ["bad/-a", yard.things(), 400, "invalid_request", /stack: a name is/],
    ["bad/a%2F..", yard.things(), 400, "invalid_request", /stack: a name is/],
  ];
  for (const [path, body, http, code, detail] of refusals) {
    expect(await post(path, body)).toMatchObject({
      ...{ http, status: http, code, detail: expect.stringMatching(detail) },
      type: expect.any(String),
    });
  }
  const broken = await yard.fetch("/v1/stacks/bad/a/deployments", {
    method: "POST",
    body: '{"secrets": {"a": hunter2}}',
  });
  expect([broken.status, broken.headers.get("content-type")]).toEqual([
    400,
    expect.stringContaining("application/problem+json"),
  ]);
  expect(await broken.text()).not.toContain("hunter2");
  expect(await post("bad/a", {}, { "content-type": "text/plain" })).toMatchObject({ http: 415 });
  expect((await yard.fetch("/v1/deployments?staus=failed")).status).toBe(400);
  expect((await yard.client.deployments({ project: "bad" })).items).toEqual([]);
});

test("each limit holds just under it, and refuses by name above it", async () => {
  expect(await post(`limits/${"a".repeat(100)}`, yard.things())).toMatchObject({ http: 202 });
  for (const length of [101, 3000]) {
    expect(await post(`limits/${"a".repeat(length)}`, yard.things())).toMatchObject({
      http: 400,
      detail: expect.stringContaining("1 to 100"),
    });
  }
  const ofSize = (bytes: number) =>
    yard.things({ tag: "x".repeat(bytes - JSON.stringify(yard.things({ tag: "" })).length) });
  expect(await post("limits/size", ofSize(2 ** 20))).toMatchObject({ http: 202 });
  expect(await post("limits/size", ofSize(2 ** 20 + 1))).toMatchObject({
    http: 413,
    detail: expect.stringContaining("1 MiB"),
  });

  expect(await post("limits/depth", yard.things({ things: nested(62) }))).toMatchObject({ http: 202 });
  expect(await post("limits/depth", yard.things({ things: nested(63) }))).toMatchObject({
    http: 400,
    detail: expect.stringContaining("64 levels"),
  });
  const deep = `{"operation":"up","inputs":${'{"a":'.repeat(100_000)}1${"}".repeat(100_001)}`;
  expect(
    await (await yard.fetch("/v1/stacks/limits/depth/deployments", { method: "POST", body: deep })).text(),
  ).toContain("64 levels");

  for (let batch = 0; batch < 50; batch++)
    await Promise.all(Array.from({ length: 20 }, () => yard.submit("full/a", yard.things())));
  expect(await post("full/a", yard.things())).toMatchObject({
    http: 429,
    code: "queue_full",
    detail: expect.stringContaining("1000"),
  });
  const queued = await all((cursor) =>
    yard.client.deployments({ project: "full", status: "queued", cursor, limit: 300 }),
  );
  expect(queued.map(({ sequence }) => sequence)).toEqual(Array.from({ length: 1000 }, (_, index) => 1000 - index));
  // A repair is never refused for a full queue.
  expect((await yard.client.unlock("full/a")).status).toBe("queued");
});

test("an idempotency key gives the same deployment for the same body, and 409 for another", async () => {
  const send = (inputs: object) => post("keys/a", yard.things(inputs), { "idempotency-key": "k1" });
  const answers = await Promise.all([
    send({ tag: "a", chain: true }),
    send({ chain: true, tag: "a" }),
    send({ tag: "a", chain: true }),
  ]);
  expect(new Set(answers.map((answer) => answer["id"])).size).toBe(1);
  expect(await send({ tag: "b" })).toMatchObject({ http: 409, code: "idempotency_conflict" });
  expect((await yard.client.deployments({ project: "keys" })).items).toHaveLength(1);
});

test("a token has only its scopes, projects and profiles", async () => {
  const forbidden = { status: 403, code: "forbidden" };
  await expect(as("wrong").stacks()).rejects.toMatchObject({ status: 401, code: "unauthorized" });
  await expect(as("reader").deploy("team/a", yard.things())).rejects.toMatchObject(forbidden);
  const theirs = await as("deployer").deploy("other/a", yard.things());
  await expect(as("deployer").approve(theirs.id)).rejects.toMatchObject(forbidden);
  await expect(as("deployer").stack("other/a", { showSecrets: true })).rejects.toMatchObject(forbidden);

  const team = as("team");
  expect((await team.deploy("team/a", yard.things({}, { profiles: ["cheap"] }))).requestedBy).toBe("team");
  await yard.submit("team/b", yard.things({}, { profiles: ["dear"] }));
  const refused = [
    () => team.deploy("other/a", yard.things()),
    () => team.deploy("team/a", yard.things({}, { profiles: ["dear"] })),
    // Nor may it use a profile by leaving it to the stack's memory.
    () => team.deploy("team/b", { operation: "up" }),
    () => team.deployment(theirs.id),
    () => team.logs(theirs.id),
    () => team.cancel(theirs.id),
    () => team.stacks({ project: "other" }),
    () => team.configure("team/a", { dependsOn: ["other/a"] }),
    () => team.pauseAll(),
  ];
  for (const call of refused) await expect(call()).rejects.toMatchObject(forbidden);
  for (const { items } of [await team.stacks(), await team.deployments()])
    expect(items.map(({ project }) => project)).toEqual(["team", "team"]);
});

test("protection, approval and dependencies guard a stack, and loosening them takes the approve scope", async () => {
  for (const name of ["cluster", "tenant", "app"]) await yard.client.configure(`rails/${name}`, {}, { create: true });
  await expect(yard.client.configure("rails/typo", { protected: true })).rejects.toMatchObject({
    code: "stack_not_found",
  });
  await as("deployer").configure("rails/app", { protected: true, requireApproval: true, dependsOn: ["rails/tenant"] });
  await yard.client.configure("rails/tenant", { dependsOn: ["rails/cluster"], labels: { tier: "free", region: "eu" } });

  await expect(yard.submit("rails/app", { operation: "destroy" })).rejects.toMatchObject({ code: "stack_protected" });
  await expect(yard.client.configure("rails/app", { ttlSeconds: 60 })).rejects.toMatchObject({
    code: "stack_protected",
  });
  await expect(yard.submit("rails/cluster", { operation: "destroy" })).rejects.toMatchObject({
    code: "has_dependents",
  });
  for (const patch of [{ protected: false }, { requireApproval: "destructive" as const }]) {
    await expect(as("deployer").configure("rails/app", patch)).rejects.toMatchObject({ code: "forbidden" });
  }
  await expect(yard.client.configure("rails/cluster", { dependsOn: ["rails/app"] })).rejects.toThrow(
    "rails/cluster needs rails/app needs rails/tenant needs rails/cluster",
  );
  await expect(yard.client.configure("rails/cluster", { drift: { cron: "61 * * * *" } })).rejects.toThrow(
    /drift\.cron/,
  );

  const select = async (selector: string) =>
    (await yard.client.stacks({ project: "rails", selector })).items.map(({ stack }) => stack);
  expect([await select("tier=free,region"), await select("tier!=free"), await select("!tier")]).toEqual([
    ["tenant"],
    ["app", "cluster"],
    ["app", "cluster"],
  ]);
  await expect(select("tier=' or 1=1")).rejects.toMatchObject({ code: "invalid_request" });
});

test("programs are found as they change, and a broken one spoils no other", async () => {
  const write = (name: string, text: string) => writeFileSync(join(programs, name), text);
  write("plain.mjs", 'export default { name: "plain", run() {} };');
  write(
    "common.js",
    'const { z } = require("zod"); module.exports = { name: "common", inputs: z.object({ n: z.number() }), run() {} };',
  );
  write("helper.ts", "\uFEFFexport const limit: number = 1;\r\n");
  write(
    "typed.mts",
    'import { z } from "zod"; import { limit } from "./helper.js"; export default { name: "typed", inputs: z.object({ n: z.number().max(limit) }), run() {} };',
  );
  write("exits.ts", "process.exit(3);");
  write("syntax.ts", "export default {\n  name: ;\n}");
  write("lacking.ts", 'import "./later.js"; export default { name: "lacking", run() {} };');
  mkdirSync(join(programs, "site"));
  write("site/Pulumi.yaml", "\uFEFFname: website\r\nruntime: yaml\r\n");

  const listed = (await all((cursor) => yard.client.programs({ cursor, limit: 4 }))).filter(
    ({ kind }) => kind !== "catalogue",
  );
  expect(Object.fromEntries(listed.map(({ name, error }) => [name, error]))).toEqual({
    ...{ common: null, plain: null, site: null, things: null, typed: null },
    exits: expect.stringContaining("exit code 3"),
    syntax: expect.stringContaining("syntax.ts:2"),
    lacking: expect.stringContaining("later.js"),
  });
  const up = (program: string, inputs = {}) => post("found/a", { operation: "up", program, inputs });
  expect(await up("syntax")).toMatchObject({ code: "program_broken" });
  expect(await up("site")).toMatchObject({
    code: "project_mismatch",
    detail: expect.stringContaining("website/<stack>"),
  });
  expect(await up("common", { n: 1 })).toMatchObject({ http: 202 });
  expect(await up("typed", { n: 2 })).toMatchObject({ code: "invalid_inputs" });
  write("helper.ts", "export const limit = 20;");
  expect(await up("typed", { n: 2 })).toMatchObject({ http: 202 });

  // A signal that reaches the checking process, as at a shutdown, is not held against the program.
  const mark = JSON.stringify(join(yard.dir, "signalled"));
  write(
    "signalled.mjs",
    `import fs from "node:fs"; import { z } from "zod";
    const check = () => fs.existsSync(${mark}) || (fs.writeFileSync(${mark}, ""), process.kill(process.pid, "SIGTERM"), false);
    export default { name: "signalled", inputs: z.object({}).refine(check), run() {} };`,
  );
  expect(await up("signalled")).toMatchObject({ http: 202 });
});

const withoutToken = (path: string, method = "GET") => fetch(`${yard.env.STACKYARD_URL}${path}`, { method });

test("the open routes need no token, and /healthz has the package's version", async () => {
  for (const path of ["/healthz", "/readyz", "/docs"]) expect((await withoutToken(path)).status).toBe(200);
  expect(await (await withoutToken("/metrics")).text()).toMatch(/^stackyard_queue_depth [1-9]\d*$/m);
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect(await (await withoutToken("/healthz")).json()).toEqual({ status: "ok", version });
});

/** Each route that Fastify registers when the API is built, such as `GET /v1/rollouts/{id}`. */
async function registeredRoutes() {
  const routes: string[] = [];
  const watch = ({ fastify }) => {
    fastify.addHook("onRoute", ({ method, url }) => {
      for (const name of [method].flat()) routes.push(`${name} ${url.replace(/:(\w+)/g, "{$1}")}`);
    });
  };
  subscribe("fastify.initialization", watch);
  const desk = await openDesk().finally(() => unsubscribe("fastify.initialization", watch));
  await desk.close();
  return routes;
}

async function documentedRoutes() {
  const { paths } = await (await withoutToken("/openapi.json")).json();
  return Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method: method.toUpperCase(), path, operation })),
  );
}

test("OpenAPI has exactly the routes that the server has", async () => {
  const registered = await registeredRoutes();
  const isForBrowsers = (route: string) => /^\w+ \/($|openapi\.json$|docs$|(docs|auth|assets)\/)/.test(route);
  // Fastify adds a HEAD to each GET.
  const isImplied = (route: string) => route.startsWith("HEAD ") && registered.includes(route.replace("HEAD", "GET"));
  const isPulumisProtocol = (route: string) => route.includes(" /api/");
  const expected = registered.filter(
    (route) => !isForBrowsers(route) && !isPulumisProtocol(route) && !isImplied(route),
  );

  const documented = (await documentedRoutes()).map(({ method, path }) => `${method} ${path}`);
  expect(documented.toSorted()).toEqual(expected.toSorted());
  expect(documented).toContain("POST /v1/stacks/{project}/{stack}/deployments");
});

test("OpenAPI gives each route's answer and its errors, and says truly whether it needs a token", async () => {
  const routes = await documentedRoutes();
  for (const { method, path, operation } of routes) {
    const route = `${method} ${path}`;
    const { responses, security } = operation;
    expect(Object.keys(responses), route).toContainEqual(expect.stringMatching(/^2\d\d$/));
    const problem = responses.default?.content["application/problem+json"]?.schema;
    expect(problem?.required, route).toEqual(["type", "title", "status", "detail", "code"]);

    // These are how a caller comes by a token. test/quick/identity has them.
    if (["/v1/sign-in", "/v1/sessions", "/v1/ci-tokens"].includes(path) || path.startsWith("/.well-known/")) {
      expect(security, route).toEqual([]);
      continue;
    }
    const needsProof = path.startsWith("/v1/");
    // A forge proves itself with a signature.
    expect(security, route).toEqual(needsProof && !path.endsWith("/webhook") ? undefined : []);
    const response = await withoutToken(path.replace(/\{\w+\}/g, "x"), method);
    expect(response.status, route).toBe(needsProof ? 401 : 200);
    if (needsProof) expect(Object.keys(await response.json()), route).toEqual(problem.required);
  }
  const submit = routes.find(({ method, path }) => method === "POST" && path.endsWith("{stack}/deployments"));
  expect(JSON.stringify(submit?.operation.requestBody)).toContain("allowDeletes");
});
