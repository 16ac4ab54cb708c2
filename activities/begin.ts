import { hostname } from "node:os";
import { requireProfiles } from "../model/access.js";
import { StackyardError } from "../model/errors.js";
import type { Plan } from "../model/plan.js";
import { applyIntent, emptySpec, type Intent, type Options, type Spec } from "../model/spec.js";
import { isFinal } from "../model/status.js";
import { appendEvents } from "../store/events.js";
import { failure, finalize, requestStop } from "../store/finish.js";
import { notifyOf } from "../store/outbox.js";
import { headOf } from "../store/queue.js";
import { findStack, getDeployment, stackNotFound, updateDeployment, withDeployment } from "../store/rows.js";
import { requireDestroyable } from "../store/stack-settings.js";
import { fromJson, type DeploymentRow, type StackRow } from "../store/tables.js";
import { observe } from "../store/tallies.js";
import type { Context } from "./context.js";

/**
 * Starts a deployment: resolves what its request left out, and fixes its plan. Null when it is over, or when it is not
 * its turn. Called again, it returns the same plan.
 */
export async function begin(context: Context, id: string, afterTermination: boolean): Promise<Plan | null> {
  const { store } = context;
  const queued = await getDeployment(store.db, id);
  if (isFinal(queued.status)) return null;
  if (queued.plan !== null) {
    if (afterTermination) await requestStop(store, id, "terminated");
    return fromJson<Plan>(queued.plan);
  }
  const resolved = await resolve(context, queued).catch((error: unknown) => {
    if (error instanceof StackyardError) return error;
    throw error;
  });
  return withDeployment(store.db, id, async (trx, row, stack) => {
    if (row.status !== "queued") return isFinal(row.status) ? null : fromJson<Plan>(row.plan);
    if ((await headOf(trx, stack.id))?.id !== id) return null;
    if (resolved instanceof StackyardError) {
      const where = resolved.code === "unknown_program" ? `On the worker at ${hostname()}: ` : "";
      await finalize({ ...store, db: trx }, row, stack, failure(resolved.code, where + resolved.message));
      return null;
    }
    const plan = planOf(context, row, stack);
    await updateDeployment(trx, row, {
      ...{ status: "running", started_at: Date.now(), plan: JSON.stringify(plan) },
      ...{
        spec: store.keys.seal(resolved.spec, stack.id),
        program: resolved.spec.program,
        program_digest: resolved.digest,
      },
    });
    await appendEvents(trx, row, [{ type: "status", data: { status: "running" } }]);
    await notifyOf(trx, "deployment.started", row);
    await observe(trx, "stackyard_queue_wait_seconds", `source="${row.source}"`, Date.now() - row.created_at);
    return plan;
  });
}

/** The guard rails are checked again here, since the stack may have changed while the request waited. */
async function resolve(
  { store, registry }: Context,
  row: DeploymentRow,
): Promise<{ spec: Spec; digest: string | null }> {
  const stack = await findStack(store.db, row.stack_id);
  if (!stack) throw stackNotFound(row.stack_id);
  if (row.source === "expiry" && (stack.expires_at ?? Infinity) > Date.now()) {
    throw new StackyardError("not_needed", "The stack's time to live was extended or removed.");
  }
  if (["rollout", "drift", "rollback"].includes(row.source) && stack.program === null) {
    throw new StackyardError("not_needed", "The stack is gone, and automatic work never creates one.");
  }
  const runsProgram = row.operation === "up" || row.operation === "preview";
  if (!runsProgram && !stack.listed) throw stackNotFound(stack.id);
  if (row.operation === "destroy") await requireDestroyable(store.db, stack);

  const options = fromJson<Options>(row.options);
  const intent = store.keys.open<Intent>(row.intent, stack.id) ?? { changes: [] };
  const spec = applyIntent(store.keys.open<Spec>(stack.spec, stack.id) ?? emptySpec, intent, stack.project);
  requireProfiles(options.allowedProfiles, spec.profiles);
  if (!runsProgram) return { spec, digest: stack.program_digest };
  const checked = await registry.check(spec, stack);
  const digest = await registry.digest(checked, stack);
  requireSameProgram(options, stack, digest);
  return { spec: { ...spec, secretInputs: checked.secretInputs }, digest };
}

export function requireSameProgram(options: Options, stack: StackRow, digest: string | undefined): void {
  if (!options.sameProgram || digest === stack.program_digest) return;
  const change = `The program has changed since the stack's last up (digest ${stack.program_digest}, now ${digest})`;
  throw new StackyardError("program_changed", `${change}, so a repair would ship new code. Run an up or a rollout.`);
}

function planOf({ settings }: Context, row: DeploymentRow, stack: StackRow): Plan {
  const { refresh = true, requireApproval, health } = fromJson<Options>(row.options);
  const { id, operation } = row;
  return {
    ...{ id, operation, project: stack.project, stack: stack.stack },
    refresh: refresh === true,
    approval:
      (operation === "up" || operation === "destroy") && (requireApproval === true || stack.require_approval !== null),
    verifyHealth: health !== false,
    heartbeatTimeoutMs: Math.round(settings.temporal.heartbeatTimeoutSeconds * 1000),
    lockWaitMs: Math.round(settings.engine.lockWaitSeconds * 1000),
    retryMs: Math.ceil(settings.engine.retrySeconds * 1000),
  };
}
