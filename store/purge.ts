// Deletes every row about a stack.
import { sql, type RawBuilder } from "kysely";
import { BURST_ENDED } from "../model/failures/bursts.js";
import { parseStackId } from "../model/names.js";
import { eraseFromBursts } from "./bursts.js";
import { readColumn } from "./queries.js";
import type { Db } from "./tables.js";

const tablesByStack = [
  "deployments",
  "runs",
  "changes",
  "measurements",
  "resources",
  "orphans",
  "labels",
  "kept_labels",
  "dependencies",
  "stack_references",
  "output_digests",
  "members",
  "shared_uses",
  "state_heads",
  "stack_keys",
  "state_versions",
  "state_journal",
] as const;

export function listDeploymentIds(db: Db, stackId: string): Promise<string[]> {
  return readColumn(db.selectFrom("deployments").where("stack_id", "=", stackId), "id");
}

export async function deleteAllOfStack(trx: Db, stackId: string): Promise<void> {
  const deployments = trx.selectFrom("deployments").select("id").where("stack_id", "=", stackId);
  await trx.deleteFrom("events").where("deployment_id", "in", deployments).execute();
  await trx.deleteFrom("states").where("deployment_id", "in", deployments).execute();
  // A member that was skipped because this stack failed has the stack's name in its error.
  const rollouts = trx.selectFrom("members").select("rollout_id").where("stack_id", "=", stackId);
  const others = trx.updateTable("members").set({ error: null }).where("rollout_id", "in", rollouts);
  await others.where(sql`substr(error, 1, ${stackId.length + 1})`, "=", `${stackId} `).execute();
  // A notification names its stack only in its body. This uses `replace`, since SQLite's `like` ignores letter case.
  const { project, stack } = parseStackId(stackId);
  const naming = `"project":"${project}","stack":"${stack}"`;
  const has = (text: string): RawBuilder<boolean> => sql`replace(body, ${text}, '') != body`;
  await trx
    .deleteFrom("outbox")
    .where((eb) => eb.or([has(naming), eb("type", "=", BURST_ENDED).and(has(JSON.stringify(stackId)))]))
    .execute();
  await eraseFromBursts(trx, stackId);
  for (const table of tablesByStack) await trx.deleteFrom(table).where("stack_id", "=", stackId).execute();
  await trx.deleteFrom("stacks").where("id", "=", stackId).execute();
}
