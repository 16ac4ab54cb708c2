import type { EventBody, Progress, Step } from "../../model/deployments/deployment.js";
import type { ObjectHealth } from "../../model/deployments/health.js";
import type { StepName } from "../../model/deployments/plan.js";
import { bandOf, measure } from "../../model/deployments/progress.js";
import { isFinal } from "../../model/deployments/status.js";
import { updateDeployment, withDeployment } from "../../store/deployments.js";
import { observeDuration } from "../../store/metrics.js";
import { toTime, type Db, type DeploymentRow } from "../../store/tables.js";
import type { Service } from "../service.js";
import { appendEvents, notice } from "./events.js";

interface StepUpdate {
  name: StepName;
  status: Step["status"];
  changes?: Step["changes"];
  /** For a step that is recorded only once it is over. */
  startedAt?: number;
  /** A line for the deployment's log. */
  notice?: string;
  /** What a step that often has nothing to do has done. */
  note?: string;
}

/** A step has one entry on its deployment, however often it is tried. The caller's transaction holds the row. */
export async function setStep(trx: Db, row: DeploymentRow, update: StepUpdate): Promise<void> {
  const { name, status, changes = {} } = update;
  const { steps } = row;
  const earlier = steps.find((step) => step.name === name);
  const wasRunning = earlier?.status === "running";
  const isNewAttempt = !wasRunning && status !== "skipped";
  // A step that has succeeded can run again, such as the preview after an approval. That is no retry.
  const retries = (earlier?.retries ?? 0) + Number(isNewAttempt && earlier?.status === "failed");
  const note = update.note ?? earlier?.note;
  const step: Step = {
    name,
    status,
    attempts: (earlier?.attempts ?? 0) + Number(isNewAttempt),
    ...(retries > 0 && { retries }),
    ...(note && { note }),
    changes,
    startedAt: wasRunning ? earlier.startedAt : toTime(update.startedAt ?? Date.now()),
    finishedAt: status === "running" ? null : toTime(Date.now()),
  };
  const updated = earlier ? steps.with(steps.indexOf(earlier), step) : [...steps, step];
  await updateDeployment(trx, row, { steps: updated });

  const events: EventBody[] = update.notice ? [notice(update.notice)] : [];
  events.push({ type: "step", data: step });
  if (status === "running") {
    const counts = { phase: name, done: 0, total: null, current: null };
    events.push({ type: "progress", data: measure(bandOf(row.operation, name), counts) });
  } else if (status !== "skipped") {
    const durationMs = Date.now() - Date.parse(step.startedAt);
    await observeDuration(trx, "stackyard_step_duration_seconds", { step: name }, durationMs);
  }
  await appendEvents(trx, row, events);
}

/** Records a step of a deployment, unless it is over. */
export function recordStep({ store }: Service, id: string, update: StepUpdate): Promise<void> {
  return withDeployment(store.db, id, async (trx, row) => {
    if (!isFinal(row.status)) await setStep(trx, row, update);
  });
}

interface HealthReport {
  verdict: string;
  objects: ObjectHealth[];
  progress: Progress;
  /** Lines for the deployment's log. */
  notices: string[];
}

/** Records what the health gate has seen so far. */
export function recordHealth({ store }: Service, id: string, report: HealthReport): Promise<void> {
  const { verdict, objects, progress, notices } = report;
  return withDeployment(store.db, id, async (trx, row) => {
    if (row.status !== "running") return;
    await updateDeployment(trx, row, { health: { verdict, objects } });
    await appendEvents(trx, row, [...notices.map(notice), { type: "progress", data: progress }]);
  });
}
