// Says why work waits. The reasons are worked out when they are read, since often no worker is there to record them.
import { isFinal } from "../../model/deployments/status.js";
import type { Actor } from "../../model/identity/actor.js";
import type { Stack } from "../../model/stacks/stack.js";
import { describeWait } from "../../model/text/sentences.js";
import { findDeferredMembers, findWaitingDeployments, hasMember, type WaitingRow } from "../../store/members.js";
import { getRollout } from "../../store/rollouts.js";
import { findLiveRun } from "../../store/runs.js";
import { findStack } from "../../store/stacks.js";
import type { Db, RolloutRow, StackRow } from "../../store/tables.js";
import { hasUnconfirmedMember } from "../../store/watched-members.js";
import { visibleNamesOf } from "../identity/access.js";
import { describeFullStoreDisk } from "../monitoring/disks.js";
import { countWorkersByPool } from "../monitoring/workers.js";
import { describeThrottling } from "../rollouts/throttling.js";
import type { Service } from "../service.js";
import { freezeOn, waitOfStack } from "../windows/waits.js";
import { headOf, holdOn } from "./queue.js";
import { findAwaitedUpstream } from "./upstreams.js";

/** Whether the reader of a reason may be told of this other stack. */
type MaySee = (stackId: string) => Promise<boolean>;

/** Returns a phrase if this is keeping the deployment waiting. */
type Check = (
  service: Service,
  row: WaitingRow,
  stack: StackRow,
  maySee: MaySee,
) => Promise<string | undefined> | string | undefined;

const holds: Record<NonNullable<Stack["held"]>, string> = {
  paused: "is paused",
  "all-paused": "is held, since all queues are paused",
  orphans: "is held until its possible orphans are adopted or dismissed",
};

const checks = {
  disk({ settings }) {
    const fullDisk = describeFullStoreDisk(settings);
    return fullDisk && `waiting for room. ${fullDisk}`;
  },
  async worker({ store: { db } }, row, stack) {
    // An engine that has started runs on without a worker, and an approval needs none yet.
    if (row.status === "awaiting_approval" || (await findLiveRun(db, stack.id))) return undefined;
    if ((await countWorkersByPool(db)).has(stack.pool)) return undefined;
    return `waiting for a worker. None of the pool "${stack.pool}" is running.`;
  },
  approval: (_service, row) => (row.status === "awaiting_approval" ? `waits for the approval of ${row.id}` : undefined),
  async queue({ store: { db } }, row, stack) {
    if (row.status !== "queued") return undefined;
    const hold = await holdOn(db, stack);
    if (hold) return holds[hold];
    const wait = row.waits ? await waitOfStack(db, stack) : null;
    if (wait) return describeWait(wait);
    const head = await headOf(db, stack.id);
    return head && head.id !== row.id ? `waits for ${head.id}, which is ahead in its queue` : undefined;
  },
  async upstream({ store: { db } }, row, _stack, maySee) {
    const upstream = row.status === "queued" ? await findAwaitedUpstream(db, row) : undefined;
    if (upstream === undefined) return undefined;
    return `waits for unfinished work on its upstream${(await maySee(upstream)) ? ` ${upstream}` : ""}`;
  },
} satisfies Record<string, Check>;

type Cause = keyof typeof checks;

/** For a deployment's progress and log. It shows the other causes in fields of its own. */
export function whyStalled(service: Service, actor: Actor, row: WaitingRow): Promise<string | undefined> {
  const maySee: MaySee = async (id) => (await visibleNamesOf(service.store.db, actor, [id])).includes(id);
  return whyWaiting(service, row, ["disk", "worker", "upstream"], maySee);
}

/** Describes the first of `causes` that keeps the deployment waiting. Undefined if none does. */
async function whyWaiting(
  service: Service,
  row: WaitingRow,
  causes: Cause[],
  maySee: MaySee,
): Promise<string | undefined> {
  const stack = isFinal(row.status) ? undefined : await findStack(service.store.db, row.stack_id);
  if (!stack) return undefined;
  for (const cause of causes) {
    const reason = await checks[cause](service, row, stack, maySee);
    if (reason) return reason;
  }
  return undefined;
}

const MEMBERS_SHOWN = 10;

/** A rollout's `waitingFor`: a sentence for what holds the whole rollout, or for each of its first few waiting members. */
export async function waitingFor(service: Service, rollout: RolloutRow): Promise<string[]> {
  const { db } = service.store;
  const earlier = rollout.after_id === null ? undefined : await getRollout(db, rollout.after_id);
  if (earlier && earlier.status !== "succeeded") return [`The rollout waits for ${earlier.id} to succeed`];
  const isMember: MaySee = (id) => hasMember(db, rollout.id, { stackIds: [id] });
  const sentences = await describeThrottling(db, rollout);
  for (const row of await findWaitingDeployments(db, rollout.id, MEMBERS_SHOWN - sentences.length)) {
    const reason = await whyWaiting(service, row, ["approval", "queue", "upstream"], isMember);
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
