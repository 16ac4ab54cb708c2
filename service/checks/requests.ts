// Runs a stack's checks now. They change nothing, so they are no deployment, and do not wait in the stack's queue.
import type { CheckRequest } from "../../model/checks/measurement.js";
import { orRefusal, StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { findLastAppliedUp, isBeingChanged } from "../../store/deployments.js";
import { listMeasurements } from "../../store/measurements.js";
import { getStack } from "../../store/stacks.js";
import type { StackRow } from "../../store/tables.js";
import { auditAlone } from "../audit/record.js";
import { authorizeStack, authorizeStacks } from "../identity/access.js";
import { currentRightsOf } from "../identity/rights.js";
import { isServed } from "../monitoring/workers.js";
import type { Service } from "../service.js";
import { checksOf } from "./subject.js";

/** A command gets the stack's profiles, and a failure can halt a rollout, so this takes the right to deploy. */
export async function requestChecks(service: Service, actor: Actor, stackId: string): Promise<CheckRequest> {
  const { store, settings, workflows } = service;
  await authorizeStack(store.db, actor, "deploy", stackId);
  await authorizeStacks(store, actor, "deploy", [stackId]);
  const stack = await getStack(store.db, stackId);
  const { deploymentId, checks } = await findChecks(service, stack);
  if (checks.length > 0 && !(await isServed(store.db, settings, stack.pool))) {
    throw new StackyardError("unavailable", `No worker of the pool "${stack.pool}" is running.`);
  }

  const { items } = await listMeasurements(store.db, { stack_id: stackId }, { limit: 1 });
  await auditAlone(service, actor, { action: "stack.check", stackId, details: { deployment: deploymentId } });
  if (checks.length > 0) await workflows.startChecks(deploymentId, stack.pool, "request");
  return { deploymentId, checks, after: items[0]?.n ?? 0 };
}

/** For a tick of a drift schedule. It is skipped if a request would be refused: the drift check reports lost rights. */
export async function startScheduledChecks(service: Service, stack: StackRow, scheduler: Actor): Promise<void> {
  const { store, workflows } = service;
  const start = async (): Promise<void> => {
    await authorizeStacks(store, await currentRightsOf(store.db, scheduler), "deploy", [stack.id]);
    const { deploymentId, checks } = await findChecks(service, stack);
    if (checks.length > 0) await workflows.startChecks(deploymentId, stack.pool, "schedule");
  };
  await orRefusal(start());
}

async function findChecks(service: Service, stack: StackRow): Promise<Omit<CheckRequest, "after">> {
  const { db } = service.store;
  const lastUp = stack.program === null ? undefined : await findLastAppliedUp(db, stack.id);
  if (!lastUp)
    throw new StackyardError("wrong_status", `${stack.id} has not been deployed, so there is nothing to check.`);
  if (await isBeingChanged(db, stack.id)) {
    throw new StackyardError("wrong_status", `${stack.id} is being changed. Check it when that has ended.`);
  }
  return { deploymentId: lastUp.id, checks: (await checksOf(service, lastUp)).map(({ name }) => name) };
}
