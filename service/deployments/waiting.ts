// Says why work waits. The reasons are worked out when they are read, since often no worker is there to record them.
import { isFinal } from "../../model/deployments/status.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Stack } from "../../model/stacks/stack.js";
import { describeWait } from "../../model/text/sentences.js";
import { findDeferredMembers, findWaitingDeployments, hasMember, type WaitingRow } from "../../store/members.js";
import { getRollout } from "../../store/rollouts.js";
import { findLiveRun } from "../../store/runs.js";
import { findStack } from "../../store/stacks.js";
import type { Db, RolloutRow } from "../../store/tables.js";
import { hasUnconfirmedMember } from "../../store/watched-members.js";
import { visibleAmong } from "../identity/access.js";
import { describeFullStoreDisk } from "../monitoring/disks.js";
import { countWorkersByPool } from "../monitoring/workers.js";
import { describeThrottling } from "../rollouts/throttling.js";
import type { Service } from "../service.js";
import { freezeOn, waitOfStack } from "../windows/waits.js";
import { headOf, holdOn } from "./queue.js";
import { findAwaitedUpstream } from "./upstreams.js";

const MEMBERS_SHOWN = 10;

const holds: Record<NonNullable<Stack["held"]>, string> = {
  paused: "is paused",
  "all-paused": "is held, since all queues are paused",
  orphans: "is held until its possible orphans are adopted or dismissed",
};

/** For a deployment's progress and log. A window, a hold and an approval are left out, since other fields show them. */
export async function whyStalled(service: Service, actor: Actor, row: WaitingRow): Promise<string | undefined> {
  const { db } = service.store;
  const stack = isFinal(row.status) ? undefined : await findStack(db, row.stack_id);
  if (!stack) return undefined;
  const fullDisk = describeFullStoreDisk(service.settings);
  if (fullDisk) return `waiting for room. ${fullDisk}`;
  // An engine that has started runs on without a worker, and an approval needs none yet.
  const needsWorker = row.status !== "awaiting_approval" && !(await findLiveRun(db, stack.id));
  if (needsWorker && !(await countWorkersByPool(db)).has(stack.pool)) {
    return `waiting for a worker. None of the pool "${stack.pool}" is running.`;
  }
  return describeUpstream(db, row, async (id) => (await visibleAmong(db, actor, [id])).has(id));
}

/** For a rollout's deployment that is queued or awaits approval. */
async function whyMemberWaits(db: Db, rolloutId: string, row: WaitingRow): Promise<string | undefined> {
  const stack = await findStack(db, row.stack_id);
  if (!stack) return undefined;
  if (row.status === "awaiting_approval") return `waits for the approval of ${row.id}`;
  const hold = await holdOn(db, stack);
  if (hold) return holds[hold];
  const wait = row.waits ? await waitOfStack(db, stack) : null;
  if (wait) return describeWait(wait);
  const head = await headOf(db, stack.id);
  if (head && head.id !== row.id) return `waits for ${head.id}, which is ahead in its queue`;
  return describeUpstream(db, row, (id) => hasMember(db, rolloutId, { stackIds: [id] }));
}

/** The upstream is named only if the reader may see it. */
async function describeUpstream(
  db: Db,
  row: WaitingRow,
  maySee: (stackId: string) => Promise<boolean>,
): Promise<string | undefined> {
  const upstream = row.status === "queued" ? await findAwaitedUpstream(db, row) : undefined;
  if (upstream === undefined) return undefined;
  return `waits for unfinished work on its upstream${(await maySee(upstream)) ? ` ${upstream}` : ""}`;
}

/** A rollout's `waitingFor`: a sentence for what holds the whole rollout, or for each of its first few waiting members. */
export async function waitingFor(db: Db, rollout: RolloutRow): Promise<string[]> {
  const earlier = rollout.after_id === null ? undefined : await getRollout(db, rollout.after_id);
  if (earlier && earlier.status !== "succeeded") return [`The rollout waits for ${earlier.id} to succeed`];
  const sentences = await describeThrottling(db, rollout);
  for (const row of await findWaitingDeployments(db, rollout.id, MEMBERS_SHOWN - sentences.length)) {
    const reason = await whyMemberWaits(db, rollout.id, row);
    if (reason) sentences.push(`${row.stack_id} ${reason}`);
  }
  if (await waitsForChecks(db, rollout)) sentences.push("The rollout waits until each of its checks has passed again");
  const freeze = await freezeOn(db, rollout, Date.now());
  if (freeze) return [`The rollout ${describeWait(freeze)}`, ...sentences].slice(0, MEMBERS_SHOWN);
  for (const { stack_id } of await findDeferredMembers(db, rollout.id, Date.now(), MEMBERS_SHOWN - sentences.length)) {
    const wait = await waitOfStack(db, await findStack(db, stack_id));
    if (wait) sentences.push(`${stack_id} ${describeWait(wait)}`);
  }
  return sentences;
}

/** Whether no stack is running, and a check has yet to pass since the end of the soak, the approval or the resume. */
async function waitsForChecks(db: Db, { id, status, checks_since: since }: RolloutRow): Promise<boolean> {
  if (status !== "running" || since === null || (await hasMember(db, id, { status: "running" }))) return false;
  return hasUnconfirmedMember(db, id, since);
}
