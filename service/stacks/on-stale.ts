// The setting `onStale: up`. The up runs on behalf of the actor who set it, with the code and values that the stack has.
// It is tried once for each change of outputs, so one that fails or is rejected is not repeated.
import { groupBy } from "es-toolkit";
import { systemActor } from "../../model/identity/actor.js";
import { allUpstreamsOf } from "../../store/dependencies.js";
import { getDeployment, hasUnfinished } from "../../store/deployments.js";
import { listLinksToFollow, type StaleLink } from "../../store/references.js";
import { findStack, lockStackIfPresent, updateStack } from "../../store/stacks.js";
import type { Db } from "../../store/tables.js";
import { enqueue } from "../deployments/queue.js";
import { hashOfValue } from "../digest.js";
import type { Service } from "../service.js";
import { transactInBatches, type Transaction } from "../transaction.js";

const REQUESTER = "stale outputs";
/** The rest is left to the next sweep, so that the sweep's other work is not held up. */
const MOST_AT_ONCE = 500;

/** For the sweep. */
export async function queueStaleUps(service: Service): Promise<void> {
  const byStack = groupBy(await listLinksToFollow(service.store.db), (link) => link.stack_id);
  const untried = Object.entries(byStack).filter(([, links]) => markOf(links) !== links[0]?.stale_tried);
  const idle: string[] = [];
  for (const [id] of untried) {
    // An up that is under way will read the new outputs, or else leave the stack stale for a later sweep.
    if (!(await hasUnfinished(service.store.db, id, { operations: ["up", "destroy"] }))) idle.push(id);
    if (idle.length === MOST_AT_ONCE) break;
  }
  await transactInBatches(service, idle, async (tx, batch) => {
    for (const id of batch) await queueUp(tx, id);
  });
}

/** Stands for the outputs that an up would now read. */
function markOf(links: StaleLink[]): string {
  return hashOfValue(links.map(({ upstream_id, digest }) => [upstream_id, digest]));
}

async function queueUp(tx: Transaction, id: string): Promise<void> {
  const stack = await lockStackIfPresent(tx.db, id);
  if (!stack) return;
  const links = await listLinksToFollow(tx.db, id);
  if (links.length === 0 || markOf(links) === stack.stale_tried) return;
  await updateStack(tx.db, stack, { stale_tried: markOf(links) });

  const echoes = await Promise.all(links.map((link) => isEcho(tx.db, link)));
  if (echoes.every(Boolean)) return;
  await enqueue(tx, stack, {
    actor: stack.stale_actor ?? systemActor(REQUESTER),
    requestedBy: REQUESTER,
    operation: "up",
    origin: "stale",
    message: "Outputs that it reads have changed",
    options: { sameProgram: true },
  });
}

/** Whether the change came from this setting, within a cycle. Following it could send ups round that cycle for ever. */
async function isEcho(db: Db, link: StaleLink): Promise<boolean> {
  const lastUpdate = (await findStack(db, link.upstream_id))?.last_update;
  if (!lastUpdate || (await getDeployment(db, lastUpdate)).source !== "stale") return false;
  return (await allUpstreamsOf(db, link.upstream_id)).has(link.stack_id);
}
