import type { Caller } from "../../model/access.js";
import { StackyardError } from "../../model/errors.js";
import type { RolloutAction, RolloutPlan, RolloutStatus } from "../../model/rollout.js";
import { collectResults, isOver, moveRollout, withRollout } from "../../store/rollouts.js";
import type { Store } from "../../store/store.js";
import { fromJson, type RolloutRow } from "../../store/tables.js";
import { stopDeployment } from "../requests.js";
import type { Services } from "../services.js";
import { insertRollout } from "./create.js";

const unfinished: RolloutStatus[] = ["running", "soaking", "awaiting_approval", "paused", "halted"];
const allowedFrom: Record<RolloutAction, RolloutStatus[]> = {
  pause: ["running", "soaking", "awaiting_approval"],
  resume: ["paused", "halted"],
  approve: ["awaiting_approval"],
  cancel: unfinished,
  retry: ["paused", "halted", "failed"],
  rollback: [...unfinished.slice(1), "succeeded", "failed", "cancelled"],
};

/** Returns the rollout, or for a rollback the new one that undoes it. */
export async function actOnRollout(
  services: Services,
  id: string,
  action: RolloutAction,
  caller: Caller,
): Promise<RolloutRow> {
  const { store, temporal } = services;
  const result = await withRollout(store.db, id, (trx, row) => {
    if (allowedFrom[action].includes(row.status)) return act({ ...store, db: trx }, row, action, caller);
    throw new StackyardError(
      "wrong_status",
      `The rollout is ${row.status}, and ${action} needs it to be ${allowedFrom[action].join(" or ")}.`,
    );
  });
  if (action === "cancel") {
    const running = store.db
      .selectFrom("members")
      .select("deployment_id")
      .where("rollout_id", "=", id)
      .where("status", "=", "running");
    for (const { deployment_id } of await running.execute())
      if (deployment_id) await stopDeployment(services, deployment_id, false);
  }
  void temporal.wakeRollout(result.id);
  return result;
}

async function act(store: Store, row: RolloutRow, action: RolloutAction, caller: Caller): Promise<RolloutRow> {
  const { db: trx } = store;
  const members = trx.updateTable("members").where("rollout_id", "=", row.id);
  if (action === "rollback") return rollBack(store, row, caller);
  if (action === "cancel") await cancel(store, row, `cancelled by ${caller.name}`);
  if (action === "pause") await moveRollout(trx, row, "paused");
  if (action === "approve")
    await moveRollout(trx, row, "running", { approved_wave: row.open_wave + 1, reason: `approved by ${caller.name}` });
  if (action === "resume") {
    // Resuming after a halt accepts the failures so far, and the budget starts afresh.
    if (row.status === "halted") await members.where("status", "=", "failed").set({ forgiven: 1 }).execute();
    await moveRollout(trx, row, "running");
  }
  if (action === "retry") {
    const again = members.where((eb) => eb.or([eb("status", "=", "failed"), eb("error_code", "=", "blocked")]));
    await again.set({ status: "pending", forgiven: 0, error: null, error_code: null }).execute();
    await moveRollout(trx, row, "running");
  }
  return row;
}

async function cancel({ db: trx }: Store, row: RolloutRow, reason: string): Promise<void> {
  await trx
    .updateTable("members")
    .set({ status: "skipped" })
    .where("rollout_id", "=", row.id)
    .where("status", "=", "pending")
    .execute();
  await moveRollout(trx, row, "cancelled", { reason });
}

/** Each stack that the rollout changed gets its earlier values of the patched inputs back, and keeps all else. */
async function rollBack(store: Store, row: RolloutRow, caller: Caller): Promise<RolloutRow> {
  const plan = fromJson<RolloutPlan>(row.plan);
  const refuse = (why: string): StackyardError =>
    new StackyardError("wrong_status", `The rollout cannot be rolled back: ${why}.`);
  if (plan.operation !== "up" || row.rollback_of) throw refuse("it is a destroy, or a rollback itself");
  if (Object.keys(store.keys.open<object>(row.patch, row.id)).length === 0)
    throw refuse("it set no inputs, and Stackyard keeps no earlier code");
  await collectResults(store.db, row.id);
  const all = store.db.selectFrom("members").where("rollout_id", "=", row.id);
  if (await all.select("position").where("status", "=", "running").executeTakeFirst())
    throw refuse("some of its deployments are still running");
  const stacks = await all.select(["stack_id as id", "undo"]).where("applied", "=", 1).orderBy("position").execute();
  if (stacks.length === 0) throw refuse("it has changed no stack");
  if (!isOver(row.status)) await cancel(store, row, `rolled back by ${caller.name}`);
  const undoing = {
    waves: ["100%"],
    soakSeconds: 0,
    approveWaves: false,
    rollbackOnFailure: false,
    message: `Rollback of ${row.id}`,
  };
  return insertRollout(store, { plan: { ...plan, ...undoing }, caller, patch: {}, stacks, rollbackOf: row.id });
}
