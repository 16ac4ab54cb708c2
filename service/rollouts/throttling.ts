// When a provider throttles a member, the rollout slows down, and tries that member again later.
import { isThrottled } from "../../model/failures/throttling.js";
import { isOver } from "../../model/rollouts/rules.js";
import { afterSuccess, afterThrottling, MOST_TRIES, pauseAfter } from "../../model/rollouts/slowing.js";
import { describeWait } from "../../model/text/sentences.js";
import { getDeployment } from "../../store/deployments.js";
import { countThrottled, findThrottled, updateMembers, type EndedMember } from "../../store/members.js";
import { updateRollout } from "../../store/rollouts.js";
import { listRunResults } from "../../store/runs.js";
import { toTime, type Db, type DeploymentRow, type RolloutRow } from "../../store/tables.js";

const REASON = "a provider's rate limit";
const MEMBERS_SHOWN = 5;

/**
 * Adjusts the rollout's pace to a member's result. Returns true if it has made the member pending again, so that this
 * result does not count. The transaction holds the rollout.
 */
export async function deferIfThrottled(trx: Db, rollout: RolloutRow, ended: EndedMember): Promise<boolean> {
  if (ended.status === "succeeded") await changePace(trx, rollout, afterSuccess);
  if (ended.status !== "failed" || !ended.error || !isThrottled(ended.error) || isOver(rollout.status)) return false;
  await changePace(trx, rollout, afterThrottling);

  const tries = ended.throttled + 1;
  const row = await getDeployment(trx, ended.id);
  if (tries >= MOST_TRIES || !row.plan || !(await isSafeToRepeat(trx, row))) return false;
  const until = Date.now() + pauseAfter(tries, row.plan.retryMs, Math.random());
  const changes = { status: "pending", throttled: tries, throttled_until: until, error: ended.error.message } as const;
  await updateMembers(trx, rollout.id, { position: ended.position }, { ...changes, applied: row.applied || undefined });
  return true;
}

async function changePace(trx: Db, rollout: RolloutRow, rule: typeof afterSuccess): Promise<void> {
  const slowedTo = rule(rollout.slowed_to, rollout.plan.maxParallel);
  if (slowedTo !== rollout.slowed_to) await updateRollout(trx, rollout, { slowed_to: slowedTo });
}

/** Nobody asks for the next try, so the last must have left nothing in doubt, and done nothing that would be done twice. */
async function isSafeToRepeat(db: Db, row: DeploymentRow): Promise<boolean> {
  if (row.possible_orphans.length > 0 || (row.applied && row.options.replace)) return false;
  if (row.hooks.some((hook) => hook.attempts > 0 && !hook.repeatable)) return false;
  return (await listRunResults(db, row.id)).every((result) => result?.clean);
}

/**
 * How many members may be running now. One that waits for another try keeps its place. Otherwise a provider that
 * throttles everything would have the rollout leave one stack after another half changed, with no failure to halt it.
 */
export async function placesOf(db: Db, { id, plan, slowed_to }: RolloutRow, now: number): Promise<number> {
  return (slowed_to ?? plan.maxParallel) - (await countThrottled(db, id, now));
}

/** The sentences for a rollout's `waitingFor`. */
export async function describeThrottling(db: Db, { id, status, plan, slowed_to }: RolloutRow): Promise<string[]> {
  if (status !== "running") return [];
  const sentences = (await findThrottled(db, id, Date.now(), MEMBERS_SHOWN)).map((member) => {
    const wait = describeWait({ reason: REASON, until: toTime(member.throttled_until) });
    return `${member.stack_id} ${wait}. That will be try ${member.throttled + 1} of ${MOST_TRIES}`;
  });
  if (slowed_to === null) return sentences;
  return [
    `The rollout has slowed from ${plan.maxParallel} stacks at once to ${slowed_to}, because of ${REASON}`,
    ...sentences,
  ];
}
