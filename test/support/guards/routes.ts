// Every route, with the rights that it needs.
import type { Scope } from "../../../model/identity/grants.js";
import {
  awaitingApproval,
  broke,
  closedWindow,
  configure,
  desk,
  editOf,
  laterFreeze,
  pausedRollout,
  person,
  rolledOut,
  rollout,
  rolloutAwaitingApproval,
  sharedSet,
  submit,
  URN,
  withOrphan,
  withResource,
  withStoredState,
  type Request,
  type Stack,
} from "./stacks.js";
import { driftRepair } from "./ways-in.js";

interface RouteRow {
  /** As in the OpenAPI document, with the case after a comma. */
  route: string;
  scopes: Scope[];
  /** What a token of another project gets: a refusal (the default), a list without the stack, or the same answer. */
  otherProject?: "sees nothing" | "allowed";
  /** The same for a token that is limited by a label, where that differs. */
  otherLabel?: "not found" | "allowed";
  /** It is no GET, and changes nothing. */
  onlyReads?: true;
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
const loosen = (name: string, strict: object, loose: object, ...more: Scope[]): RouteRow => ({
  route: `PATCH ${STACK}, ${name}`,
  scopes: ["deploy", "approve", ...more],
  request: async (stack) => (await configure(stack, strict), patch(loose)(stack)),
});

export const routeRows: RouteRow[] = [
  { route: "GET /v1/me", scopes: [], otherProject: "allowed", request: () => ["GET /v1/me"] },
  { route: "GET /v1/tokens", scopes: [], otherProject: "allowed", request: () => ["GET /v1/tokens"] },
  {
    route: "POST /v1/tokens",
    scopes: ["read"],
    otherLabel: "allowed",
    request: () => ["POST /v1/tokens", { name: "made", scopes: ["read"], projects: ["shop"] }],
  },
  {
    route: "GET /v1/signing-keys",
    scopes: ["admin"],
    request: async () => (await desk.ask("admin", "GET /v1/signing-keys"), ["GET /v1/signing-keys"]),
  },
  { route: "POST /v1/signing-keys/rotate", scopes: ["admin"], request: () => ["POST /v1/signing-keys/rotate"] },
  { route: "GET /v1/people", scopes: ["admin"], request: () => ["GET /v1/people"] },
  { route: "DELETE /v1/people/{id}", scopes: ["admin"], request: async () => [`DELETE /v1/people/${await person()}`] },
  {
    route: "GET /v1/people/{id}/work",
    scopes: ["admin"],
    request: async () => [`GET /v1/people/${await person()}/work`],
  },
  { ...list("/v1/audit"), scopes: ["admin"] },
  { ...loosen("another pool", { pool: "eu" }, { pool: "us" }), profiles: true },
  loosen("fewer approvers", { approvers: 2 }, { approvers: 1 }, "admin"),
  loosen("no separate approver", { separateApprover: true }, { separateApprover: false }, "admin"),
  loosen("no approval by others", { requireApproval: true, approvers: 2 }, { requireApproval: false }, "admin"),
  list("/v1/stacks"),
  list("/v1/stacks/export"),
  list("/v1/deployments"),
  list("/v1/failures", async (stack) => desk.carryOut(await submit(stack, { operation: "up" }), broke)),
  list("/v1/orphans", withOrphan),
  list("/v1/rollouts", rollout),
  list("/v1/tenants", (stack) => configure(stack, { labels: { tenant: "acme" } })),
  list("/v1/diagram"),
  list("/v1/windows", (stack) => configure(stack, { window: closedWindow })),
  read("GET /v1/queue", () => ["GET /v1/queue"], { otherProject: "allowed" }),
  read("GET /v1/programs", () => ["GET /v1/programs"], { otherProject: "allowed" }),
  read("GET /v1/programs/{name}", () => ["GET /v1/programs/site"], { otherProject: "allowed" }),
  read("GET /v1/programs/{name}/versions", () => ["GET /v1/programs/site/versions"], { otherProject: "allowed" }),
  read("GET /v1/programs/{name}/versions/{id}", () => ["GET /v1/programs/site/versions/current"], {
    otherProject: "allowed",
  }),
  {
    route: "POST /v1/sessions/browser",
    scopes: [],
    otherProject: "allowed",
    request: () => ["POST /v1/sessions/browser"],
  },
  read("GET /v1/sources", () => ["GET /v1/sources"], { otherProject: "allowed" }),
  list("/v1/resources", (stack) => withResource(stack)),
  ...["/v1/overview", "/v1/workers", "/v1/profiles", "/v1/policies", "/v1/freezes", "/v1/shared-values"].map((path) =>
    read(`GET ${path}`, () => [`GET ${path}`], { otherProject: "allowed" }),
  ),
  read("GET /v1/shared-values/{name}", async () => [`GET ${await sharedSet()}`], {
    otherProject: "allowed",
    otherLabel: "not found",
  }),
  read("GET /v1/shared-values/{name}, with secrets", async () => [`GET ${await sharedSet()}?showSecrets=true`], {
    scopes: ["read", "secrets"],
  }),
  read("GET /v1/shared-values/{name}/stacks", async (stack) => [`GET ${await sharedSet(stack.selector)}/stacks`], {
    otherProject: "sees nothing",
    otherLabel: "not found",
  }),
  deploy("PATCH /v1/shared-values/{name}", () => ["PATCH /v1/shared-values/common", { selector: "nobody" }]),
  deploy("DELETE /v1/shared-values/{name}", async () => [`DELETE ${await sharedSet()}`]),
  read(`GET ${STACK}/state`, (stack) => [`GET ${stack.path}/state`], { scopes: ["read", "secrets"] }),
  read("GET /v1/deployments/{id}/compare", (stack) => [
    `GET /v1/deployments/${stack.first}/compare?from=${stack.first}`,
  ]),
  read("POST /v1/deployments/{id}/policy-test", (stack) => [`POST /v1/deployments/${stack.first}/policy-test`], {
    onlyReads: true,
  }),
  read(
    "POST /v1/deployments/{id}/policy-test, with rules of one's own",
    (stack) => [`POST /v1/deployments/${stack.first}/policy-test`, { policies: [] }],
    { scopes: ["read", "deploy"], onlyReads: true },
  ),
  ...[false, true].map((dryRun) =>
    deploy(`POST ${STACK}/state, dryRun: ${dryRun}`, (stack) => [`POST ${stack.path}/state`, editOf(stack, dryRun)]),
  ),
  read(`GET ${STACK}/state/versions`, (stack) => [`GET ${stack.path}/state/versions`]),
  read(
    `GET ${STACK}/state/versions/{version}/compare`,
    async (stack) => [`GET ${await withStoredState(stack)}/state/versions/1/compare`],
    { scopes: ["read", "secrets"] },
  ),
  read(`GET ${STACK}/state, a kept version`, async (stack) => [`GET ${await withStoredState(stack)}/state?version=1`], {
    scopes: ["read", "secrets"],
  }),
  deploy(`POST ${STACK}/state/rekey`, (stack) => [`POST ${stack.path}/state/rekey`, {}]),
  deploy(`POST ${STACK}/state/move`, (stack) => [`POST ${stack.path}/state/move`, { to: "stackyard" }]),
  deploy("POST /v1/state/move", (stack) => ["POST /v1/state/move", { stacks: [stack.id], to: "s3://elsewhere" }]),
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
  ...["", "/outputs", "/orphans", "/resources", "/history", "/graph", "/measurements", "/destroy-plan"].map((part) =>
    read(`GET ${STACK}${part}`, (stack) => [`GET ${stack.path}${part}`]),
  ),
  ...["", "/outputs"].map((part) =>
    read(`GET ${STACK}${part}, with secrets`, (stack) => [`GET ${stack.path}${part}?showSecrets=true`], {
      scopes: ["read", "secrets"],
    }),
  ),
  ...["", "/events", "/logs", "/log-lines", "/measurements"].map((part) =>
    read(`GET /v1/deployments/{id}${part}`, (stack) => [`GET /v1/deployments/${stack.first}${part}`]),
  ),
  ...["", "/stacks", "/map", "/changes", "/violations", "/checks", "/measurements"].map((part) =>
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
  read(`GET ${STACK}/rollback-plan`, (stack) => [`GET ${stack.path}/rollback-plan?to=${stack.first}`]),
  deploy(`POST ${STACK}/rollback`, (stack) => [`POST ${stack.path}/rollback`, { to: stack.first }]),
  { ...manage("POST /v1/sources/{name}/sync", () => ["POST /v1/sources/programs/sync"]), otherProject: "allowed" },
  ...Object.entries({ promote: undefined, block: { reason: "A test" }, unblock: undefined }).map(([action, body]) =>
    manage(`POST /v1/programs/{name}/versions/{id}/${action}`, () => [
      `POST /v1/programs/site/versions/current/${action}`,
      body,
    ]),
  ),
  deploy(`POST ${STACK}/check`, (stack) => [`POST ${stack.path}/check`]),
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
  deploy(`PATCH ${STACK}, readers`, patch({ readableBy: { projects: ["other"] } })),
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
  ...["up", "destroy"].map((operation) =>
    deploy(`POST /v1/rollouts, retrying a failed ${operation}`, async (stack) => {
      await desk.carryOut(await submit(stack, { operation }), broke);
      return ["POST /v1/rollouts", { failed: true, operation, project: "shop", selector: stack.selector }];
    }),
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
  {
    ...deploy("POST /v1/rollouts/proposal", (stack) => [
      "POST /v1/rollouts/proposal",
      { project: "shop", selector: stack.selector },
    ]),
    onlyReads: true,
  },
  {
    ...deploy("GET /v1/rollouts/{id}/rollback", async (stack) => [
      `GET /v1/rollouts/${await rolledOut(stack, { set: { a: 1 } })}/rollback`,
    ]),
    scopes: ["read", "deploy"],
  },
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
