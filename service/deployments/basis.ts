// Reads what has happened to a stack since a basis, for the model to compare.
import { requireSameBasis, type Basis, type LaterWork, type Path } from "../../model/deployments/basis.js";
import { endsStack, operations, traitsOf, type Operation } from "../../model/deployments/operations.js";
import { StackyardError } from "../../model/errors.js";
import { listLaterWork, type LaterRow } from "../../store/deployments.js";
import { labelsOf } from "../../store/labels.js";
import type { Store } from "../../store/store.js";
import type { Db, DeploymentRow, StackRow } from "../../store/tables.js";
import { readDestroyed } from "../resources/destroyed.js";

const endingOperations: Operation[] = operations.filter(endsStack);

/** The stack as it is now, with all that has been asked of it so far. */
export function basisOf(stack: Pick<StackRow, "listed" | "identity" | "next_sequence"> | undefined): Basis {
  return { identity: stack?.listed ? stack.identity : undefined, sequence: stack?.next_sequence ?? 0 };
}

/** The stack as it was when the deployment ran. */
export function basisAt(row: Pick<DeploymentRow, "stack_identity" | "sequence">): Basis {
  return { identity: row.stack_identity ?? undefined, sequence: row.sequence };
}

type Retried = Pick<DeploymentRow, "id" | "basis" | "applied" | "started_at" | "stack_identity" | "sequence">;

/**
 * A deployment that never started passes on its own basis, since the stack may have changed after its planning. One
 * that started has passed that comparison. Its selector holds until it has applied.
 */
export function basisOfRetry(row: Retried): Basis {
  const own = row.basis;
  const { rollout, plan, ...seen } = own && row.started_at === null ? own : basisAt(row);
  return { ...seen, selector: row.applied ? undefined : own?.selector, strict: true, retries: own?.retries ?? row.id };
}

interface BasedWork {
  basis: Basis | null | undefined;
  operation: Operation;
  /** The rollout that it is part of. That rollout's earlier attempts on the stack do not count as later work. */
  rolloutId?: string | null;
}

/** Throws `superseded` unless the work may still run. `changes` is what it would change now. */
export async function checkBasis(store: Store, work: BasedWork, stack: StackRow, changes: Path[] = []): Promise<void> {
  if (!work.basis) return;
  const now = { ...stack, labels: await labelsOf(store.db, stack.id), later: await laterWorkOf(store, work, stack.id) };
  requireSameBasis(work.basis, now, { operation: work.operation, changes });
  const { plan } = work.basis;
  if (plan !== undefined && plan !== (await readDestroyed(store.db, stack.id)).digest) {
    throw new StackyardError("superseded", `${stack.id} no longer has exactly the resources that were shown.`);
  }
}

/** For a deployment that has started. Nothing else can run on its stack, but the stack's labels can still change. */
export async function checkSelector(db: Db, row: DeploymentRow, stack: StackRow): Promise<void> {
  const selector = row.basis?.selector;
  if (selector === undefined || row.applied) return;
  const now = { ...stack, labels: await labelsOf(db, stack.id), later: [] };
  requireSameBasis({ selector, sequence: row.sequence }, now, { operation: row.operation, changes: [] });
}

async function laterWorkOf(
  { db, keys }: Store,
  { basis, rolloutId }: BasedWork,
  stackId: string,
): Promise<LaterWork[]> {
  if (!basis) return [];
  const isKnown = (row: LaterRow): boolean => {
    if (row.rollout_n !== null && (row.rollout_id === rolloutId || row.rollout_n <= (basis.rollout ?? 0))) return true;
    return basis.retries !== undefined && row.status !== "succeeded" && row.basis?.retries === basis.retries;
  };
  // A destroy of some resources leaves the stack.
  const endedStack = (row: LaterRow): boolean =>
    endsStack(row.operation) && !row.steps.some(({ name, status }) => name === "removeStack" && status === "skipped");

  const rows = await listLaterWork(db, stackId, basis.sequence, endingOperations);
  return rows
    .filter((row) => !isKnown(row) && (traitsOf(row.operation).remembersRequest || endedStack(row)))
    .map((row) => ({ id: row.id, endedStack: endedStack(row), changed: keys.open<Path[]>(row.changed, stackId) }));
}
