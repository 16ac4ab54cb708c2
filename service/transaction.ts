import { chunk } from "es-toolkit";
import { setImmediate } from "node:timers/promises";
import { withDeployment } from "../store/deployments.js";
import { lockRollout } from "../store/rollouts.js";
import { lockStackIfPresent } from "../store/stacks.js";
import type { Store } from "../store/store.js";
import type { DeploymentRow, RolloutRow, StackRow } from "../store/tables.js";
import type { Service, Workflows } from "./service.js";

type Signal = (workflows: Workflows) => Promise<void>;

/** The store inside one transaction. */
export interface Transaction extends Store {
  /** Sends a signal once the transaction has committed. Temporal may be slow or down, so nothing waits for it. */
  afterCommit(signal: Signal): void;
}

export async function transact<T>(service: Service, work: (tx: Transaction) => Promise<T>): Promise<T> {
  const { db, keys } = service.store;
  const signals: Signal[] = [];
  const afterCommit = (signal: Signal): void => {
    signals.push(signal);
  };
  const result = await db.transaction().execute((trx) => work({ db: trx, keys, afterCommit }));
  for (const signal of signals) void signal(service.workflows);
  return result;
}

/** A transaction that holds a deployment and its stack. */
export function transactOnDeployment<T>(
  service: Service,
  id: string,
  work: (tx: Transaction, row: DeploymentRow, stack: StackRow) => Promise<T>,
): Promise<T> {
  return transact(service, (tx) => withDeployment(tx.db, id, (_trx, row, stack) => work(tx, row, stack)));
}

/** A transaction that holds a stack. If the stack has been purged, `work` does not run and the result is undefined. */
export function transactOnStack<T>(
  service: Service,
  id: string,
  work: (tx: Transaction, stack: StackRow) => Promise<T>,
): Promise<T | undefined> {
  return transact(service, async (tx) => {
    const stack = await lockStackIfPresent(tx.db, id);
    return stack && work(tx, stack);
  });
}

/** A transaction that holds a rollout. */
export function transactOnRollout<T>(
  service: Service,
  id: string,
  work: (tx: Transaction, rollout: RolloutRow) => Promise<T>,
): Promise<T> {
  return transact(service, async (tx) => work(tx, await lockRollout(tx.db, id)));
}

/** A transaction that held thousands of stacks would block the deployments that are running. */
export const STACKS_AT_ONCE = 100;

/** Works through many stacks with a transaction for each batch, and lets other requests in between. */
export async function transactInBatches<Item>(
  service: Service,
  items: Item[],
  work: (tx: Transaction, batch: Item[]) => Promise<void>,
): Promise<void> {
  for (const batch of chunk(items, STACKS_AT_ONCE)) {
    await transact(service, (tx) => work(tx, batch));
    await setImmediate();
  }
}
