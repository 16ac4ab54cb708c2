// The stack that is being measured. Most measurements need only its row, so the rest is read when first asked for.
import { once } from "es-toolkit";
import { hasMaskedValue, type StackValues } from "../../model/checks/template.js";
import { unwrapSecrets } from "../../state/secrets/values.js";
import { outputsOf, type State } from "../../state/snapshot.js";
import { labelsOf } from "../../store/labels.js";
import type { DeploymentRow, StackRow } from "../../store/tables.js";
import { timeLeftMs } from "../jobs/step-job.js";
import type { Context } from "../session/context.js";
import { openSession, type Session } from "../session/session.js";
import { findState } from "../state/read.js";

export class Subject {
  /** `row` is the stack's last `up`. When `signal` aborts, a measurement throws its reason. */
  constructor(
    readonly context: Context,
    readonly stack: StackRow,
    readonly row: DeploymentRow,
    readonly signal: AbortSignal,
  ) {}

  /** Whether the checks are a step of the `up`, which is still running. */
  get isStep(): boolean {
    return this.row.status === "running";
  }

  readonly session: () => Promise<Session> = once(() =>
    openSession(this.context, this.stack, this.isStep ? this.row : undefined),
  );

  /** With its secrets shown. */
  readonly state: () => Promise<State | undefined> = once(async () => findState(await this.session(), true));

  /** The values that a URL or a query can name: as they are, and with their secrets masked. */
  async valuesFor(template: string): Promise<[real: StackValues, shown: StackValues]> {
    const { context, stack, row } = this;
    const labels = template.includes("${labels.") ? await labelsOf(context.store.db, stack.id) : {};
    const shown = { project: stack.project, stack: stack.stack, labels, outputs: row.outputs ?? stack.outputs ?? {} };
    const state = hasMaskedValue(template, shown) ? await this.state() : undefined;
    return [state ? { ...shown, outputs: unwrapSecrets(outputsOf(state)) } : shown, shown];
  }
}

/** When a deployment's checks began, on whichever worker, and when its time limit ends them. */
export function stepTimesOf(context: Context, row: DeploymentRow): { startedAt: number; deadline: number } {
  const step = row.steps.find(({ name }) => name === "verifyHealth");
  const startedAt = step ? Date.parse(step.startedAt) : Date.now();
  return { startedAt, deadline: startedAt + timeLeftMs({ context, options: row.options }, row) };
}
