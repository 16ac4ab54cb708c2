import { uniq } from "es-toolkit";
import { hostname } from "node:os";
import { changedPaths, type Path } from "../../model/deployments/basis.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { originTraitsOf } from "../../model/deployments/origins.js";
import type { Plan } from "../../model/deployments/plan.js";
import { failure, isFinal } from "../../model/deployments/status.js";
import { mustExistError, orRefusal, stackNotFound, StackyardError } from "../../model/errors.js";
import { lockWaitSecondsOf, type Settings } from "../../model/settings.js";
import { applyIntent, withoutFollowing, type Intent, type Spec } from "../../model/stacks/spec.js";
import { isChecked } from "../../programs/check.js";
import { getDeployment, updateDeployment } from "../../store/deployments.js";
import { observeDuration } from "../../store/metrics.js";
import { findStack } from "../../store/stacks.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { requireStale } from "../graph/references.js";
import { planHooks } from "../hooks/plan.js";
import { runsDeclaredChecks } from "../checks/subject.js";
import { isServed } from "../monitoring/workers.js";
import { covering, policyScopesOf } from "../policies/scopes.js";
import { keepWayBack } from "../rollbacks/records.js";
import type { Service } from "../service.js";
import { takesSharedValues, withSharedFor } from "../shared-values/layer.js";
import { transactOnDeployment, type Transaction } from "../transaction.js";
import { checkProgram, versionIdOf } from "../versions/open.js";
import { notifyOfDeployment } from "../webhooks/notifications.js";
import { checkBasis } from "./basis.js";
import { requestStop } from "./cancel.js";
import { finalize } from "./finish.js";
import { approvalDemandOf, checkDeployment } from "./guards.js";
import { headOf, rememberedSpec } from "./queue.js";
import { earlierRequestNotices } from "./request.js";
import { changeStatus } from "./status.js";

/** What a deployment actually runs with. It is known only once everything ahead of it has ended. */
interface Resolved {
  spec: Spec;
  /** Where that differs from what the stack remembers. */
  changes: Path[];
  /** The profiles that the stack has, and those that the deployment gives it. */
  profiles: string[];
}

/**
 * Starts a deployment, and returns its plan. Called again, it returns the same plan. It returns null when the
 * deployment is over, is refused now, is not next in its queue, or has no worker in its pool.
 */
export async function beginDeployment(service: Service, id: string, afterTermination: boolean): Promise<Plan | null> {
  const queued = await getDeployment(service.store.db, id);
  if (isFinal(queued.status)) return null;
  if (queued.plan !== null) {
    if (afterTermination) {
      await transactOnDeployment(service, id, (tx, row, stack) => requestStop(tx, row, stack, "terminated"));
    }
    return queued.plan;
  }

  const resolved = await orRefusal(resolve(service, queued));
  return transactOnDeployment(service, id, async (tx, row, stack) => {
    if (isFinal(row.status)) return null;
    if (row.status !== "queued") return row.plan;
    const head = await headOf(tx.db, stack.id);
    if (head?.id !== id || !(await isServed(tx.db, service.settings, stack.pool))) return null;

    if (resolved instanceof StackyardError) return refuse(tx, row, stack, resolved);
    const asItStarts = { ...row, program: resolved.spec.program, version: resolved.spec.version ?? null };
    const refusal = await orRefusal(checkDeployment(tx.db, asItStarts, stack, resolved.profiles));
    if (refusal) return refuse(tx, row, stack, refusal);
    const hooks = await orRefusal(planHooks(tx, asItStarts, stack));
    if (hooks instanceof StackyardError) return refuse(tx, row, stack, hooks);
    const policies = await covering(tx.db, row, policyScopesOf(service.settings, row.operation));
    const plan: Plan = { ...planOf(service.settings, row, stack, policies.length > 0), hooks: hooks?.plan };
    if (hooks) await updateDeployment(tx.db, row, { hooks: hooks.listed });
    if (await runsDeclaredChecks(tx.db, asItStarts)) plan.checks = true;
    await start(tx, row, stack, resolved, plan);
    return plan;
  });
}

/** This may ask the program, so it comes before the transaction. */
async function resolve(service: Service, row: DeploymentRow): Promise<Resolved> {
  const { store, codeCache } = service;
  const stack = await findStack(store.db, row.stack_id);
  if (!stack) throw stackNotFound(row.stack_id);
  const work = { basis: row.basis, operation: row.operation, rolloutId: row.rollout_id };
  await checkBasis(store, work, stack);
  const { mayCreate, mustExist, labels } = row.options;

  if (stack.program === null && mustExist) throw mustExistError(stack.id);
  if (stack.program === null && originTraitsOf(row.source).needsDeployedStack && !mayCreate) {
    throw new StackyardError("not_needed", "The stack is gone, and automatic work never creates one.");
  }
  if (row.source === "stale") await requireStale(store.db, stack.id);
  const { runsProgram, previewOf, movesState } = traitsOf(row.operation);
  if (!stack.listed && !runsProgram && !movesState && row.source !== "expiry") throw stackNotFound(stack.id);

  const remembered = rememberedSpec(store, stack);
  const intent = store.keys.open<Intent>(row.intent, stack.id) ?? { changes: [] };
  const keepsVersion = Boolean(stack.pinned) && stack.version !== null;
  let spec = applyIntent(remembered, keepsVersion ? withoutFollowing(intent) : intent, stack.project);
  if (takesSharedValues(row.operation, row.source, intent))
    spec = await withSharedFor(store, row.rollout_id, stack.id, spec, previewOf ? labels : {});
  const changes = changedPaths(remembered, spec);
  await checkBasis(store, work, stack, changes);
  const profiles = uniq([...remembered.profiles, ...spec.profiles]);
  if (!runsProgram) return { spec, profiles, changes };

  // The check made at submission is reused, unless the inputs or the code have turned out differently.
  const expected = store.keys.open<Spec>(row.spec, stack.id);
  const version = await versionIdOf(service, spec);
  const toCheck = { ...spec, version, check: expected?.check, secretInputs: expected?.secretInputs ?? [] };

  // An install can take minutes. It is left to installPlugins, which sends heartbeats and can be cancelled.
  if (isChecked(toCheck) && (await codeCache.needsInstall(version))) return { spec: toCheck, profiles, changes };
  return { spec: (await checkProgram(service, toCheck, stack)).spec, profiles, changes };
}

async function refuse(tx: Transaction, row: DeploymentRow, stack: StackRow, error: StackyardError): Promise<null> {
  // The API knew the program when it accepted the request, so it is this worker that lacks it.
  const where = error.code === "unknown_program" ? `On the worker at ${hostname()}: ` : "";
  await finalize(tx, row, stack, failure(error.code, where + error.message));
  return null;
}

async function start(
  tx: Transaction,
  row: DeploymentRow,
  stack: StackRow,
  resolved: Resolved,
  plan: Plan,
): Promise<void> {
  const { db, keys } = tx;
  const changes = {
    started_at: Date.now(),
    plan,
    spec: keys.seal(resolved.spec, row.stack_id),
    program: resolved.spec.program,
    version: resolved.spec.version ?? null,
    profiles: resolved.profiles,
    stack_identity: stack.identity,
    changed: traitsOf(row.operation).remembersRequest ? keys.seal(resolved.changes, row.stack_id) : null,
  };
  await changeStatus(db, row, "running", { changes, events: await earlierRequestNotices(tx, row, stack) });
  await keepWayBack(tx, row, rememberedSpec(tx, stack), resolved.spec);
  await notifyOfDeployment(db, "deployment.started", row);
  await observeDuration(db, "stackyard_queue_wait_seconds", { source: row.source }, Date.now() - row.created_at);
}

function planOf(settings: Settings, row: DeploymentRow, stack: StackRow, hasPolicies: boolean): Plan {
  const { refresh = true, health } = row.options;
  return {
    id: row.id,
    project: stack.project,
    stack: stack.stack,
    operation: row.operation,
    pool: stack.pool,
    refresh: refresh === true,
    approval: traitsOf(row.operation).changesResources && (hasPolicies || approvalDemandOf(row, stack) !== false),
    verifyHealth: health !== false,
    heartbeatTimeoutMs: Math.round(settings.temporal.heartbeatTimeoutSeconds * 1000),
    lockWaitMs: Math.round(lockWaitSecondsOf(settings) * 1000),
    retryMs: Math.ceil(settings.engine.retrySeconds * 1000),
  };
}
