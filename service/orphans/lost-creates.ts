// A checkpoint that is restored from a backup lacks the resources that were created since. This finds them in the
// deployments' events.
import { parseUrn } from "../../model/names.js";
import type { PendingResource } from "../../model/runs/run.js";
import { PROVIDER_PREFIX } from "../../state/snapshot.js";
import { listDeploymentsSince, withDeployment } from "../../store/deployments.js";
import { readStepsAndResources } from "../../store/events.js";
import { readLastReports } from "../../store/orphans.js";
import { listEndedRuns } from "../../store/runs.js";
import type { Db } from "../../store/tables.js";
import type { Service } from "../service.js";
import { recordOrphans } from "./record.js";

/** The backup's time is on the file server's clock, and a deployment's on a worker's. */
const CLOCK_SKEW_MS = 60_000;

interface Backup {
  writtenAt: number;
  urns: Set<string>;
  /** Pulumi wrote it at the end of an update, so it holds all that this update did. */
  endsUpdate: boolean;
}

const NO_BACKUP: Backup = { writtenAt: 0, urns: new Set(), endsUpdate: false };

/**
 * Reports each create that the backup lacks as a possible orphan of this deployment, unless it has been reported before.
 * Without a backup, that is each create on record.
 */
export async function reportCreatesSince(
  { store }: Service,
  deploymentId: string,
  backup: Backup | undefined,
): Promise<void> {
  await withDeployment(store.db, deploymentId, async (trx, row) => {
    const creates = await findCreatesSince(trx, row.stack_id, backup ?? NO_BACKUP);
    const reportedAt = await readLastReports(trx, row.stack_id);
    const outlines = await readOutlines(trx, row.stack_id);
    for (const [urn, createdAt] of creates) {
      if ((reportedAt.get(urn) ?? 0) >= createdAt) continue;
      const outline = outlines.get(urn) ?? { urn, type: parseUrn(urn).type, custom: true };
      await recordOrphans(trx, row, [{ resource: outline, outline }]);
    }
  });
}

/**
 * When each such create started, by its URN. A failed create counts too, since the failure may have been in writing the
 * checkpoint.
 */
async function findCreatesSince(db: Db, stackId: string, backup: Backup): Promise<Map<string, number>> {
  const creates = new Map<string, number>();
  for (const id of await listDeploymentsSince(db, stackId, backup.writtenAt - CLOCK_SKEW_MS)) {
    let step = "";
    let stepStartedAt = 0;
    for (const event of await readStepsAndResources(db, id)) {
      const time = Date.parse(event.time);
      if (event.type === "step") step = event.data.name;
      if (event.type === "step" && event.data.status === "running") stepStartedAt = time;
      // A preview's events report creates too, but it makes none.
      if (event.type !== "resource" || step === "preview") continue;
      const { urn, type, op, status, component } = event.data;
      // Components and providers exist only in the state.
      if (component || type.startsWith(PROVIDER_PREFIX)) continue;
      if (op === "delete" && status === "succeeded") creates.delete(urn);
      const isCreate = (op === "create" || op === "create-replacement") && status === "started";
      // An event's time is when it was stored, which on a busy machine can be after the update ended. So the step's
      // start is used.
      const isLater = (backup.endsUpdate ? stepStartedAt : time) > backup.writtenAt;
      if (isCreate && (isLater || !backup.urns.has(urn))) creates.set(urn, time);
    }
  }
  return creates;
}

/** What `adopt` needs of each create, as far as the runs that ended badly have kept it. */
async function readOutlines(db: Db, stackId: string): Promise<Map<string, PendingResource>> {
  const oldestFirst = (await listEndedRuns(db, stackId)).reverse();
  const creates = oldestFirst.flatMap((run) => run.result?.creates ?? []);
  return new Map(creates.map((resource) => [resource.urn, resource]));
}
