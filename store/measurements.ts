import type { Insertable } from "kysely";
import type { MeasurementFilter } from "../model/checks/measurement.js";
import type { Page, Paging } from "../model/deployments/deployment.js";
import type { MeasurementRow } from "./check-tables.js";
import { readNewestFirst } from "./queries.js";
import type { Db, Tables } from "./tables.js";

/** Of one check of one deployment. Without a limit, a week's soak of a large fleet would fill the store. */
const MEASUREMENTS_KEPT = 1000;
const PRUNED_AT_ONCE = 1000;

export type MeasurementScope = Partial<Pick<MeasurementRow, "deployment_id" | "stack_id" | "rollout_id">>;

export async function insertMeasurement(trx: Db, values: Insertable<Tables["measurements"]>): Promise<void> {
  await trx.insertInto("measurements").values(values).execute();
  const ofCheck = { deployment_id: values.deployment_id, name: values.name };
  const newestFirst = trx
    .selectFrom("measurements")
    .select("n")
    .where((eb) => eb.and(ofCheck))
    .orderBy("n", "desc");
  const surplus = newestFirst.limit(PRUNED_AT_ONCE).offset(MEASUREMENTS_KEPT);
  await trx.deleteFrom("measurements").where("n", "in", surplus).execute();
}

/** Newest first. */
export function listMeasurements(
  db: Db,
  scope: MeasurementScope,
  { check, outcome, trigger, after = 0, ...paging }: MeasurementFilter & Paging,
): Promise<Page<MeasurementRow>> {
  const values = { ...scope, name: check, outcome, asked_by: trigger };
  const matching = db.selectFrom("measurements").where((eb) => eb.and(values));
  return readNewestFirst(matching.selectAll().where("n", ">", after), paging);
}

/** Deletes a batch of the measurements that ended before `time`. Returns whether there may be more. */
export async function pruneMeasurements(db: Db, time: number): Promise<boolean> {
  const old = db.selectFrom("measurements").select("n").where("finished_at", "<", time).limit(PRUNED_AT_ONCE);
  const { numDeletedRows } = await db.deleteFrom("measurements").where("n", "in", old).executeTakeFirstOrThrow();
  return Number(numDeletedRows) === PRUNED_AT_ONCE;
}
