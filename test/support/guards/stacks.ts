// A service with a token for each missing right, and stacks in the states that the tables of guards need.
import { randomUUID } from "node:crypto";
import { afterAll, afterEach, beforeAll } from "vitest";
import { failure } from "../../../model/deployments/status.js";
import type { Scope } from "../../../model/identity/grants.js";
import { adminScopes as scopes } from "../../../model/identity/settings.js";
import { reviewDeployment } from "../../../service/deployments/approvals.js";
import { beginDeployment } from "../../../service/deployments/begin.js";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { upsertOrphan } from "../../../store/orphans.js";
import { upsertPerson } from "../../../store/people.js";
import { replaceResources } from "../../../store/resources.js";
import { getStack } from "../../../store/stacks.js";
import { openDesk, type Desk } from "../desk.js";
import { storeState } from "../state-rig.js";

export const without = (scope: Scope) => ({ scopes: scopes.filter((other) => other !== scope) });
export const tokens = {
  // Every stack here is in the project `shop`, and has the profile `prod`.
  user: { scopes, projects: ["shop"], profiles: ["prod"] },
  other_project: { scopes, projects: ["elsewhere"] },
  other_label: { scopes, selector: "team=other" },
  other_profile: { scopes, profiles: ["tenants"] },
  ...Object.fromEntries(scopes.map((scope) => [`no_${scope}`, without(scope)])),
};

export let desk: Desk;

/** Each test leaves its stacks behind, and some read them all. Past this number, a new desk costs less. */
const MOST_STACKS = 100;

/** Opens `desk` for the tests of a file. */
export function useGuardedDesk() {
  async function open() {
    const policy = { name: "no-deletes", selector: "policy=strict", level: "deny", when: 'change.op == "delete"' };
    desk = await openDesk(tokens, { policies: [policy], rateLimits: { failuresPerMinute: 10_000 } });
  }
  beforeAll(open);
  afterEach(async () => {
    const stacks = await desk.db.selectFrom("stacks").select("id").execute();
    if (stacks.length <= MOST_STACKS) return lowerGuards();
    await desk.close();
    await open();
  });
  afterAll(() => desk.close());
}

export async function lowerGuards() {
  await desk.db.deleteFrom("freezes").execute();
  await desk.changeTokens();
  await desk.ask("admin", "POST /v1/programs/site/versions/current/unblock");
}

export type Stack = Awaited<ReturnType<Desk["deployedStack"]>>;
export type Request = [route: string, body?: object];

export const URN = "urn:pulumi:s::shop::ledger:index:Thing::a";
export const broke = failure("resource_failed", "planned");
export const newStack = () => desk.deployedStack({ profiles: ["prod"] });
export const configure = (stack: Stack, patch: object, token = "admin") =>
  desk.ask(token, `PATCH ${stack.path}`, patch);
export const submit = async (stack: Stack, request: object, token = "admin"): Promise<string> =>
  (await desk.ask(token, `POST ${stack.path}/deployments`, request)).id;
export const latest = async (stack: Stack): Promise<string> =>
  (await desk.ask("admin", `GET ${stack.path}`)).lastDeployment.id;

export async function withOrphan(stack: Stack) {
  await upsertOrphan(desk.db, {
    stack_id: stack.id,
    project: "shop",
    urn: URN,
    deployment_id: stack.first,
    found_at: 0,
  });
  return stack.path;
}

export async function withResource(stack: Stack) {
  const entry = { urn: URN, id: "1", parent: null, protect: false, external: false };
  await replaceResources(desk.db, await getStack(desk.db, stack.id), [entry]);
}

export async function withStoredState(stack: Stack) {
  await storeState(desk.service.store, stack.id);
  return stack.path;
}

export async function sharedSet(selector = "nobody") {
  await desk.ask("admin", "PATCH /v1/shared-values/common", { selector, secrets: { key: "test-value" } });
  return "/v1/shared-values/common";
}

export const editOf = ({ id }: Stack, dryRun = false) => ({
  edits: [{ action: "protect", urn: URN.replace(":s:", `:${id.slice(5)}:`) }],
  dryRun,
});
export const laterFreeze = { reason: "A test", from: "2999-01-01T00:00:00Z", until: "2999-01-02T00:00:00Z" };
export const closedWindow = { cron: "0 0 29 2 *", minutes: 1 };

export async function awaitingApproval(stack: Stack) {
  const id = await submit(stack, { operation: "up", requireApproval: true });
  await beginDeployment(desk.service, id, false);
  await reviewDeployment(desk.service, id, false);
  return id;
}

export async function rollout(stack: Stack, plan: object = {}, token = "admin"): Promise<string> {
  return (await desk.ask(token, "POST /v1/rollouts", { selector: stack.selector, ...plan })).id;
}

/** A rollout whose first member has ended. */
export async function rolledOut(stack: Stack, plan: object, error = null) {
  const id = await rollout(stack, plan);
  await advanceRollout(desk.service, id);
  await desk.carryOut(await latest(stack), error);
  await advanceRollout(desk.service, id);
  return id;
}

export async function pausedRollout(stack: Stack, plan: object = {}) {
  const id = await rollout(stack, plan);
  await desk.ask("admin", `POST /v1/rollouts/${id}/pause`);
  return id;
}

export async function rolloutAwaitingApproval(stack: Stack) {
  const second = await newStack();
  await configure(second, { labels: { id: stack.id }, dependsOn: [stack.id] });
  return rolledOut(stack, { waves: [1], approveWaves: true });
}

export async function person() {
  const id = `per_${randomUUID()}`;
  await upsertPerson(desk.db, { id, issuer: "test", subject: id, name: "test", group_names: "[]", signed_in_at: 0 });
  return id;
}
