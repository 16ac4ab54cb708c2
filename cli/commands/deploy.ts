import { pick } from "es-toolkit/object/pick";
import type { Stackyard } from "../../client/sdk/client.js";
import type { Deployment } from "../../model/deployments/deployment.js";
import { onlyLooks } from "../../model/deployments/operations.js";
import type { DeploymentRequest } from "../../model/deployments/request.js";
import { parseStackId, stackIdOf } from "../../model/names.js";
import { confirm, confirmDestroy, confirmOnStack, confirmRollback } from "../confirm.js";
import { connect, findDeployment, isStackId } from "../connect.js";
import type { DeployFlags, RollbackFlags } from "../declare/deploy.js";
import { readChange, readLabelFlags } from "../request.js";
import { follow } from "../view/follow.js";

/** Asks for a deployment, follows it, and returns the exit code. */
export async function deploy(
  operation: DeploymentRequest["operation"],
  stack: string,
  flags: DeployFlags,
): Promise<number> {
  // Refuses a malformed ID before any file is read or any question is asked.
  parseStackId(stack);
  const client = connect(flags);
  const change = await readChange(client, stack, flags);
  const request: DeploymentRequest = {
    operation,
    ...change,
    ...pick(flags, ["message", "requireApproval", "allowDeletes", "rollbackOnFailure"]),
    ...pick(flags, ["replace", "dependsOn", "mustExist"]),
    skipHooks: flags.skipHook,
    targets: flags.target,
    labels: readLabelFlags(flags.label),
    timeoutSeconds: flags.timeout,
    refresh: refreshOf(flags),
    health: healthOf(flags),
    checks: flags.checks === false ? false : undefined,
  };
  if (operation === "destroy" && flags.target) {
    request.ifRevision = await confirmOnStack(client, stack, `Delete the targeted resources of ${stack}?`, flags);
  } else if (operation === "destroy") {
    Object.assign(request, await confirmDestroy(client, stack, flags));
  }
  const accepted = await client.deploy(stack, request, { idempotencyKey: flags.idempotencyKey });
  return follow(client, accepted, flags);
}

export async function retry(reference: string, flags: DeployFlags): Promise<number> {
  const client = connect(flags);
  const earlier = await findToRetry(client, reference);
  if (earlier.operation === "destroy") await confirm(`Try again to destroy ${stackIdOf(earlier)}?`, flags);
  return follow(client, await client.retry(earlier.id), flags);
}

/** Given a stack, this passes over previews and drift checks to find an up or a destroy that did not succeed. */
async function findToRetry(client: Stackyard, reference: string): Promise<Deployment> {
  const latest = await findDeployment(client, reference);
  if (!isStackId(reference) || !onlyLooks(latest.operation)) return latest;
  const updates: Deployment[] = [];
  for (const operation of ["up", "destroy"] as const) {
    updates.push(...(await client.deployments({ ...parseStackId(reference), operation, limit: 1 })).items);
  }
  const update = updates.toSorted((a, b) => a.sequence - b.sequence).at(-1);
  return update && update.status !== "succeeded" ? update : latest;
}

export async function rollback(stack: string, flags: RollbackFlags): Promise<number> {
  const client = connect(flags);
  const { to, message, allowDeletes, requireApproval, dryRun } = flags;
  const ifRevision = dryRun ? undefined : await confirmRollback(client, stack, flags);
  const request = { to, message, allowDeletes, requireApproval, dryRun, ifRevision, skipHooks: flags.skipHook };
  return follow(client, await client.rollback(stack, request), flags);
}

function refreshOf({ refresh }: DeployFlags): DeploymentRequest["refresh"] {
  if (refresh === "true") return true;
  if (refresh === "false") return false;
  return refresh;
}

function healthOf({ health, healthTimeout }: DeployFlags): DeploymentRequest["health"] {
  if (health === false) return false;
  return healthTimeout === undefined ? undefined : { timeoutSeconds: healthTimeout };
}
