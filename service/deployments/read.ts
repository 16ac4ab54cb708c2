import type { Deployment, DeploymentEvent, Page, Paging } from "../../model/deployments/deployment.js";
import type { DeploymentResult } from "../../model/deployments/plan.js";
import type { DeploymentSearch } from "../../model/deployments/search.js";
import { isFinal } from "../../model/deployments/status.js";
import { StackyardError } from "../../model/errors.js";
import { stackFilterFor } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { stackIdOf } from "../../model/names.js";
import { getDeployment, listDeployments } from "../../store/deployments.js";
import { readEvents, readLogPieces } from "../../store/events.js";
import { toTime, type DeploymentRow } from "../../store/tables.js";
import { getVisibleDeployment, isLimitedByLabels } from "../identity/access.js";
import { identifyAgain } from "../identity/credentials.js";
import type { Service } from "../service.js";
import { waitOfDeployment } from "../windows/waits.js";
import { notice } from "./events.js";
import { toDeployment, toListedDeployment, toResult } from "./views.js";
import { whyStalled } from "./waiting.js";

/** An event stream sends a keep-alive at least this often. */
const KEEP_ALIVE_MS = 15_000;
/** How often a request that stays open has its rights looked up again. */
const RECHECK_MS = 2000;

async function requireStillVisible(service: Service, actor: Actor, id: string): Promise<void> {
  await getVisibleDeployment(service.store.db, await identifyAgain(service.store.db, actor), id);
}

/** Aborts when `open` does, or soon after the actor's token is revoked or loses sight of the deployment. */
function whileVisible(service: Service, actor: Actor, id: string, open: AbortSignal): AbortSignal {
  if (open.aborted || ((actor.sessionId ?? actor.tokenId) === undefined && !isLimitedByLabels(actor))) return open;
  const visible = new AbortController();
  const end = (): void => {
    clearInterval(timer);
    visible.abort();
  };
  const timer = setInterval(() => void requireStillVisible(service, actor, id).catch(end), RECHECK_MS);
  open.addEventListener("abort", end, { once: true });
  return visible.signal;
}

/** With `open`, it returns once the deployment is over or awaits approval, or when that signal aborts. */
export async function readDeployment(
  service: Service,
  actor: Actor,
  id: string,
  open?: AbortSignal,
): Promise<Deployment> {
  let row = await getVisibleDeployment(service.store.db, actor, id);
  const waiting = open && whileVisible(service, actor, id, open);
  while (waiting && !waiting.aborted && !isFinal(row.status) && row.status !== "awaiting_approval") {
    await service.watcher.changed(id, row.last_event, waiting);
    row = await getDeployment(service.store.db, id);
  }
  if (waiting) await requireStillVisible(service, actor, id);
  const deployment = { ...toDeployment(service, row), wait: await waitOfDeployment(service.store.db, row) };
  const outage = await whyStalled(service, actor, row);
  return outage ? { ...deployment, progress: { ...deployment.progress, current: outage } } : deployment;
}

/** For workflows, whose histories should hold only a summary. */
export async function readResult({ store }: Service, id: string): Promise<DeploymentResult> {
  return toResult(await getDeployment(store.db, id));
}

/** Newest first, and without their requests and diffs. */
export async function findDeployments(
  service: Service,
  actor: Actor,
  query: Paging & DeploymentSearch,
): Promise<Page<Deployment>> {
  const { project, stack, ...search } = query;
  if (stack && !project) throw new StackyardError("invalid_request", "The filter `stack` goes with `project`.");
  const { reach, projects } = stackFilterFor(actor, "read", project);
  const stacks = project && stack ? { reach, stackId: stackIdOf({ project, stack }) } : { reach, projects };
  const { items, next } = await listDeployments(service.store.db, { ...search, ...stacks }, query);
  const toItem = async (row: DeploymentRow): Promise<Deployment> => ({
    ...toListedDeployment(service, row),
    wait: await waitOfDeployment(service.store.db, row),
  });
  return { items: await Promise.all(items.map(toItem)), next };
}

/**
 * The events after the one numbered `after`, in batches, until the deployment is over or `open` aborts. An empty batch
 * means that nothing has happened for a while. It returns null if no more events will ever come.
 */
export async function followEvents(
  service: Service,
  actor: Actor,
  id: string,
  after: number,
  open: AbortSignal,
): Promise<AsyncGenerator<DeploymentEvent[]> | null> {
  const { store, watcher } = service;
  const first = await getVisibleDeployment(store.db, actor, id);
  if (isFinal(first.status) && (after >= first.last_event || first.pruned)) return null;
  const visible = whileVisible(service, actor, id, open);

  async function* batches(): AsyncGenerator<DeploymentEvent[]> {
    let toldOfOutage = false;
    while (!visible.aborted) {
      // The status is read first: if it is final, all its events are there to be read next.
      const row = await getDeployment(store.db, id);
      const batch = await readEvents(store.db, id, after);
      const last = batch.at(-1);
      if (last) {
        after = last.seq;
        yield batch;
        continue;
      }
      if (isFinal(row.status)) return;
      const outage = await whyStalled(service, actor, row);
      // This event is not stored, so it repeats the number of the last one.
      if (outage && !toldOfOutage) yield [{ ...notice(outage), seq: after, time: toTime(Date.now()) }];
      toldOfOutage = outage !== undefined;
      const changed = await watcher.changed(id, after, visible, KEEP_ALIVE_MS);
      if (!changed) yield [];
    }
  }
  return batches();
}

/** The log as far as it has got, in pieces. */
export async function readLog(
  service: Service,
  actor: Actor,
  id: string,
  open: AbortSignal,
): Promise<AsyncGenerator<string>> {
  const row = await getVisibleDeployment(service.store.db, actor, id);
  const visible = whileVisible(service, actor, id, open);

  async function* pieces(): AsyncGenerator<string> {
    if (row.pruned) yield "stackyard: this log is past the retention time, and has been pruned\n";
    for await (const text of readLogPieces(service.store.db, row.id, 0, row.last_event)) {
      // Throwing breaks the connection, so that the client does not mistake a part for the whole log.
      visible.throwIfAborted();
      yield text;
    }
    const outage = await whyStalled(service, actor, row);
    if (outage) yield `stackyard: ${outage}\n`;
  }
  return pieces();
}
