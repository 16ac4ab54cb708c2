// The store is the record, and a signal can be lost. The sweep finds work that should be moving, and signals it again.
import { deploymentWorkflowId, rolloutWorkflowId, stackWorkflowId } from "../model/names.js";
import { isOver, movesByItself } from "../model/rollouts/rules.js";
import { getDeployment, hasUnfinished } from "../store/deployments.js";
import { findEndedMembers, hasMember } from "../store/members.js";
import { getRollout, listActiveRollouts } from "../store/rollouts.js";
import { listUnsweptStacks, updateStack } from "../store/stacks.js";
import type { RolloutRow } from "../store/tables.js";
import { nextDeployment } from "./deployments/queue.js";
import { whyRightsAreLost } from "./rollouts/status.js";
import type { Service } from "./service.js";
import { wakeExpired } from "./stacks/expiry.js";
import { transactOnStack } from "./transaction.js";

export async function sweep(service: Service): Promise<void> {
  const { store, workflows, settings } = service;
  await workflows.ping();
  for (const stackId of await listUnsweptStacks(store.db, Date.now() - settings.sweepSeconds * 1000)) {
    const hasWork = await markSwept(service, stackId);
    if (hasWork) await sweepStack(service, stackId);
  }
  await wakeExpired(service);
  for (const rollout of await listActiveRollouts(store.db)) {
    if (await needsWaking(service, rollout)) await workflows.wakeRollout(rollout.id);
  }
}

/** Returns whether the stack has unfinished work. If it has none, the sweep leaves it alone until it gets some. */
function markSwept(service: Service, stackId: string): Promise<boolean | undefined> {
  return transactOnStack(service, stackId, async ({ db }, stack) => {
    const hasWork = await hasUnfinished(db, stackId);
    await updateStack(db, stack, { swept_at: hasWork ? Date.now() : null });
    return hasWork;
  });
}

async function sweepStack(service: Service, stackId: string): Promise<void> {
  const { store, workflows } = service;
  const head = await nextDeployment(service, stackId);
  if (!head) return;
  const row = await getDeployment(store.db, head.id);
  const queue = await workflows.keepRunning(stackWorkflowId(stackId));
  const deployment = await workflows.keepRunning(deploymentWorkflowId(row.id));
  if (deployment === "absent") {
    if (queue !== "busy") await workflows.wakeStack(stackId, row.status === "queued" ? null : row.id);
    return;
  }
  if (queue === "absent") await workflows.wakeStack(stackId);
  if (deployment === "busy") return;

  // A running step reads the stop flag itself, and nothing is approved while one runs.
  if (row.steps.some((step) => step.status === "running")) return;
  if (row.stop) await workflows.signalDeployment(row.id, "cancel");
  else if (row.approval?.decision) await workflows.signalDeployment(row.id, "wake");
}

async function needsWaking({ store, workflows }: Service, rollout: RolloutRow): Promise<boolean> {
  const condition = await workflows.keepRunning(rolloutWorkflowId(rollout.id));
  if (condition !== "idle") return condition === "absent";
  const ended = await findEndedMembers(store.db, rollout.id);
  if (ended.length > 0) return true;
  const earlier = rollout.after_id === null ? undefined : await getRollout(store.db, rollout.after_id);
  const hasStopped = earlier && (isOver(earlier.status) || earlier.status === "halted");
  if (hasStopped && !(await hasMember(store.db, rollout.id, { status: "running" }))) return true;
  // Nothing signals a rollout when its token is removed.
  return movesByItself(rollout.status) && (await whyRightsAreLost(store.db, rollout)) !== undefined;
}
