import type { SelectQueryBuilder } from "kysely";
import type { Caller } from "../../model/access.js";
import { StackyardError } from "../../model/errors.js";
import { reachable, reversed } from "../../model/graph.js";
import type { JsonObject } from "../../model/json.js";
import type { RolloutWait } from "../../model/plan.js";
import type { MemberStatus, RolloutPlan } from "../../model/rollout.js";
import { inversePatch } from "../../model/spec.js";
import { collectResults, moveRollout, updateMember, withRollout } from "../../store/rollouts.js";
import { fromJson, type Db, type MemberRow, type RolloutRow, type Tables } from "../../store/tables.js";
import type { Services } from "../services.js";
import { accept, check, type Checked } from "../submit.js";
import { orderOf } from "./create.js";

function members(db: Db, row: RolloutRow, status: MemberStatus): SelectQueryBuilder<Tables, "members", object> {
  return db.selectFrom("members").where("rollout_id", "=", row.id).where("status", "=", status);
}

async function count(query: SelectQueryBuilder<Tables, "members", object>): Promise<number> {
  return (await query.select((eb) => eb.fn.countAll<number>().as("count")).executeTakeFirstOrThrow()).count;
}

/** One move of a rollout: takes in results, decides, and starts what may start. Any number of workers may call it. */
export async function advanceRollout(services: Services, id: string): Promise<RolloutWait> {
  const { row, due, running } = await withRollout(services.store.db, id, async (trx, row) => {
    await skipDependents(trx, row, await collectResults(trx, id));
    const running = await members(trx, row, "running").selectAll().execute();
    return { row, running, due: await decide(trx, row, running) };
  });
  for (const member of due) await start(services, row, member);
  if (row.status === "running" || running.length > 0) return { sleepMs: 0 };
  return row.status === "soaking" ? { sleepMs: Math.max(1, (row.soak_until ?? 0) - Date.now()) } : null;
}

/** Moves the rollout's status on, and returns the members to start. */
async function decide(trx: Db, row: RolloutRow, running: MemberRow[]): Promise<MemberRow[]> {
  const plan = fromJson<RolloutPlan>(row.plan);
  if (row.status === "soaking" && (row.soak_until ?? 0) <= Date.now()) await moveRollout(trx, row, "running");
  if (row.status !== "running") return [];

  const failures = members(trx, row, "failed").where("forgiven", "=", 0);
  const pending = await members(trx, row, "pending").selectAll().orderBy("position").limit(plan.maxParallel).execute();
  const [next] = pending;
  if (!next) return running.length > 0 ? [] : end(trx, row);
  const failed = await count(failures);
  if (failed > plan.maxFailures && !plan.dryRun)
    return halt(trx, row, `${failed} failed, and maxFailures is ${plan.maxFailures}`);

  if (next.wave > row.open_wave) {
    if (running.length > 0) return [];
    const [wave, number] = [failures.where("wave", "=", row.open_wave), row.open_wave + 1];
    if (await count(wave.where("error_code", "=", "unhealthy")))
      return halt(trx, row, `wave ${number} did not pass its health gates`);
    const passed = await count(members(trx, row, "succeeded").where("wave", "=", row.open_wave));
    if (passed === 0 && (await count(wave))) return halt(trx, row, `no stack of wave ${number} succeeded`);

    if (plan.soakSeconds > 0 && (row.soak_until ?? Infinity) > Date.now()) {
      await moveRollout(trx, row, "soaking", {
        soak_until: row.soak_until ?? Math.round(Date.now() + plan.soakSeconds * 1000),
      });
    } else if (plan.approveWaves && row.approved_wave <= row.open_wave) {
      await moveRollout(trx, row, "awaiting_approval");
    } else {
      await moveRollout(trx, row, "running", { open_wave: next.wave, soak_until: null });
    }
    return [];
  }
  // Members are in order of depth, so all that a stack depends on is over before it starts.
  const depth = Math.min(next.depth, ...running.map((member) => member.depth));
  const ready = pending.filter((member) => member.wave === next.wave && member.depth <= depth);
  return running.some((member) => member.wave < next.wave)
    ? []
    : ready.slice(0, Math.max(0, plan.maxParallel - running.length));
}

async function halt(trx: Db, row: RolloutRow, reason: string): Promise<[]> {
  await moveRollout(trx, row, "halted", { reason });
  return [];
}

async function end(trx: Db, row: RolloutRow): Promise<[]> {
  const failed = await count(members(trx, row, "failed"));
  await moveRollout(trx, row, failed > 0 ? "failed" : "succeeded", { reason: failed > 0 ? `${failed} failed` : null });
  return [];
}

async function skipDependents(trx: Db, row: RolloutRow, failed: string[]): Promise<void> {
  if (failed.length === 0) return;
  const followers = reversed(await orderOf(trx, fromJson(row.plan), row.rollback_of !== null));
  for (const stack of failed) {
    const blocked = [...reachable(followers, [stack]).keys()];
    for (let at = 0; at < blocked.length; at += 500) {
      const skipped = {
        status: "skipped",
        error_code: "blocked",
        error: `${stack} had to go first, and failed.`,
      } as const;
      const pending = trx.updateTable("members").where("rollout_id", "=", row.id).where("status", "=", "pending");
      await pending
        .where("stack_id", "in", blocked.slice(at, at + 500))
        .set(skipped)
        .execute();
    }
  }
}

/** The deployment is queued in the transaction that marks the member, so a crash starts it neither twice nor never. */
async function start(services: Services, rollout: RolloutRow, member: MemberRow): Promise<void> {
  const { store, temporal } = services;
  const { operation, dryRun, message, allowDeletes, rollbackOnFailure, health, maxParallel } = fromJson<RolloutPlan>(
    rollout.plan,
  );
  const { stack_id: stackId, position } = member;
  const set = rollout.rollback_of
    ? (store.keys.open<JsonObject>(member.undo, stackId) ?? {})
    : store.keys.open<JsonObject>(rollout.patch, rollout.id);
  const request = {
    operation,
    set,
    message,
    allowDeletes,
    rollbackOnFailure,
    health,
    ...(dryRun && ({ operation: "preview", refresh: "combined" } as const)),
  };

  const settle = (work: (trx: Db) => Promise<boolean>): Promise<boolean> =>
    withRollout(store.db, rollout.id, async (trx, row) => {
      const stillPending = await count(members(trx, row, "pending").where("position", "=", position));
      return (
        row.status === "running" &&
        stillPending > 0 &&
        (await count(members(trx, row, "running"))) < maxParallel &&
        work(trx)
      );
    });
  const queue = async (trx: Db, checked: Checked): Promise<boolean> => {
    const { row, wake } = await accept({ ...store, db: trx }, checked);
    // After a failed try the stack remembers the patch, so the first try's undo is the one to keep.
    const undo = member.undo ?? store.keys.seal(inversePatch(checked.before.inputs, set), stackId);
    await updateMember(trx, rollout.id, position, { status: "running", deployment_id: row.id, undo });
    return wake;
  };
  try {
    const checked = await check(services, {
      stackId,
      request,
      caller: fromJson<Caller>(rollout.caller),
      source: "rollout",
      rolloutId: rollout.id,
    });
    if (await settle((trx) => queue(trx, checked))) void temporal.wakeStack(stackId);
  } catch (error) {
    if (!(error instanceof StackyardError)) throw error;
    const gone = error.code === "stack_not_found";
    await settle(async (trx) => {
      await updateMember(trx, rollout.id, position, {
        status: gone ? "skipped" : "failed",
        error_code: error.code,
        error: error.message,
      });
      await skipDependents(trx, rollout, gone ? [] : [stackId]);
      return false;
    });
  }
}
