// Every way in, against every guard. The last tests fail when a route, an operation, a source or a signal has no row.
// test/full/guards.test.ts shows the same guards with Temporal and Pulumi.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { scopes, type Scope } from "../../model/access.js";
import { operations, type Operation } from "../../model/operations.js";
import { sources, type Source } from "../../model/sources.js";
import { failure } from "../../model/status.js";
import { reviewDeployment } from "../../service/deployments/approvals.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { cancelBySignal, decideBySignal, submitFromWorkflow } from "../../service/deployments/from-temporal.js";
import { submitDriftCheck } from "../../service/drift.js";
import { submitExpired } from "../../service/expiry.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { getDeployment } from "../../store/deployments.js";
import { upsertOrphan } from "../../store/orphans.js";
import { replaceResources } from "../../store/resources.js";
import { getStack } from "../../store/stacks.js";
import * as messages from "../../workflows/messages.js";
import { changeOf } from "../support/changes.js";
import { openDesk, type Desk } from "../support/desk.js";
import { until } from "../support/until.js";

const without = (scope: Scope) => ({ scopes: scopes.filter((other) => other !== scope) });
const tokens = {
  // Every stack here is in the project `shop`, and has the profile `prod`.
  user: { scopes, projects: ["shop"], profiles: ["prod"] },
  other_project: { scopes, projects: ["elsewhere"] },
  other_profile: { scopes, profiles: ["tenants"] },
  ...Object.fromEntries(scopes.map((scope) => [`no_${scope}`, without(scope)])),
};

let desk: Desk;
beforeAll(async () => {
  const policy = { name: "no-deletes", selector: "policy=strict", level: "deny", when: 'change.op == "delete"' };
  desk = await openDesk(tokens, { policies: [policy] });
});
afterEach(() => lowerGuards());
afterAll(() => desk.close());

async function lowerGuards() {
  await desk.db.deleteFrom("freezes").execute();
  await desk.changeTokens();
  await desk.ask("admin", "POST /v1/programs/site/versions/current/unblock");
}

type Stack = Awaited<ReturnType<Desk["deployedStack"]>>;
type Request = [route: string, body?: object];

const URN = "urn:pulumi:s::shop::ledger:index:Thing::a";
const broke = failure("resource_failed", "planned");
const newStack = () => desk.deployedStack({ profiles: ["prod"] });
const configure = (stack: Stack, patch: object, token = "admin") => desk.ask(token, `PATCH ${stack.path}`, patch);
const submit = async (stack: Stack, request: object, token = "admin"): Promise<string> =>
  (await desk.ask(token, `POST ${stack.path}/deployments`, request)).id;
const latest = async (stack: Stack): Promise<string> =>
  (await desk.ask("admin", `GET ${stack.path}`)).lastDeployment.id;

async function withOrphan(stack: Stack) {
  await upsertOrphan(desk.db, {
    stack_id: stack.id,
    project: "shop",
    urn: URN,
    deployment_id: stack.first,
    found_at: 0,
  });
  return stack.path;
}

async function withResource(stack: Stack) {
  const entry = { urn: URN, id: "1", parent: null, protect: false, external: false };
  await replaceResources(desk.db, await getStack(desk.db, stack.id), [entry]);
}

async function sharedSet(selector = "nobody") {
  await desk.ask("admin", "PATCH /v1/shared-values/common", { selector, secrets: { key: "test-value" } });
  return "/v1/shared-values/common";
}

const editOf = ({ id }: Stack, dryRun = false) => ({
  edits: [{ action: "protect", urn: URN.replace(":s:", `:${id.slice(5)}:`) }],
  dryRun,
});
const laterFreeze = { reason: "A test", from: "2999-01-01T00:00:00Z", until: "2999-01-02T00:00:00Z" };
const closedWindow = { cron: "0 0 29 2 *", minutes: 1 };

async function awaitingApproval(stack: Stack) {
  const id = await submit(stack, { operation: "up", requireApproval: true });
  await beginDeployment(desk.service, id, false);
  await reviewDeployment(desk.service, id, false);
  return id;
}

async function rollout(stack: Stack, plan: object = {}, token = "admin"): Promise<string> {
  return (await desk.ask(token, "POST /v1/rollouts", { selector: stack.selector, ...plan })).id;
}

/** A rollout whose first member has ended. */
async function rolledOut(stack: Stack, plan: object, error = null) {
  const id = await rollout(stack, plan);
  await advanceRollout(desk.service, id);
  await desk.carryOut(await latest(stack), error);
  await advanceRollout(desk.service, id);
  return id;
}

async function pausedRollout(stack: Stack, plan: object = {}) {
  const id = await rollout(stack, plan);
  await desk.ask("admin", `POST /v1/rollouts/${id}/pause`);
  return id;
}

async function rolloutAwaitingApproval(stack: Stack) {
  const second = await newStack();
  await configure(second, { labels: { id: stack.id }, dependsOn: [stack.id] });
  return rolledOut(stack, { waves: [1], approveWaves: true });
}

/** Everything that a request could change. */
async function snapshot() {
  const tables = [
    "stacks",
    "deployments",
    "rollouts",
    "members",
    "orphans",
    "labels",
    "dependencies",
    "flags",
    "programs",
    "shared_values",
    "freezes",
  ] as const;
  const blocks = await desk.db.selectFrom("versions").select(["id", "block"]).execute();
  const rows = await Promise.all(tables.map((table) => desk.db.selectFrom(table).selectAll().execute()));
  return JSON.stringify([rows, blocks]);
}

// ---- What a request needs

interface RouteRow {
  /** As in the OpenAPI document, with the case after a comma. */
  route: string;
  scopes: Scope[];
  /** What a token of another project gets: a refusal (the default), a list without the stack, or the same answer. */
  otherProject?: "sees nothing" | "allowed";
  /** The token must be allowed the stack's profiles. */
  profiles?: true;
  /** Prepares a stack, and gives a request that `admin` may send. */
  request(stack: Stack): Request | Promise<Request>;
}

const read = (route: string, request: RouteRow["request"], more: Partial<RouteRow> = {}): RouteRow => ({
  route,
  scopes: ["read"],
  request,
  ...more,
});
const manage = (route: string, request: RouteRow["request"]): RouteRow => ({ route, scopes: ["deploy"], request });
const deploy = (route: string, request: RouteRow["request"]): RouteRow => ({
  ...manage(route, request),
  profiles: true,
});
const overriding = (route: string, request: RouteRow["request"]): RouteRow => ({
  ...deploy(route, request),
  scopes: ["deploy", "approve"],
});
const list = (path: string, prepare: (stack: Stack) => unknown = () => undefined) =>
  read(`GET ${path}`, async (stack) => (await prepare(stack), [`GET ${path}`]), { otherProject: "sees nothing" });
const STACK = "/v1/stacks/{project}/{stack}";
const patch =
  (body: object) =>
  (stack: Stack): Request => [`PATCH ${stack.path}`, body];
const loosen = (name: string, strict: object, loose: object): RouteRow => ({
  route: `PATCH ${STACK}, ${name}`,
  scopes: ["deploy", "approve"],
  request: async (stack) => (await configure(stack, strict), patch(loose)(stack)),
});

const routeRows: RouteRow[] = [
  list("/v1/stacks"),
  list("/v1/deployments"),
  list("/v1/orphans", withOrphan),
  list("/v1/rollouts", rollout),
  read("GET /v1/queue", () => ["GET /v1/queue"], { otherProject: "allowed" }),
  read("GET /v1/programs", () => ["GET /v1/programs"], { otherProject: "allowed" }),
  read("GET /v1/programs/{name}", () => ["GET /v1/programs/site"], { otherProject: "allowed" }),
  read("GET /v1/programs/{name}/versions", () => ["GET /v1/programs/site/versions"], { otherProject: "allowed" }),
  read("GET /v1/sources", () => ["GET /v1/sources"], { otherProject: "allowed" }),
  list("/v1/resources", (stack) => withResource(stack)),
  ...["/v1/policies", "/v1/freezes", "/v1/shared-values"].map((path) =>
    read(`GET ${path}`, () => [`GET ${path}`], { otherProject: "allowed" }),
  ),
  read("GET /v1/shared-values/{name}", async () => [`GET ${await sharedSet()}`], { otherProject: "allowed" }),
  read("GET /v1/shared-values/{name}, with secrets", async () => [`GET ${await sharedSet()}?showSecrets=true`], {
    scopes: ["read", "secrets"],
  }),
  read("GET /v1/shared-values/{name}/stacks", async (stack) => [`GET ${await sharedSet(stack.selector)}/stacks`], {
    otherProject: "sees nothing",
  }),
  deploy("PATCH /v1/shared-values/{name}", () => ["PATCH /v1/shared-values/common", { selector: "nobody" }]),
  deploy("DELETE /v1/shared-values/{name}", async () => [`DELETE ${await sharedSet()}`]),
  read(`GET ${STACK}/state`, (stack) => [`GET ${stack.path}/state`], { scopes: ["read", "secrets"] }),
  read("GET /v1/deployments/{id}/compare", (stack) => [
    `GET /v1/deployments/${stack.first}/compare?from=${stack.first}`,
  ]),
  read("POST /v1/deployments/{id}/policy-test", (stack) => [`POST /v1/deployments/${stack.first}/policy-test`]),
  read(
    "POST /v1/deployments/{id}/policy-test, with rules of one's own",
    (stack) => [`POST /v1/deployments/${stack.first}/policy-test`, { policies: [] }],
    { scopes: ["read", "deploy"] },
  ),
  ...[false, true].map((dryRun) =>
    deploy(`POST ${STACK}/state, dryRun: ${dryRun}`, (stack) => [`POST ${stack.path}/state`, editOf(stack, dryRun)]),
  ),
  deploy(`POST ${STACK}/release`, (stack) => [`POST ${stack.path}/release`]),
  {
    route: `POST ${STACK}/purge`,
    scopes: ["deploy", "approve"],
    request: async (stack) => {
      await desk.ask(
        "admin",
        `POST /v1/deployments/${await submit({ ...stack, path: `${stack.path}-gone` }, { operation: "up", program: "site" })}/cancel`,
      );
      return [`POST ${stack.path}-gone/purge`];
    },
  },
  deploy("POST /v1/apply", (stack) => ["POST /v1/apply", { stacks: [{ stack: stack.id, inputs: { a: 1 } }] }]),
  manage("PATCH /v1/stacks", (stack) => [
    `PATCH /v1/stacks?project=shop&selector=${stack.selector}`,
    { labels: { a: "1" } },
  ]),
  deploy("PATCH /v1/stacks, a time to live", (stack) => [
    `PATCH /v1/stacks?project=shop&selector=${stack.selector}`,
    { ttlSeconds: 3600 },
  ]),
  manage("POST /v1/freezes", () => ["POST /v1/freezes", laterFreeze]),
  {
    route: "DELETE /v1/freezes/{id}",
    scopes: ["deploy", "approve"],
    request: async () => [`DELETE /v1/freezes/${(await desk.ask("admin", "POST /v1/freezes", laterFreeze)).id}`],
  },
  overriding("POST /v1/deployments/{id}/override", async (stack) => [
    `POST /v1/deployments/${await driftRepair(stack)}/override`,
    { reason: "A test" },
  ]),
  overriding("POST /v1/rollouts/{id}/override", async (stack) => [
    `POST /v1/rollouts/${await rollout(stack)}/override`,
    { reason: "A test" },
  ]),
  overriding("POST /v1/rollouts, with an override", (stack) => [
    "POST /v1/rollouts",
    { project: "shop", selector: stack.selector, override: "A test" },
  ]),
  loosen("no window", { window: closedWindow }, { window: null }),
  loosen("a label that leaves a policy", { labels: { policy: "strict" } }, { labels: { policy: null } }),
  ...Object.entries({
    [`POST ${STACK}/deployments`]: (stack: Stack): Request => [
      `POST ${stack.path}/deployments`,
      { operation: "up", labels: { policy: null } },
    ],
    "POST /v1/apply": (stack: Stack): Request => [
      "POST /v1/apply",
      { stacks: [{ stack: stack.id, labels: { policy: "none" } }] },
    ],
  }).map(([route, request]) =>
    overriding(
      `${route}, with a label that leaves a policy`,
      async (stack) => (await configure(stack, { labels: { policy: "strict" } }), request(stack)),
    ),
  ),
  ...["", "/outputs", "/orphans", "/resources", "/history"].map((part) =>
    read(`GET ${STACK}${part}`, (stack) => [`GET ${stack.path}${part}`]),
  ),
  ...["", "/outputs"].map((part) =>
    read(`GET ${STACK}${part}, with secrets`, (stack) => [`GET ${stack.path}${part}?showSecrets=true`], {
      scopes: ["read", "secrets"],
    }),
  ),
  ...["", "/events", "/logs"].map((part) =>
    read(`GET /v1/deployments/{id}${part}`, (stack) => [`GET /v1/deployments/${stack.first}${part}`]),
  ),
  ...["", "/stacks", "/changes", "/violations"].map((part) =>
    read(`GET /v1/rollouts/{id}${part}`, async (stack) => [`GET /v1/rollouts/${await rollout(stack)}${part}`]),
  ),

  ...["up", "preview", "refresh", "destroy", "detect-drift", "preview-destroy"].flatMap((operation) => [
    deploy(`POST ${STACK}/deployments, ${operation}`, (stack) => [`POST ${stack.path}/deployments`, { operation }]),
    deploy(`POST ${STACK}/deployments, ${operation} that drops the profiles`, (stack) => [
      `POST ${stack.path}/deployments`,
      { operation, profiles: [] },
    ]),
  ]),
  deploy("POST /v1/deployments/{id}/retry", (stack) => [`POST /v1/deployments/${stack.first}/retry`]),
  deploy(`POST ${STACK}/rollback`, (stack) => [`POST ${stack.path}/rollback`, { to: stack.first }]),
  { ...manage("POST /v1/sources/{name}/sync", () => ["POST /v1/sources/programs/sync"]), otherProject: "allowed" },
  ...Object.entries({ promote: undefined, block: { reason: "A test" }, unblock: undefined }).map(([action, body]) =>
    manage(`POST /v1/programs/{name}/versions/{id}/${action}`, () => [
      `POST /v1/programs/site/versions/current/${action}`,
      body,
    ]),
  ),
  deploy(`POST ${STACK}/unlock`, (stack) => [`POST ${stack.path}/unlock`]),
  deploy(`POST ${STACK}/forget`, (stack) => [`POST ${stack.path}/forget`]),
  {
    route: `POST ${STACK}/forget, where approval is demanded`,
    scopes: ["deploy", "approve"],
    profiles: true,
    request: async (stack) => (
      await configure(stack, { requireApproval: "destructive" }),
      [`POST ${stack.path}/forget`]
    ),
  },
  deploy(`POST ${STACK}/orphans/adopt`, async (stack) => [
    `POST ${await withOrphan(stack)}/orphans/adopt`,
    { urn: URN, id: "1" },
  ]),
  manage(`POST ${STACK}/orphans/dismiss`, async (stack) => [
    `POST ${await withOrphan(stack)}/orphans/dismiss`,
    { urn: URN },
  ]),
  manage("POST /v1/deployments/{id}/cancel", async (stack) => [
    `POST /v1/deployments/${await submit(stack, { operation: "up" })}/cancel`,
  ]),
  {
    route: "POST /v1/deployments/{id}/approve",
    scopes: ["approve"],
    profiles: true,
    request: async (stack) => [`POST /v1/deployments/${await awaitingApproval(stack)}/approve`],
  },
  {
    route: "POST /v1/deployments/{id}/reject",
    scopes: ["approve"],
    request: async (stack) => [`POST /v1/deployments/${await awaitingApproval(stack)}/reject`],
  },

  manage(`PATCH ${STACK}, labels`, patch({ labels: { tier: "free" } })),
  manage(`PATCH ${STACK}, a pin`, patch({ pinned: true })),
  manage(`PATCH ${STACK}, stricter`, patch({ protected: true, requireApproval: true })),
  manage(`PATCH ${STACK}, no expiry or drift`, patch({ ttlSeconds: null, drift: null })),
  deploy(`PATCH ${STACK}, a time to live`, patch({ ttlSeconds: 3600 })),
  deploy(`PATCH ${STACK}, drift checks`, patch({ drift: { cron: "@daily" } })),
  deploy(`PATCH ${STACK}, drift repair`, patch({ drift: { cron: "@daily", repair: true } })),
  deploy(`PATCH ${STACK}, rollbacks`, patch({ rollbackOnFailure: true })),
  loosen("no protection", { protected: true }, { protected: false }),
  loosen("less approval", { requireApproval: true }, { requireApproval: "destructive" }),
  loosen("no approval", { requireApproval: "destructive" }, { requireApproval: false }),
  ...["pause", "resume"].flatMap((action) => [
    manage(`POST ${STACK}/${action}`, (stack) => [`POST ${stack.path}/${action}`]),
    manage(`POST /v1/queue/${action}`, () => [`POST /v1/queue/${action}`]),
  ]),

  ...[{ operation: "up" }, { operation: "destroy" }, { dryRun: true }].map((plan) =>
    deploy(`POST /v1/rollouts, ${JSON.stringify(plan)}`, (stack) => [
      "POST /v1/rollouts",
      { project: "shop", selector: stack.selector, ...plan },
    ]),
  ),
  deploy("POST /v1/rollouts, with one stack of many out of reach", async (stack) => {
    await configure(await desk.deployedStack(), { labels: { id: stack.id }, dependsOn: [] });
    return ["POST /v1/rollouts", { project: "shop", selector: stack.selector }];
  }),
  ...["pause", "cancel"].map((action) =>
    manage(`POST /v1/rollouts/{id}/${action}`, async (stack) => [
      `POST /v1/rollouts/${await rollout(stack)}/${action}`,
    ]),
  ),
  deploy("POST /v1/rollouts/{id}/resume", async (stack) => [`POST /v1/rollouts/${await pausedRollout(stack)}/resume`]),
  deploy("POST /v1/rollouts/{id}/retry", async (stack) => [
    `POST /v1/rollouts/${await rolledOut(stack, { operation: "destroy" }, broke)}/retry`,
  ]),
  deploy("POST /v1/rollouts/{id}/rollback", async (stack) => [
    `POST /v1/rollouts/${await rolledOut(stack, { set: { a: 1 } })}/rollback`,
  ]),
  {
    route: "POST /v1/rollouts/{id}/approve",
    scopes: ["approve"],
    profiles: true,
    request: async (stack) => [`POST /v1/rollouts/${await rolloutAwaitingApproval(stack)}/approve`],
  },
];

describe("a request", () => {
  afterEach(() => desk.ask("admin", "POST /v1/queue/resume"));

  test.for(routeRows)("$route", async (row) => {
    const refused = [
      ...row.scopes.map((scope) => `no_${scope}`),
      ...(row.otherProject ? [] : ["other_project"]),
      ...(row.profiles ? ["other_profile"] : []),
    ];
    const [route, body] = await row.request(await newStack());
    const before = await snapshot();
    expect((await desk.send("unknown", route, body)).status).toBe(401);
    for (const token of refused) {
      expect([token, await desk.send(token, route, body)]).toMatchObject([
        token,
        { status: 403, body: { code: "forbidden" } },
      ]);
    }
    expect(await snapshot()).toBe(before);
    if (row.otherProject === "sees nothing") {
      expect((await desk.ask("other_project", route)).items).toEqual([]);
      expect((await desk.ask("user", route)).items).not.toEqual([]);
    }

    // No more than the row's rights are needed.
    const limited = Object.keys(tokens).filter((token) => token !== "user" && !refused.includes(token));
    for (const token of limited) {
      await desk.ask("admin", "POST /v1/queue/resume");
      await lowerGuards();
      await desk.ask(token, ...(await row.request(await newStack())));
    }
  });
});

// ---- What holds when accepted work acts

interface WayIn {
  source: Source;
  operation: Operation;
  /** Has the token `user` set the work up, and gives the deployment once it is queued. */
  queue(stack: Stack): Promise<string>;
  note?: string;
}

const requested = ["up", "preview", "refresh", "destroy", "detect-drift", "preview-destroy"] as const;

async function member(stack: Stack, rolloutId: string) {
  await advanceRollout(desk.service, rolloutId);
  return latest(stack);
}

async function driftCheck(stack: Stack) {
  await configure(stack, { drift: { cron: "@daily", repair: true } }, "user");
  await submitDriftCheck(desk.service, stack.id);
  return latest(stack);
}

async function expiry(stack: Stack) {
  await configure(stack, { ttlSeconds: 0.001 }, "user");
  return until(async () => {
    await submitExpired(desk.service);
    const id = await latest(stack);
    return id !== stack.first && id;
  });
}

async function driftRepair(stack: Stack) {
  const check = await desk.carryOut(await driftCheck(stack), null, { planned: [changeOf("update", "a")] });
  return check.repair_id!;
}

const steeredBy = (action: string, prepare: (stack: Stack) => Promise<string>) => async (stack: Stack) =>
  member(stack, (await desk.ask("user", `POST /v1/rollouts/${await prepare(stack)}/${action}`)).id);

const waysIn: WayIn[] = [
  ...requested.map((operation): WayIn => ({
    source: "api",
    operation,
    queue: (stack) => submit(stack, { operation }, "user"),
  })),
  {
    source: "api",
    operation: "unlock",
    queue: async (stack) => (await desk.ask("user", `POST ${stack.path}/unlock`)).id,
  },
  {
    source: "api",
    operation: "forget",
    queue: async (stack) => (await desk.ask("user", `POST ${stack.path}/forget`)).id,
  },
  {
    source: "api",
    operation: "adopt",
    queue: async (stack) =>
      (await desk.ask("user", `POST ${await withOrphan(stack)}/orphans/adopt`, { urn: URN, id: "1" })).id,
  },
  ...(
    [
      ["edit-state", false],
      ["preview-edit", true],
    ] as const
  ).map(([operation, dryRun]): WayIn => ({
    source: "api",
    operation,
    queue: async (stack) => (await desk.ask("user", `POST ${stack.path}/state`, editOf(stack, dryRun))).id,
  })),
  {
    source: "api",
    operation: "release",
    queue: async (stack) => (await desk.ask("user", `POST ${stack.path}/release`)).id,
  },
  {
    source: "rollout",
    operation: "up",
    note: "from a list",
    queue: async (stack) => {
      const { rollouts } = await desk.ask("user", "POST /v1/apply", {
        stacks: [{ stack: stack.id, inputs: { a: 1 } }],
      });
      return member(stack, rollouts[0].id);
    },
  },
  {
    source: "rollout",
    operation: "preview-destroy",
    queue: async (stack) => member(stack, await rollout(stack, { operation: "destroy", dryRun: true }, "user")),
  },
  ...requested.map((operation): WayIn => ({
    source: "workflow",
    operation,
    queue: (stack) => submitFromWorkflow(desk.service, { project: "shop", stack: stack.id.slice(5), operation }, "key"),
  })),
  ...(["up", "destroy", "refresh", "detect-drift"] as const).map((operation): WayIn => ({
    source: "rollout",
    operation,
    queue: async (stack) => member(stack, await rollout(stack, { operation }, "user")),
  })),
  {
    source: "rollout",
    operation: "preview",
    queue: async (stack) => member(stack, await rollout(stack, { dryRun: true }, "user")),
  },
  { source: "rollout", operation: "up", note: "resumed", queue: steeredBy("resume", pausedRollout) },
  {
    source: "rollout",
    operation: "destroy",
    note: "retried",
    queue: steeredBy("retry", (stack) => rolledOut(stack, { operation: "destroy" }, broke)),
  },
  {
    source: "rollout",
    operation: "up",
    note: "rolled back",
    queue: steeredBy("rollback", (stack) => rolledOut(stack, { set: { a: 1 } })),
  },
  {
    source: "rollback",
    operation: "up",
    queue: async (stack) =>
      (await desk.carryOut(await submit(stack, { operation: "up", rollbackOnFailure: true }, "user"), broke))
        .rollback_id!,
  },
  {
    source: "rollback",
    operation: "up",
    note: "by hand",
    queue: async (stack) => (await desk.ask("user", `POST ${stack.path}/rollback`, { to: stack.first })).id,
  },
  {
    source: "api",
    operation: "up",
    note: "retried",
    queue: async (stack) => (await desk.ask("user", `POST /v1/deployments/${stack.first}/retry`)).id,
  },
  { source: "drift", operation: "detect-drift", queue: driftCheck },
  { source: "drift", operation: "up", queue: driftRepair },
  { source: "expiry", operation: "destroy", queue: expiry },
];

interface Guard {
  name: string;
  /** Brings the guard into force. */
  raise(stack: Stack): Promise<unknown>;
  /** What becomes of the work: "runs", or why it does not. */
  outcome(way: WayIn, moment: string): string;
}

const reviewed: Operation[] = ["up", "destroy", "edit-state", "release"];
const byToken = (way: WayIn) => (way.source === "workflow" ? "runs" : "forbidden");
const tokenGuard = (name: string, rights: object | null): Guard => ({
  name,
  raise: () => desk.changeTokens({ user: rights as never }),
  outcome: byToken,
});
const approvalGuard = (demand: true | "destructive"): Guard => ({
  name: `the stack demands approval (${demand})`,
  raise: (stack) => configure(stack, { requireApproval: demand }),
  outcome: ({ operation }) => (reviewed.includes(operation) ? "unapproved" : "runs"),
});

const endsStack = (operation: Operation) => ["destroy", "forget", "release"].includes(operation);

const guards: Guard[] = [
  { name: "nothing changes", raise: async () => undefined, outcome: () => "runs" },
  tokenGuard("the token is removed", null),
  tokenGuard("the token loses its scope", without("deploy")),
  tokenGuard("the token loses the project", tokens.other_project),
  tokenGuard("the token loses the profile", tokens.other_profile),
  approvalGuard(true),
  approvalGuard("destructive"),
  {
    name: "the stack demands approval, and the token may not lift that",
    raise: async (stack) => {
      await configure(stack, { requireApproval: true });
      await desk.changeTokens({ user: without("approve") as never });
    },
    outcome: (way, moment) => (way.operation === "forget" ? "forbidden" : approvalGuard(true).outcome(way, moment)),
  },
  {
    name: "the stack is protected",
    raise: (stack) => configure(stack, { protected: true, ttlSeconds: null }),
    outcome: ({ source, operation }) => {
      if (source === "expiry") return "not_needed";
      return endsStack(operation) ? "stack_protected" : "runs";
    },
  },
  {
    name: "the stack gains a dependent",
    raise: async (stack) => configure(await desk.deployedStack(), { dependsOn: [stack.id] }),
    outcome: ({ operation }) => (endsStack(operation) ? "has_dependents" : "runs"),
  },
  {
    name: "the stack's expiry and drift repair are switched off",
    raise: (stack) => configure(stack, { ttlSeconds: null, drift: null }),
    outcome: ({ source, operation }) =>
      source === "expiry" || (source === "drift" && operation === "up") ? "not_needed" : "runs",
  },
  {
    name: "the version that the stack already runs is blocked",
    raise: () => desk.ask("admin", "POST /v1/programs/site/versions/current/block", { reason: "A test" }),
    outcome: () => "runs",
  },
  {
    name: "a policy comes to cover the stack",
    raise: (stack) => configure(stack, { labels: { policy: "strict" } }),
    outcome: approvalGuard(true).outcome,
  },
  ...Object.entries({
    "the stack's window closes": (stack: Stack) => configure(stack, { window: closedWindow }),
    "a freeze begins": () => desk.ask("admin", "POST /v1/freezes", { reason: "A test", until: laterFreeze.from }),
  }).map(([name, raise]): Guard => ({
    name,
    raise,
    outcome: ({ source, operation, note }, moment) => {
      const isAutomatic = ["rollout", "drift", "expiry"].includes(source) && note !== "rolled back";
      return moment === "queued" && isAutomatic && reviewed.includes(operation) ? "queued" : "runs";
    },
  })),
  {
    name: "the stack is paused",
    raise: (stack) => desk.ask("admin", `POST ${stack.path}/pause`),
    outcome: ({ operation }, moment) =>
      moment === "queued" && !["adopt", "unlock", "forget"].includes(operation) ? "queued" : "runs",
  },
];

/** Starts the deployment and its engine, as far as they are let. */
async function act(id: string) {
  if (await beginDeployment(desk.service, id, false)) return (await desk.claim(id)).refusal ?? "runs";
  const row = await getDeployment(desk.db, id);
  return row.error ? JSON.parse(row.error).code : row.status;
}

describe.for(waysIn)("$operation by $source $note", (way) => {
  test.for(["queued", "running"])("meets each guard that is raised while it is %s", async (moment) => {
    const outcomes = {};
    for (const guard of guards) {
      const stack = await newStack();
      const id = await way.queue(stack);
      expect(await getDeployment(desk.db, id)).toMatchObject({
        status: "queued",
        source: way.source,
        operation: way.operation,
      });
      if (moment === "running") await beginDeployment(desk.service, id, false);
      await guard.raise(stack);
      outcomes[guard.name] = await act(id);
      await lowerGuards();
    }
    expect(outcomes).toEqual(Object.fromEntries(guards.map((guard) => [guard.name, guard.outcome(way, moment)])));
  });
});

describe("work that a limited token set up, on a stack that has since been given another profile", () => {
  const moveToTenants = async (stack: Stack) =>
    desk.carryOut(await submit(stack, { operation: "up", profiles: ["tenants"] }));

  test.for([
    ["an expiry", { ttlSeconds: 3600 }],
    ["a drift check", { drift: { cron: "@daily", repair: true } }],
  ] as const)("%s is refused", async ([, setting]) => {
    const stack = await newStack();
    await configure(stack, setting, "user");
    await moveToTenants(stack);
    const expiring = desk.db.updateTable("stacks").where("id", "=", stack.id).where("expires_at", "is not", null);
    await expiring.set({ expires_at: 1 }).execute();
    await submitExpired(desk.service);
    await submitDriftCheck(desk.service, stack.id);
    expect(await act(await latest(stack))).toBe("forbidden");
  });

  test("a rollback to that profile is refused", async () => {
    const stack = await newStack();
    await moveToTenants(stack);
    await desk.carryOut(await submit(stack, { operation: "up", profiles: ["prod"] }), broke);
    const failed = await desk.carryOut(
      await submit(stack, { operation: "up", rollbackOnFailure: true }, "user"),
      broke,
    );
    expect(await act(failed.rollback_id!)).toBe("forbidden");
  });
});

test("a removed token's queued changes are not carried by the up that would supersede them", async () => {
  const stack = await newStack();
  await configure(stack, { supersede: true });
  const theirs = await submit(stack, { operation: "up", set: { theirs: 1 } }, "user");
  await desk.changeTokens({ user: null });
  const ours = await submit(stack, { operation: "up", set: { ours: 1 } });
  expect(await act(theirs)).toBe("forbidden");
  await desk.carryOut(ours);
  expect((await desk.ask("admin", `GET ${stack.path}`)).inputs).toEqual({ ours: 1 });
});

test("a rollout whose token is removed halts and says why, and goes on in the name of whoever resumes it", async () => {
  const stack = await newStack();
  const id = await rollout(stack, {}, "user");
  await desk.changeTokens({ user: null });
  await advanceRollout(desk.service, id);
  expect(await desk.ask("admin", `GET /v1/rollouts/${id}`)).toMatchObject({
    status: "halted",
    reason: expect.stringMatching(/"user".*removed/),
    counts: { pending: 1 },
  });
  expect(await desk.ask("admin", `POST /v1/rollouts/${id}/resume`)).toMatchObject({ requestedBy: "user" });
  expect(await desk.carryOut(await member(stack, id))).toMatchObject({ status: "succeeded", requested_by: "admin" });
});

// ---- Signals

const signalRows: Record<string, (stack: Stack) => Promise<void>> = {
  approve: (stack) => isIgnored(stack, "approved"),
  reject: (stack) => isIgnored(stack, "rejected"),
  cancel: (stack) => staysInItsStack(stack, false),
  forceCancel: (stack) => staysInItsStack(stack, true),
};
/** These only tell a workflow to read the store again, or what to show. */
const harmlessSignals = ["wake", "showProgress"];

async function isIgnored(stack: Stack, decision: "approved" | "rejected") {
  const id = await awaitingApproval(stack);
  await decideBySignal(desk.service, id, decision);
  expect((await getDeployment(desk.db, id)).status).toBe("awaiting_approval");
  expect(await desk.ask("admin", `GET /v1/deployments/${id}/logs`)).toContain("approval.allowSignals is off");
}

async function staysInItsStack(stack: Stack, force: boolean) {
  const id = await submit(stack, { operation: "up" });
  await cancelBySignal(desk.service, id, force, "shop/another");
  expect((await getDeployment(desk.db, id)).status).toBe("queued");
  await cancelBySignal(desk.service, id, force, stack.id);
  expect((await getDeployment(desk.db, id)).status).toBe("cancelled");
}

test.for(Object.keys(signalRows))("the signal %s does no more than it may", async (name) =>
  signalRows[name](await newStack()),
);

// ---- Nothing is left out

test("every route has a row", () => {
  const paths = Object.entries(desk.app.swagger().paths).filter(([path]) => path.startsWith("/v1/"));
  const routes = paths.flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  // A forge has no token. test/full/sources.test.ts checks its signature.
  const signed = "POST /v1/sources/{name}/webhook";
  expect(new Set([...routeRows.map(({ route }) => route.split(",")[0]), signed])).toEqual(new Set(routes));
});

test("every operation, source and signal has a row", () => {
  expect(new Set(waysIn.map(({ operation }) => operation))).toEqual(new Set(operations));
  expect(new Set(waysIn.map(({ source }) => source))).toEqual(new Set(sources));
  const signals = Object.values(messages).filter(({ type }) => type === "signal");
  expect(new Set([...Object.keys(signalRows), ...harmlessSignals])).toEqual(new Set(signals.map(({ name }) => name)));
});
