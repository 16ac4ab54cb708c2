import type { EventBody, Step } from "../model/deployment.js";
import type { StepName } from "../model/plan.js";
import { bandOf, measure } from "../model/progress.js";
import { isFinal } from "../model/status.js";
import { appendEvents, notice } from "./events.js";
import { updateDeployment, withDeployment } from "./rows.js";
import { observe } from "./tallies.js";
import { fromJson, toTime, type Db, type DeploymentRow } from "./tables.js";

export interface StepUpdate {
  name: StepName;
  status: Step["status"];
  changes?: Step["changes"];
  /** For a step that is recorded only once it is over. */
  startedAt?: number;
  /** A line for the log. */
  say?: string;
}

/** A step has one entry on its deployment, however often it is tried. */
export async function setStep(trx: Db, row: DeploymentRow, update: StepUpdate): Promise<void> {
  const { name, status, changes = {} } = update;
  const steps = fromJson<Step[]>(row.steps);
  const earlier = steps.find((step) => step.name === name);
  const continues = earlier?.status === "running";
  const step: Step = {
    name,
    status,
    attempts: (earlier?.attempts ?? 0) + (continues || status === "skipped" ? 0 : 1),
    changes,
    startedAt: continues ? earlier.startedAt : toTime(update.startedAt ?? Date.now()),
    finishedAt: status === "running" ? null : toTime(Date.now()),
  };
  const next = earlier ? steps.map((other) => (other === earlier ? step : other)) : [...steps, step];
  await updateDeployment(trx, row, { steps: JSON.stringify(next) });

  const events: EventBody[] = [...(update.say ? [notice(update.say)] : []), { type: "step", data: step }];
  if (status === "running") {
    const counts = { phase: name, done: 0, total: null, current: null };
    events.push({ type: "progress", data: measure(bandOf(row.operation, name), counts) });
  } else if (status !== "skipped") {
    await observe(trx, "stackyard_step_duration_seconds", `step="${name}"`, Date.now() - Date.parse(step.startedAt));
  }
  await appendEvents(trx, row, events);
}

export function recordSteps(db: Db, id: string, ...updates: StepUpdate[]): Promise<void> {
  return withDeployment(db, id, async (trx, row) => {
    if (!isFinal(row.status)) for (const update of updates) await setStep(trx, row, update);
  });
}

export function recordEvents(db: Db, id: string, ...events: EventBody[]): Promise<void> {
  return withDeployment(db, id, async (trx, row) => {
    if (!isFinal(row.status)) await appendEvents(trx, row, events);
  });
}
