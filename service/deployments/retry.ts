import { omit } from "es-toolkit";
import type { Deployment } from "../../model/deployments/deployment.js";
import { permissionToRun } from "../../model/deployments/guards.js";
import { onlyLooks, traitsOf } from "../../model/deployments/operations.js";
import { isFinal } from "../../model/deployments/status.js";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import { revertTo } from "../../model/rollbacks/go-back.js";
import type { Intent } from "../../model/stacks/spec.js";
import { getDeployment } from "../../store/deployments.js";
import type { Store } from "../../store/store.js";
import type { DeploymentRow } from "../../store/tables.js";
import { authorizeDeployment } from "../identity/access.js";
import type { Service } from "../service.js";
import type { Submission } from "./authorize.js";
import { basisOfRetry } from "./basis.js";
import { submitDeployment } from "./submit.js";

const internalOptions = [
  "ifRevision",
  "ifPlan",
  "settling",
  "sameProgram",
  "repairDrift",
  "adopt",
  "adoption",
  "mayCreate",
  "signup",
] as const;

/**
 * Queues the same request again, with the same version. It runs with the rights of whoever asks for the retry, and is
 * refused if the stack has had a later `up`.
 */
export async function retryDeployment(
  service: Service,
  actor: Actor,
  id: string,
  idempotencyKey?: string,
): Promise<Deployment> {
  const { store } = service;
  const row = await getDeployment(store.db, id);
  await authorizeDeployment(store.db, actor, permissionToRun(row.operation), row);
  return submitDeployment(service, actor, {
    ...requestOfRetry(store, row),
    stackId: row.stack_id,
    idempotencyKey,
    askedFor: ["retry", id],
    basis: basisOfRetry(row),
  });
}

/** What the deployment asked for, with the version that it got. */
export function requestOfRetry(
  { keys }: Store,
  row: DeploymentRow,
): Pick<Submission, "request" | "carried" | "undo" | "revert"> {
  const { id } = row;
  const refusal = (why: string): StackyardError =>
    new StackyardError("wrong_status", `${id} cannot be retried: ${why}.`);
  if (!isFinal(row.status)) throw refusal("it has not ended");
  if (!traitsOf(row.operation).requestable) throw refusal(`its operation, ${row.operation}, has to be requested again`);
  const intent = keys.open<Intent>(row.intent, row.stack_id);
  if (!intent) throw refusal("its request is no longer on record");

  const { undo, revert, followedVersion, fallbackVersion, ...change } = intent.changes.at(-1) ?? {};
  // An `up` has set `dependsOn` already, and setting it again could undo a later change.
  const dependsOn = onlyLooks(row.operation) ? row.options.dependsOn : undefined;
  const options = { ...omit(row.options, internalOptions), dependsOn };
  const code = row.version === null ? {} : { program: row.program ?? undefined, version: row.version };
  return {
    request: {
      ...options,
      ...change,
      ...code,
      operation: row.operation,
      message: row.message ?? `Retry of #${row.sequence}`,
    },
    carried: intent.changes.slice(0, -1),
    undo,
    revert: intent.restore ? revertTo(intent.restore) : revert,
  };
}
