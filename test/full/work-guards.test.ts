// Every way in, against every guard that can be raised after the work was accepted.
// test/full/guards.test.ts shows the same guards with Temporal and Pulumi.
import { describe, expect, test } from "vitest";
import { operations, type Operation } from "../../model/deployments/operations.js";
import { origins } from "../../model/deployments/origins.js";
import { beginDeployment } from "../../service/deployments/begin.js";
import { advanceRollout } from "../../service/rollouts/advance.js";
import { submitDriftCheck } from "../../service/stacks/drift.js";
import { submitIfExpired } from "../../service/stacks/expiry.js";
import { getDeployment } from "../../store/deployments.js";
import {
  broke,
  closedWindow,
  configure,
  desk,
  laterFreeze,
  latest,
  lowerGuards,
  newStack,
  rollout,
  submit,
  tokens,
  useGuardedDesk,
  without,
  type Stack,
} from "../support/guards/stacks.js";
import { member, waysIn, type WayIn } from "../support/guards/ways-in.js";

useGuardedDesk();

interface Guard {
  name: string;
  /** Brings the guard into force. */
  raise(stack: Stack): Promise<unknown>;
  /** It holds for every stack, so it is lowered again before the next is raised. */
  isGlobal?: boolean;
  /** What becomes of the work: "runs", or why it does not. */
  outcome(way: WayIn, moment: string): string;
}

const reviewed: Operation[] = ["up", "destroy", "edit-state", "release"];
const byToken = (way: WayIn) => (way.source === "workflow" ? "runs" : "forbidden");
const tokenGuard = (name: string, rights: object | null): Guard => ({
  name,
  raise: () => desk.changeTokens({ user: rights as never }),
  isGlobal: true,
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
    isGlobal: true,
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
    isGlobal: true,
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
    isGlobal: true,
    outcome: ({ source, operation, note }, moment) => {
      const isAutomatic = ["rollout", "drift", "stale", "expiry"].includes(source) && note !== "rolled back";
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
  return row.error?.code ?? row.status;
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
      if (guard.isGlobal) await lowerGuards();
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
    await submitIfExpired(desk.service, stack.id);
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

test("every operation and source has a row", () => {
  // Stackyard queues this one in its own name, so there is no actor whose rights could be taken away.
  const ways = [...waysIn, { operation: "settle", source: "recovery" }];
  expect(new Set(ways.map(({ operation }) => operation))).toEqual(new Set(operations));
  expect(new Set(ways.map(({ source }) => source))).toEqual(new Set(origins));
});
