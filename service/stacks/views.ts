// A stack's row in the forms that users get.
import { compact, groupBy, mapValues, pick } from "es-toolkit";
import { revisionOf } from "../../model/deployments/basis.js";
import { titleOf } from "../../model/deployments/titles.js";
import { reachOf } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Reach } from "../../model/identity/grants.js";
import type { JsonObject } from "../../model/json.js";
import { withoutShared } from "../../model/shared-values/layer.js";
import { mergeConfig } from "../../model/stacks/config.js";
import { maskSpec } from "../../model/stacks/masked-spec.js";
import type { Spec } from "../../model/stacks/spec.js";
import type { Stack, StackSummary } from "../../model/stacks/stack.js";
import { readDependencies } from "../../store/dependencies.js";
import { countQueued, readActive, readStatuses, type BriefRow } from "../../store/deployments.js";
import { readFailures } from "../../store/failures.js";
import { listDirectDependents } from "../../store/graph-pages.js";
import { readLabels } from "../../store/labels.js";
import { listPrograms } from "../../store/programs.js";
import { readConditions } from "../../store/stack-conditions.js";
import { settingsOf } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { toTime, type Db, type StackRow } from "../../store/tables.js";
import { holdOn, rememberedSpec } from "../deployments/queue.js";
import { toStackFailure } from "../failures/read.js";
import { readNodes } from "../graph/read.js";
import { pageOfOrphans } from "../orphans/requests.js";

const ORPHANS_SHOWN = 1000;
const DEPENDENTS_SHOWN = 100;

/** `reach` has the stacks that the caller may read, which are the only ones named as references. */
export async function toSummaries(db: Db, rows: StackRow[], reach: Reach): Promise<StackSummary[]> {
  const ids = rows.map((row) => row.id);
  const lastIds = compact(
    rows.flatMap((row) => [row.last_deployment, row.last_update, row.partial_update, row.last_drift_check]),
  );
  const labels = await readLabels(db, ids);
  const dependencies = groupBy(await readDependencies(db, ids), (dependency) => dependency.stack_id);
  const lastDeployments = new Map((await readStatuses(db, lastIds)).map((found) => [found.id, found]));
  const briefOf = (id: string | null): StackSummary["lastUpdate"] => toBrief(lastDeployments.get(id ?? ""));
  const conditions = await readConditions(db, ids);
  const active = await readActive(db, ids);
  const failedIds = lastIds.filter((id) => lastDeployments.get(id)?.status === "failed");
  const failures = await readFailures(db, failedIds);
  const programs = new Map((await listPrograms(db)).map((program) => [program.name, program]));
  const nodes = await readNodes(db, reach, ids);

  return rows.map((row, index) => {
    const ownDependencies = dependencies[row.id] ?? [];
    const current = programs.get(row.program ?? "")?.current ?? null;
    const failure = failures.get(row.last_update ?? "") ?? failures.get(row.last_drift_check ?? "");
    return {
      project: row.project,
      stack: row.stack,
      program: row.program,
      programDigest: row.program_digest ?? row.version,
      version: row.version,
      revision: revisionOf(row),
      behind: current !== null && current !== row.version,
      resources: row.resources,
      backend: row.backend,
      settings: settingsOf(row),
      labels: labels.get(row.id) ?? {},
      dependsOn: ownDependencies.map((dependency) => dependency.depends_on),
      references: nodes[index]?.references ?? [],
      stale: nodes[index]?.stale ?? [],
      paused: Boolean(row.paused),
      drifted: Boolean(row.drifted),
      expiresAt: toTime(row.expires_at),
      condition: conditions.get(row.id) ?? "not-deployed",
      partialUpdate: briefOf(row.partial_update),
      activeDeployment: toBrief(active.get(row.id)),
      lastDeployment: briefOf(row.last_deployment),
      lastDeploymentAt: toTime(lastDeployments.get(row.last_deployment ?? "")?.created_at ?? null),
      lastUpdate: briefOf(row.last_update),
      lastDriftCheck: briefOf(row.last_drift_check),
      failure: failure ? toStackFailure(failure) : null,
    };
  });
}

function toBrief(row: BriefRow | undefined): StackSummary["lastUpdate"] {
  return row ? { ...pick(row, ["id", "operation", "status"]), title: titleOf(row) } : null;
}

/**
 * Its outputs are masked either way, since the store never holds their secrets. `ownConfig` is that of a project's own
 * stack file.
 */
export async function toStack(
  store: Store,
  actor: Actor,
  row: StackRow,
  showSecrets: boolean = false,
  ownConfig: JsonObject = {},
): Promise<Stack> {
  const { db } = store;
  const reach = reachOf(actor, "read");
  const [summary] = (await toSummaries(db, [row], reach)) as [StackSummary];
  const dependents = await listDirectDependents(db, reach, row.id, DEPENDENTS_SHOWN);
  const spec = rememberedSpec(store, row);
  const show = (values: Spec): Spec => (showSecrets ? values : maskSpec(values));
  const shown = show(withoutShared(spec));
  const effective = show(spec);
  const { inputs, secrets, profiles } = shown;
  const orphans = await pageOfOrphans(db, { stackId: row.id }, { limit: ORPHANS_SHOWN });
  return {
    ...summary,
    organization: row.organization,
    inputs,
    secrets,
    config: shownConfig(ownConfig, shown),
    shared: Object.keys(spec.shared?.revisions ?? {}),
    effective: spec.shared
      ? { ...pick(effective, ["inputs", "secrets"]), config: shownConfig(ownConfig, effective) }
      : null,
    profiles,
    outputs: row.outputs ?? {},
    dependents: dependents.items,
    totalDependents: dependents.total,
    orphans: orphans.items,
    held: await holdOn(db, row),
    queued: await countQueued(db, row.id),
  };
}

/** The config of the stack's own file, overridden by what the stack remembers. */
function shownConfig(own: JsonObject, { config, configPatch = {} }: Spec): JsonObject {
  const patched = mapValues(configPatch, (patch, key) => mergeConfig(own[key], patch));
  return { ...own, ...patched, ...config };
}
