// Requests that need more than `submit`: those of workflows and the clock, and those that act on accepted work.
import type { Caller } from "../model/access.js";
import { messageOf, StackyardError } from "../model/errors.js";
import { stackIdOf } from "../model/names.js";
import { deployArgumentSchema, parseWith } from "../model/request.js";
import { sensitiveValues } from "../model/spec.js";
import type { StackSettings } from "../model/stack.js";
import { unfinishedStatuses, type Operation } from "../model/status.js";
import { requestStop } from "../store/finish.js";
import { findStack } from "../store/rows.js";
import { fromJson, type DeploymentRow } from "../store/tables.js";
import type { Services } from "./services.js";
import { check, submit, type Submission } from "./submit.js";

const system = (name: string): Caller => ({ name, scopes: ["deploy"] });
const EXPIRY_RETRY_MS: number = 3_600_000;

export async function stopDeployment(
  { store, temporal }: Services,
  id: string,
  force: boolean,
): Promise<DeploymentRow> {
  const row = await requestStop(store, id, force ? "force" : "cancel");
  // The runner reads the flag itself. The signal is for a workflow that waits for something else.
  if (row.finished_at === null) void temporal.signalDeployment(id, force ? "forceCancel" : "cancel");
  return row;
}

export async function submitFromWorkflow(services: Services, argument: unknown, key: string): Promise<string> {
  const { project, stack, ...request } = parseWith(
    deployArgumentSchema,
    argument,
    "invalid_request",
    "The argument of deploy",
  );
  const submission: Submission = {
    stackId: stackIdOf({ project, stack }),
    request,
    caller: system("Temporal"),
    source: "workflow",
  };
  const given = JSON.stringify([request.inputs, request.set]);
  const { secretInputs } = (await check(services, submission)).spec;
  if (sensitiveValues(request).length > 0 || secretInputs.some((value) => given.includes(JSON.stringify(value)))) {
    const advice = "Send secrets through the API, and treat any that were given here as disclosed.";
    throw new StackyardError(
      "invalid_request",
      `deploy takes no secret values, since its argument is kept in Temporal's history. ${advice}`,
    );
  }
  return (await submit(services, { ...submission, idempotencyKey: `workflow ${key}` })).id;
}

async function hasUnfinished({ store }: Services, stackId: string, operation: Operation): Promise<boolean> {
  const query = store.db
    .selectFrom("deployments")
    .select("id")
    .where("stack_id", "=", stackId)
    .where("status", "in", unfinishedStatuses);
  const found = query.where((eb) =>
    eb.or([eb("operation", "=", operation), ...(operation === "detect-drift" ? [eb("source", "=", "drift")] : [])]),
  );
  return (await found.executeTakeFirst()) !== undefined;
}

/** Does nothing while an earlier check or its repair is unfinished, so that checks never pile up. */
export async function submitDriftCheck(services: Services, stackId: string): Promise<void> {
  if (await hasUnfinished(services, stackId, "detect-drift")) return;
  // Read after that, the sequence is the same for two calls that race, and the key then makes them one.
  const stack = await findStack(services.store.db, stackId);
  const drift = fromJson<StackSettings["drift"]>(stack?.drift ?? null);
  if (!stack?.program || !drift || (await hasUnfinished(services, stackId, "detect-drift"))) return;
  await submit(services, {
    ...{ stackId, request: { operation: "detect-drift" }, caller: system("drift schedule"), source: "drift" },
    idempotencyKey: `drift ${stack.next_sequence}`,
    internal: { repairDrift: drift.repair },
  });
}

/** Queues a destroy for each stack whose time is up. One that is refused or fails is tried again an hour later. */
export async function submitExpired(services: Services): Promise<void> {
  const [{ db }, now] = [services.store, Date.now()];
  const due = await db
    .selectFrom("stacks")
    .select(["id", "next_sequence"])
    .where("expires_at", "<=", now)
    .where((eb) =>
      eb.or([
        eb("expiry_queued", "is", null),
        eb("expiry_queued", "<", now - EXPIRY_RETRY_MS),
        eb("expiry_queued", "<", eb.ref("expires_at")),
      ]),
    )
    // A stack waits for those that depend on it, and goes as soon as they have.
    .where((eb) =>
      eb.not(eb.exists(eb.selectFrom("dependencies").select("stack_id").whereRef("depends_on", "=", "stacks.id"))),
    )
    .limit(100)
    .execute();
  for (const { id, next_sequence } of due) {
    try {
      const request = { operation: "destroy", message: "Its time to live has ended" } as const;
      const submission: Submission = {
        stackId: id,
        request,
        caller: system("expiry"),
        source: "expiry",
        idempotencyKey: `expiry ${next_sequence}`,
      };
      if (!(await hasUnfinished(services, id, "destroy"))) await submit(services, submission);
    } catch (error) {
      if (!(error instanceof StackyardError)) throw error;
      services.log.warn({ stack: id }, `The expired stack cannot be destroyed: ${messageOf(error)}`);
    }
    await db.updateTable("stacks").set({ expiry_queued: now }).where("id", "=", id).execute();
  }
}

/** Makes Temporal's schedules match the stacks' drift settings. */
export async function syncSchedules({ store: { db }, temporal }: Services, stackId?: string): Promise<void> {
  const unsynced = db.selectFrom("stacks").select(["id", "drift", "drift_unsynced"]).where("drift_unsynced", ">", 0);
  for (const { id, drift, drift_unsynced } of await (stackId ? unsynced.where("id", "=", stackId) : unsynced)
    .limit(100)
    .execute()) {
    await temporal.setDriftSchedule(id, fromJson<StackSettings["drift"]>(drift)?.cron ?? null);
    const stack = db.updateTable("stacks").where("id", "=", id);
    const { numUpdatedRows } = await stack
      .set({ drift_unsynced: 0 })
      .where("drift_unsynced", "=", drift_unsynced)
      .executeTakeFirst();
    // Someone else changed or synced it meanwhile, and this call may have overtaken theirs.
    if (numUpdatedRows === 0n) await stack.set((eb) => ({ drift_unsynced: eb("drift_unsynced", "+", 1) })).execute();
  }
}
