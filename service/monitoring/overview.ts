import { sumBy } from "es-toolkit";
import type { Page } from "../../model/deployments/deployment.js";
import { authorize, mayUseProfile, stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Overview, ProfileInfo } from "../../model/monitoring/overview.js";
import { failedConditions } from "../../model/stacks/condition.js";
import { countDeployments } from "../../store/deployments.js";
import { countStacksByCondition } from "../../store/stack-conditions.js";
import { countStacks, type StackFilter } from "../../store/stack-lists.js";
import { countStacksByVersion } from "../../store/versions.js";
import { areAllPaused } from "../deployments/queue.js";
import type { Service } from "../service.js";

/** It counts only the stacks that the actor may see. */
export async function readOverview({ store: { db } }: Service, actor: Actor): Promise<Overview> {
  const { reach } = stackFilterFor(actor, "read");
  const count = (filter: StackFilter): Promise<number> => countStacks(db, { reach, ...filter });
  const paused = await areAllPaused(db);
  const spread = await countStacksByVersion(db, reach);
  const conditions = await countStacksByCondition(db, reach);
  return {
    stacks: {
      all: await count({}),
      failed: sumBy(failedConditions, (condition) => conditions[condition]),
      drifted: await count({ drifted: true }),
      held: await count(paused ? {} : { held: true }),
      behind: await count({ behind: true }),
      awaitingApproval: await count({ awaitingApproval: true }),
    },
    conditions,
    deployments: {
      queued: await countDeployments(db, reach, "queued"),
      running: await countDeployments(db, reach, "running"),
    },
    paused,
    versions: spread.map(({ current, ...row }) => ({ ...row, current: current !== null && current === row.version })),
  };
}

/** The profiles that the actor may use on at least one stack. */
export function findProfiles({ settings }: Service, actor: Actor): Page<ProfileInfo> {
  authorize(actor, "browse");
  const usable = Object.entries(settings.profiles).filter(([name]) => mayUseProfile(actor, name));
  return { items: usable.map(([name, { provider }]) => ({ name, provider })), next: null };
}
