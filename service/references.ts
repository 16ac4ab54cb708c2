// Which runs may read a stack's outputs through a stack reference. A runner uses this, so it needs no key.
import { groupBy, uniq } from "es-toolkit";
import { isAllowed } from "../model/access.js";
import type { Actor } from "../model/actor.js";
import { onlyLooks } from "../model/operations.js";
import { isReader, referencedStack, type Readers } from "../model/references.js";
import type { Settings } from "../model/settings.js";
import { readDependencies } from "../store/dependencies.js";
import { getDeployment } from "../store/deployments.js";
import { labelsOf } from "../store/labels.js";
import { listReferences } from "../store/resources.js";
import { getServiceValue, takeServiceValue } from "../store/service-values.js";
import { findStack, settingsOf, updateStack } from "../store/stacks.js";
import { fromJson, type Db } from "../store/tables.js";
import { targetOf } from "./access.js";
import { actorOfDeployment } from "./actors.js";
import { currentRightsOf } from "./identity/rights.js";

const READERS_TO_FILL_IN = "readers to fill in";

/** Why the deployment may not read the stack's outputs. Undefined if it may. */
export async function refusalOfReference(
  db: Db,
  deploymentId: string,
  stackId: string,
  rule: Settings["state"]["references"] | undefined,
): Promise<string | undefined> {
  const row = await getDeployment(db, deploymentId);
  const declared = rule === "dependencies" ? await readDependencies(db, [row.stack_id]) : undefined;
  if (declared?.every(({ depends_on }) => depends_on !== stackId)) {
    return `${row.stack_id} may reference only the stacks in its dependsOn, and ${stackId} is not among them.`;
  }

  const stack = await findStack(db, stackId);
  const readers = stack && settingsOf(stack).readableBy;
  if (readers && isReader(readers, row.project, await labelsOf(db, row.stack_id))) return undefined;

  const actor = await currentRightsOf(db, actorOfDeployment(row));
  // A source previews pull requests and deploys their review stacks, and nobody has vouched for that code.
  const isPullRequest = onlyLooks(row.operation) || row.rollout_id === null;
  const speaksForCode = !(actor.kind === "system" && actor.name.startsWith("source ") && isPullRequest);
  if (speaksForCode && (await mayReadOutputs(db, actor, stackId))) return undefined;
  const advice = `\`stackyard configure ${stackId} --readable-by ${row.project}\` allows that.`;
  return `${row.stack_id} may not read the outputs of ${stackId}, and neither may ${actor.name}. ${advice}`;
}

/** Whoever may deploy to a stack can have its program print anything, so they count as able to read its secrets. */
export async function mayReadOutputs(db: Db, actor: Actor, stackId: string): Promise<boolean> {
  const lastUpdate = (await findStack(db, stackId))?.last_update;
  const profiles = lastUpdate ? fromJson<string[]>((await getDeployment(db, lastUpdate)).profiles) : null;
  const target = { ...(await targetOf(db, actor, stackId)), profiles: profiles ?? [] };
  return isAllowed(actor, "readSecrets", target) || isAllowed(actor, "deploy", target);
}

/** Once, after the upgrade to store format 7: each stack becomes readable by the projects that reference it. */
export async function fillInReaders(db: Db): Promise<void> {
  if (!(await getServiceValue(db, READERS_TO_FILL_IN))) return;
  await db.transaction().execute(async (trx) => {
    if (!(await takeServiceValue(trx, READERS_TO_FILL_IN))) return;
    const byTarget = groupBy(await listReferences(trx), ({ project, id }) => referencedStack(id, project));
    for (const [id, references] of Object.entries(byTarget)) {
      const stack = await findStack(trx, id);
      const readers: Readers = { projects: uniq(references.map(({ project }) => project)).sort() };
      if (stack) await updateStack(trx, stack, { readable_by: JSON.stringify(readers) });
    }
  });
}
