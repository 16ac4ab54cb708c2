import type { Page, Paging } from "../../model/deployments/deployment.js";
import type { FailureGroup, FailureScope, StackFailure } from "../../model/failures/failures.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { parseStackId } from "../../model/names.js";
import { UNKNOWN_CAUSE } from "../../store/error-columns.js";
import { listCauses, readFailures, type FailureRow } from "../../store/failures.js";
import { toTime } from "../../store/tables.js";
import type { Service } from "../service.js";

/** The counts, the times and the examples come only from stacks that the actor may see. */
export async function findFailures(
  { store: { db } }: Service,
  actor: Actor,
  query: Paging & FailureScope,
): Promise<Page<FailureGroup>> {
  const { project, selector, program } = query;
  const { items, next } = await listCauses(db, { ...stackFilterFor(actor, "read", project), selector, program }, query);
  const exampleIds = items.map(({ example }) => example);
  const examples = await readFailures(db, exampleIds);
  const groups = items.flatMap(({ cause, count, destroys, since, latest, example: id }) => {
    const row = examples.get(id);
    // Its stack has been purged since the first query.
    if (!row) return [];
    const { code, message, deploymentId } = toStackFailure(row);
    const example = { ...parseStackId(row.stack_id), deploymentId };
    return { cause, code, message, count, destroys, since: toTime(since), latest: toTime(latest), example };
  });
  return { items: groups, next };
}

export function toStackFailure({ id, operation, cause, error, finished_at }: FailureRow): StackFailure {
  return {
    deploymentId: id,
    operation,
    cause: cause ?? UNKNOWN_CAUSE,
    code: error?.code ?? "internal",
    message: error?.message ?? "",
    at: toTime(finished_at ?? 0),
  };
}
