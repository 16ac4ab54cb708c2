// Which runs may read a stack's outputs through a stack reference. A runner uses this, so it needs no key.
import { onlyLooks } from "../../model/deployments/operations.js";
import { isAllowed, type Target } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Settings } from "../../model/settings.js";
import { isReader } from "../../model/stacks/references.js";
import { dependsOnOf } from "../../store/dependencies.js";
import { getDeployment } from "../../store/deployments.js";
import { labelsOf } from "../../store/labels.js";
import { findStack } from "../../store/stacks.js";
import type { Db, DeploymentRow } from "../../store/tables.js";
import { targetOf } from "../identity/access.js";
import { currentRightsOf } from "../identity/rights.js";

/** Why the deployment may not read the stack's outputs. Undefined if it may. */
export async function refusalOfReference(
  db: Db,
  deploymentId: string,
  stackId: string,
  rule: Settings["state"]["references"] | undefined,
): Promise<string | undefined> {
  const row = await getDeployment(db, deploymentId);
  if (rule === "dependencies" && !(await declaredUpstreamsOf(db, row)).includes(stackId)) {
    return `${row.stack_id} may reference only the stacks that it depends on in its settings, and ${stackId} is not among them.`;
  }

  const readers = (await findStack(db, stackId))?.readable_by;
  if (readers && isReader(readers, row.project, await labelsOf(db, row.stack_id))) return undefined;

  const actor = await currentRightsOf(db, row.actor);
  // A source runs the code of pull requests, which nobody has reviewed, so that code does not get the source's rights.
  const isPullRequest = onlyLooks(row.operation) || row.rollout_id === null;
  const speaksForCode = !(actor.kind === "system" && actor.name.startsWith("source ") && isPullRequest);
  if (speaksForCode && (await mayReadOutputs(db, actor, stackId))) return undefined;
  if (row.options.signup && (await isUpstreamOfSignup(db, actor, row.stack_id, stackId))) return undefined;
  const advice = `To allow it, make ${stackId} readable by the project ${row.project} in its settings.`;
  return `${row.stack_id} may not read the outputs of ${stackId}, and neither may ${actor.name}. ${advice}`;
}

/** A preview sets nothing, but runs as if the stack had the `dependsOn` of its request. */
async function declaredUpstreamsOf(db: Db, row: DeploymentRow): Promise<string[]> {
  const requested = onlyLooks(row.operation) ? row.options.dependsOn : undefined;
  return requested ?? dependsOnOf(db, row.stack_id);
}

/**
 * A tenant's stacks read each other, and the scope `signup` cannot set `readableBy`. So its run may read a stack that it
 * depends on, if the same actor may sign that one up too.
 */
async function isUpstreamOfSignup(db: Db, actor: Actor, readerId: string, stackId: string): Promise<boolean> {
  if (!(await dependsOnOf(db, readerId)).includes(stackId)) return false;
  const stack = await findStack(db, stackId);
  return isAllowed(actor, "signup", { ...(await targetWithProfilesOf(db, actor, stackId)), program: stack?.program });
}

/** Whoever may deploy to a stack can have its program print anything, so they count as able to read its secrets. */
export async function mayReadOutputs(db: Db, actor: Actor, stackId: string): Promise<boolean> {
  const target = await targetWithProfilesOf(db, actor, stackId);
  return isAllowed(actor, "readSecrets", target) || isAllowed(actor, "deploy", target);
}

async function targetWithProfilesOf(db: Db, actor: Actor, stackId: string): Promise<Target> {
  const lastUpdate = (await findStack(db, stackId))?.last_update;
  const profiles = lastUpdate ? (await getDeployment(db, lastUpdate)).profiles : null;
  return { ...(await targetOf(db, actor, stackId)), profiles: profiles ?? [] };
}
