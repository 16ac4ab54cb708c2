// Every way in which work gets into a queue.
import type { Operation } from "../../../model/deployments/operations.js";
import type { Origin } from "../../../model/deployments/origins.js";
import { submitFromWorkflow } from "../../../service/deployments/from-temporal.js";
import { advanceRollout } from "../../../service/rollouts/advance.js";
import { submitDriftCheck } from "../../../service/stacks/drift.js";
import { submitIfExpired } from "../../../service/stacks/expiry.js";
import { queueStaleUps } from "../../../service/stacks/on-stale.js";
import { changeOf } from "../changes.js";
import { until } from "../until.js";
import {
  broke,
  configure,
  desk,
  editOf,
  latest,
  pausedRollout,
  rolledOut,
  rollout,
  submit,
  URN,
  withOrphan,
  type Stack,
} from "./stacks.js";

export interface WayIn {
  source: Origin;
  operation: Operation;
  /** Has the token `user` set the work up, and gives the deployment once it is queued. */
  queue(stack: Stack): Promise<string>;
  note?: string;
}

const requested = ["up", "preview", "refresh", "destroy", "detect-drift", "preview-destroy"] as const;

export async function member(stack: Stack, rolloutId: string) {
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
    await submitIfExpired(desk.service, stack.id);
    const id = await latest(stack);
    return id !== stack.first && id;
  });
}

async function upWhenStale(stack: Stack) {
  const upstream = await desk.deployedStack();
  await desk.carryOut(await submit(stack, { operation: "up" }, "admin"), null, { reads: [upstream.id] });
  await configure(stack, { onStale: "up" }, "user");
  await desk.carryOut(await submit(upstream, { operation: "up" }, "admin"), null, { outputs: { value: "new" } });
  await queueStaleUps(desk.service);
  return latest(stack);
}

export async function driftRepair(stack: Stack) {
  const check = await desk.carryOut(await driftCheck(stack), null, { planned: [changeOf("update", "a")] });
  return check.repair_id!;
}

const steeredBy = (action: string, prepare: (stack: Stack) => Promise<string>) => async (stack: Stack) =>
  member(stack, (await desk.ask("user", `POST /v1/rollouts/${await prepare(stack)}/${action}`)).id);

export const waysIn: WayIn[] = [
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
    operation: "move-state",
    queue: async (stack) => (await desk.ask("user", `POST ${stack.path}/state/move`, { to: "stackyard" })).id,
  },
  {
    source: "api",
    operation: "rekey",
    queue: async (stack) => (await desk.ask("user", `POST ${stack.path}/state/rekey`, {})).id,
  },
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
  ...(["up", "destroy"] as const).map((operation): WayIn => ({
    source: "rollout",
    operation,
    note: "after a failure",
    queue: async (stack) => {
      await desk.carryOut(await submit(stack, { operation }), broke);
      return member(stack, await rollout(stack, { failed: true, operation }, "user"));
    },
  })),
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
  { source: "stale", operation: "up", queue: upWhenStale },
  { source: "expiry", operation: "destroy", queue: expiry },
];
