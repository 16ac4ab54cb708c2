// The store is the record and signals are hints. The sweep repeats any hint that may have been lost.
import type { Services } from "../client/services.js";
import type { Approval } from "../model/deployment.js";
import { deploymentWorkflowId, rolloutWorkflowId, stackWorkflowId } from "../model/names.js";
import { headOf, takeUnswept } from "../store/queue.js";
import { activeRollouts } from "../store/rollouts.js";
import { getDeployment } from "../store/rows.js";
import { fromJson } from "../store/tables.js";

export async function sweep(services: Services): Promise<void> {
  const { store, temporal, settings } = services;
  const periodMs = settings.sweepSeconds * 1000;
  await temporal.ping();
  for (const stackId of await takeUnswept(store.db, Date.now() - periodMs)) await sweepStack(services, stackId);
  for (const id of await activeRollouts(store.db)) {
    if (!(await temporal.isRunning(rolloutWorkflowId(id)))) await temporal.wakeRollout(id);
  }
}

async function sweepStack({ store, temporal }: Services, stackId: string): Promise<void> {
  const head = await headOf(store.db, stackId);
  if (!head) return;
  const { id, status, stop, approval, steps } = await getDeployment(store.db, head.id);
  if (!(await temporal.isRunning(deploymentWorkflowId(id)))) {
    return temporal.wakeStack(stackId, status === "queued" ? null : id);
  }
  if (!(await temporal.isRunning(stackWorkflowId(stackId)))) await temporal.wakeStack(stackId);
  // A workflow that runs a step learns of both from that step.
  if (steps.includes('"running"')) return;
  if (stop) await temporal.signalDeployment(id, "cancel");
  else if (fromJson<Approval>(approval)?.decision) await temporal.signalDeployment(id, "wake");
}
