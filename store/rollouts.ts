import type { Updateable } from "kysely";
import type { Caller } from "../model/access.js";
import type { Failure, Page, ResourceDiff } from "../model/deployment.js";
import { describeDiff } from "../model/diff.js";
import { StackyardError } from "../model/errors.js";
import { parseStackId } from "../model/names.js";
import type {
  ChangeGroup,
  MemberCounts,
  MemberStatus,
  Rollout,
  RolloutMember,
  RolloutStatus,
} from "../model/rollout.js";
import { isPostgres } from "./connect.js";
import { notify } from "./outbox.js";
import { paged } from "./rows.js";
import { fromJson, toTime, type Db, type RolloutRow, type Tables } from "./tables.js";

export const isOver = (status: RolloutStatus): boolean => ["succeeded", "failed", "cancelled"].includes(status);

export async function getRollout(db: Db, id: string): Promise<RolloutRow> {
  const select = db.selectFrom("rollouts").selectAll().where("id", "=", id);
  const row = await (db.isTransaction && isPostgres(db) ? select.forUpdate() : select).executeTakeFirst();
  if (!row) throw new StackyardError("not_found", `There is no rollout ${id.slice(0, 100)}.`);
  return row;
}

export function withRollout<T>(db: Db, id: string, work: (trx: Db, row: RolloutRow) => Promise<T>): Promise<T> {
  return db.transaction().execute(async (trx) => work(trx, await getRollout(trx, id)));
}

export async function moveRollout(
  trx: Db,
  row: RolloutRow,
  status: RolloutStatus,
  changes: Updateable<Tables["rollouts"]> = {},
): Promise<void> {
  const all = { reason: null, ...changes, status, finished_at: isOver(status) ? Date.now() : null };
  await trx.updateTable("rollouts").set(all).where("id", "=", row.id).execute();
  Object.assign(row, all);
  await notify(trx, "rollout.changed", { id: row.id, status, reason: row.reason, wave: row.open_wave + 1 });
}

/** Copies the results of finished deployments to their members, and returns the stacks that failed. */
export async function collectResults(trx: Db, id: string): Promise<string[]> {
  const finished = await trx
    .selectFrom("members as m")
    .innerJoin("deployments as d", "d.id", "m.deployment_id")
    .select(["m.position", "m.stack_id", "d.status", "d.error", "d.applied"])
    .where("m.rollout_id", "=", id)
    .where("m.status", "=", "running")
    .where("d.finished_at", "is not", null)
    .execute();
  const failed: string[] = [];
  for (const row of finished) {
    const error = fromJson<Failure>(row.error);
    const status = row.status === "succeeded" || row.status === "skipped" ? row.status : "failed";
    if (status === "failed") failed.push(row.stack_id);
    const result = { status, error_code: error?.code ?? null, error: error?.message ?? null } as const;
    await updateMember(trx, id, row.position, { ...result, ...(row.applied && { applied: 1 }) });
  }
  return failed;
}

export async function updateMember(
  trx: Db,
  id: string,
  position: number,
  changes: Updateable<Tables["members"]>,
): Promise<void> {
  await trx.updateTable("members").set(changes).where("rollout_id", "=", id).where("position", "=", position).execute();
}

const noMembers = (): MemberCounts => ({ pending: 0, running: 0, succeeded: 0, failed: 0, skipped: 0 });

export async function toRollout(db: Db, row: RolloutRow): Promise<Rollout> {
  const groups = await db
    .selectFrom("members")
    .select(["wave", "status", db.fn.countAll<number>().as("count")])
    .where("rollout_id", "=", row.id)
    .groupBy(["wave", "status"])
    .execute();
  const [waves, counts]: [MemberCounts[], MemberCounts] = [[], noMembers()];
  for (const { wave, status, count } of groups) {
    (waves[wave] ??= noMembers())[status] = count;
    counts[status] += count;
  }
  return {
    ...{ id: row.id, status: row.status, reason: row.reason, plan: fromJson(row.plan), waves, counts },
    soakUntil: row.status === "soaking" ? toTime(row.soak_until) : null,
    rollbackOf: row.rollback_of,
    requestedBy: fromJson<Caller>(row.caller).name,
    createdAt: toTime(row.created_at),
    finishedAt: toTime(row.finished_at),
  };
}

/** Newest first. With `projects`, a page leaves out the rollouts that reach any other project. */
export async function listRollouts(
  db: Db,
  filter: { projects?: string[]; cursor?: string; limit: number },
): Promise<Page<Rollout>> {
  let query = db.selectFrom("rollouts").selectAll();
  if (filter.cursor) query = query.where("n", "<", Number(filter.cursor));
  const { rows, next } = paged(
    await query
      .orderBy("n", "desc")
      .limit(filter.limit + 1)
      .execute(),
    filter.limit,
    (row) => `${row.n}`,
  );
  const visible = rows.filter((row) =>
    fromJson<string[]>(row.projects).every((project) => filter.projects?.includes(project) ?? true),
  );
  return { items: await Promise.all(visible.map((row) => toRollout(db, row))), next };
}

export async function listMembers(
  db: Db,
  id: string,
  filter: { status?: MemberStatus; cursor?: string; limit: number },
): Promise<Page<RolloutMember>> {
  let query = db
    .selectFrom("members")
    .selectAll()
    .where("rollout_id", "=", id)
    .where("position", ">", Number(filter.cursor ?? -1));
  if (filter.status) query = query.where("status", "=", filter.status);
  const { rows, next } = paged(
    await query
      .orderBy("position")
      .limit(filter.limit + 1)
      .execute(),
    filter.limit,
    (row) => `${row.position}`,
  );
  const items = rows.map(({ stack_id, wave, status, deployment_id, error }) => ({
    ...parseStackId(stack_id),
    ...{ wave: wave + 1, status, deploymentId: deployment_id, error },
  }));
  return { items, next };
}

/** A dry run's stacks, grouped by identical changes, the largest group first. */
export async function groupChanges(db: Db, id: string): Promise<ChangeGroup[]> {
  const groups = new Map<string, ChangeGroup>();
  for (let after = -1, more = true; more;) {
    const rows = await db
      .selectFrom("members as m")
      .innerJoin("deployments as d", "d.id", "m.deployment_id")
      .select(["m.position", "m.stack_id", "d.diff"])
      .where("m.rollout_id", "=", id)
      .where("m.status", "=", "succeeded")
      .where("m.position", ">", after)
      .orderBy("m.position")
      .limit(200)
      .execute();
    for (const { position, stack_id, diff: text } of rows) {
      after = position;
      const diff = fromJson<ResourceDiff[]>(text);
      if (!diff) continue;
      const key = describeDiff(diff, parseStackId(stack_id).stack);
      (groups.get(key) ?? groups.set(key, { stacks: [], diff }).get(key))?.stacks.push(stack_id);
    }
    more = rows.length > 0;
  }
  return [...groups.values()].sort((a, b) => b.stacks.length - a.stacks.length);
}

/** The rollouts that need a workflow to drive them. */
export async function activeRollouts(db: Db): Promise<string[]> {
  const rows = await db
    .selectFrom("rollouts")
    .select("id")
    .where((eb) =>
      eb.or([
        eb("status", "in", ["running", "soaking"]),
        eb.exists(
          eb
            .selectFrom("members")
            .select("position")
            .whereRef("rollout_id", "=", "rollouts.id")
            .where("status", "=", "running"),
        ),
      ]),
    )
    .execute();
  return rows.map((row) => row.id);
}
