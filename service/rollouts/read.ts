import { maxBy, uniq } from "es-toolkit";
import type { Page, Paging } from "../../model/deployments/deployment.js";
import { describeDiff } from "../../model/deployments/diff.js";
import { plannedOf } from "../../model/hooks/rules.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId } from "../../model/names.js";
import type {
  ChangeGroup,
  MemberCounts,
  MemberStatus,
  Rollout,
  RolloutMap,
  RolloutMember,
  RolloutStatus,
} from "../../model/rollouts/rollout.js";
import { isOver } from "../../model/rollouts/rules.js";
import { countByWave, listMembers, listMemberStatuses, readMemberDiffs } from "../../store/members.js";
import { getRollout, listRollouts } from "../../store/rollouts.js";
import { toTime, type Db, type MemberRow, type RolloutRow } from "../../store/tables.js";
import { waitingFor } from "../deployments/waiting.js";
import { getVisibleRollout, reachesProjectsOf } from "../identity/access.js";
import type { Service } from "../service.js";
import { waitOfRollout } from "../windows/waits.js";
import { describeRollout, shownChangeOf } from "./describe.js";
import { findChangingUpstreams } from "./downstream.js";

export async function readRollout(service: Service, actor: Actor, id: string): Promise<Rollout> {
  return toRollout(service, await getVisibleRollout(service.store.db, actor, id));
}

/** Newest first. It leaves out the rollouts that have a stack which the actor may not see. */
export async function findRollouts(
  service: Service,
  actor: Actor,
  paging: Paging & { status?: RolloutStatus },
): Promise<Page<Rollout>> {
  const { reach } = stackFilterFor(actor, "read");
  const { items, next } = await listRollouts(service.store.db, paging, reach);
  const visible = items.filter((row) => reachesProjectsOf(reach, row));
  return { items: await Promise.all(visible.map((row) => toListedRollout(service, row))), next };
}

export async function readMembers(
  service: Service,
  actor: Actor,
  id: string,
  query: Paging & { status?: MemberStatus },
): Promise<Page<RolloutMember>> {
  await getVisibleRollout(service.store.db, actor, id);
  const filter = query.status ? { status: query.status } : {};
  const { items, next } = await listMembers(service.store.db, id, filter, query);
  return { items: items.map(toMember), next };
}

const statusLetters: Record<MemberStatus, string> = {
  pending: "p",
  running: "r",
  succeeded: "s",
  failed: "f",
  skipped: "k",
};

export async function readRolloutMap(
  service: Service,
  actor: Actor,
  id: string,
  withNames: boolean,
): Promise<RolloutMap> {
  await getVisibleRollout(service.store.db, actor, id);
  const members = await listMemberStatuses(service.store.db, id);
  const waves = Array.from({ length: (maxBy(members, ({ wave }) => wave)?.wave ?? -1) + 1 }, () => "");
  for (const { wave, status } of members) waves[wave] += statusLetters[status];
  return { waves, stacks: withNames ? members.map((member) => member.stack_id) : undefined };
}

/** The stacks of a dry run or a drift check, grouped by identical changes, the largest group first. */
export async function readChangeGroups(service: Service, actor: Actor, id: string): Promise<Page<ChangeGroup>> {
  await getVisibleRollout(service.store.db, actor, id);
  return { items: await changeGroupsOf(service.store.db, id), next: null };
}

export async function changeGroupsOf(db: Db, id: string): Promise<ChangeGroup[]> {
  const changingUpstreams = await findChangingUpstreams(db, await getRollout(db, id));
  const groups = new Map<string, ChangeGroup>();
  for await (const member of readMemberDiffs(db, id)) {
    const diff = member.drift?.resources ?? member.diff;
    if (!diff) continue;
    const upstreams = changingUpstreams.get(member.stack_id) ?? [];
    const hooks = plannedOf(member.hooks);
    const changes = describeDiff(diff, parseStackId(member.stack_id).stack);
    const description = JSON.stringify([upstreams.length > 0, hooks, changes]);
    const group = groups.get(description) ?? { stacks: [], diff, hooks, changingUpstreams: [] };
    group.stacks.push(member.stack_id);
    group.changingUpstreams.push(...upstreams);
    groups.set(description, group);
  }
  for (const group of groups.values()) group.changingUpstreams = uniq(group.changingUpstreams);
  return [...groups.values()].sort((a, b) => b.stacks.length - a.stacks.length);
}

function noMembers(): MemberCounts {
  return { pending: 0, running: 0, succeeded: 0, failed: 0, skipped: 0 };
}

export async function toRollout(service: Service, row: RolloutRow): Promise<Rollout> {
  return { ...(await toListedRollout(service, row)), change: shownChangeOf(service.store, row) };
}

/** Without its values, which can be large. */
async function toListedRollout(service: Service, row: RolloutRow): Promise<Rollout> {
  const { db } = service.store;
  const waves: MemberCounts[] = [];
  const counts = noMembers();
  for (const { wave, status, count } of await countByWave(db, row.id)) {
    waves[wave] = { ...(waves[wave] ?? noMembers()), [status]: count };
    counts[status] += count;
  }
  // A wave is empty if its only stack was moved to an earlier wave to act as the canary.
  const progress = { waves: Array.from(waves, (wave) => wave ?? noMembers()), counts };
  const { versions } = row;
  const [version = null, another] = Object.values(versions);
  return {
    id: row.id,
    status: row.status,
    reason: row.reason,
    plan: row.plan,
    version: another === undefined ? version : null,
    versions,
    change: null,
    ...progress,
    ...(await describeRollout(service.store, row, progress)),
    approvals: row.approvals,
    waitingFor: isOver(row.status) && counts.running === 0 ? [] : await waitingFor(db, row),
    wait: await waitOfRollout(db, row),
    override: row.override,
    soakUntil: row.status === "soaking" ? toTime(row.soak_until) : null,
    rollbackOf: row.rollback_of,
    rollbackDue: Boolean(row.rollback_due),
    from: row.from_id,
    after: row.after_id,
    requestedBy: row.caller.name,
    createdAt: toTime(row.created_at),
    finishedAt: toTime(row.finished_at),
  };
}

function toMember(row: MemberRow): RolloutMember {
  const { status, error } = row;
  return {
    ...parseStackId(row.stack_id),
    wave: row.wave + 1,
    status,
    deploymentId: row.deployment_id,
    error,
    notBefore: status === "pending" ? toTime(row.not_before) : null,
  };
}
