import type { Step } from "../model/deployment.js";
import { StackyardError } from "../model/errors.js";
import type { ObjectHealth } from "../model/health.js";
import { Masker } from "../model/mask.js";
import { bandOf, measure } from "../model/progress.js";
import { appendEvents, notice } from "../store/events.js";
import { updateDeployment, withDeployment } from "../store/rows.js";
import { stopOf } from "../store/runs.js";
import { recordSteps } from "../store/steps.js";
import { fromJson } from "../store/tables.js";
import type { Context } from "./context.js";
import { current } from "./current.js";
import { openSession } from "./engine/session.js";
import { exportState, resourcesOf } from "./engine/state.js";
import { timeLeftMs } from "./engine/step-job.js";
import { leaveIfUnwanted, reportProgress } from "./heartbeat.js";

/** Watches the stack's Kubernetes objects until they are healthy. Another worker can take it over at any point. */
export async function verifyHealth(context: Context, id: string): Promise<void> {
  const { store, settings } = context;
  await recordSteps(store.db, id, { name: "verifyHealth", status: "running" });
  const { row, stack } = await current(context, id);
  const session = await openSession(context, stack, row);
  const masker = new Masker(session.sensitive);
  const { timeoutSeconds, failOnSuspended } = {
    ...settings.health,
    ...(typeof session.options.health === "object" && session.options.health),
  };
  const startedAt = Date.parse(
    fromJson<Step[]>(row.steps).find((step) => step.name === "verifyHealth")?.startedAt ?? "",
  );
  // The Kubernetes client is large, and most workers' stacks may never need it.
  const [{ watchHealth }, state] = await Promise.all([import("./health/watch.js"), exportState(session, true)]);

  let writes = Promise.resolve();
  const said = new Set<string>();
  const record = (verdict: string, found: ObjectHealth[]): Promise<void> => {
    const objects = masker.json(found) as unknown as ObjectHealth[];
    const unwell = objects.filter(({ status }) => status !== "Healthy");
    const counts = {
      done: objects.length - unwell.length,
      total: objects.length,
      current: unwell[0] ? `${unwell[0].kind} ${unwell[0].name}` : null,
    };
    const progress = measure(bandOf("up", "verifyHealth"), { phase: "verifyHealth", ...counts });
    const lines = unwell.map(({ kind, name, status, message }) => `${kind} ${name} is ${status}: ${message}`);
    const news = lines.filter((line) => !said.has(line) && said.add(line)).map(notice);
    reportProgress(context, id, stack.id, progress);
    const write = (): Promise<void> =>
      withDeployment(store.db, id, async (trx, latest) => {
        if (latest.status !== "running") return;
        await updateDeployment(trx, latest, { health: JSON.stringify({ verdict, objects }) });
        await appendEvents(trx, latest, [...news, { type: "progress", data: progress }]);
      });
    return (writes = writes.then(write, write));
  };

  const stop = new AbortController();
  const poll = setInterval(() => void checkStop(context, id).catch((reason: unknown) => stop.abort(reason)), 200);
  try {
    const { verdict, objects, message } = await watchHealth({
      ...{ ...session.profiles, resources: resourcesOf(state), rules: settings.health.rules, failOnSuspended },
      timeoutMs: Math.max(0, Math.min(timeoutSeconds * 1000, timeLeftMs(session, row)) - (Date.now() - startedAt)),
      signal: stop.signal,
      onProgress: (found) => void record("watching", found).catch(() => undefined),
    });
    await record(verdict, objects);
    if (verdict === "degraded" || verdict === "timeout") throw new StackyardError("unhealthy", masker.text(message));
    await recordSteps(store.db, id, { name: "verifyHealth", status: "succeeded" });
  } finally {
    clearInterval(poll);
  }
}

async function checkStop({ store }: Context, id: string): Promise<void> {
  leaveIfUnwanted(false);
  if (await stopOf(store.db, id).catch(() => null)) throw new StackyardError("cancelled", "Cancelled on request.");
}
