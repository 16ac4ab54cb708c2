// The Kubernetes check, which is also called the health gate.
import type { WatchOptions } from "../../health/watch.js";
import type { Reading } from "../../model/checks/measurement.js";
import type { HealthVerdict, ObjectHealth } from "../../model/deployments/health.js";
import { bandOf, measure } from "../../model/deployments/progress.js";
import { messageOf } from "../../model/errors.js";
import { Masker } from "../../model/text/mask.js";
import { printable } from "../../model/text/printable.js";
import { recordHealth } from "../../service/deployments/steps.js";
import { resourcesOf } from "../../state/snapshot.js";
import type { DeploymentRow } from "../../store/tables.js";
import { withGateSurroundings } from "../jobs/gate-surroundings.js";
import type { Context } from "../session/context.js";
import type { Subject } from "./subject.js";
import { stepTimesOf } from "./times.js";

/** Watches the stack's Kubernetes objects until they are healthy, one fails, or the time is up. */
export async function measureKubernetes(subject: Subject): Promise<Reading> {
  const { context, row, signal, isStep } = subject;
  const session = await subject.session();
  const resources = resourcesOf(await subject.state());
  const options = gateOptions(subject);
  // The Kubernetes client is large, and a worker whose stacks have no Kubernetes objects never needs it.
  const { watchHealth } = await import("../../health/watch.js");

  return withGateSurroundings(session, options.timeoutMs, async (surroundings, tokens) => {
    const sensitive = [...session.sensitive, ...tokens];
    const textMasker = new Masker([...sensitive, ...session.stateSecrets]);
    const showMessage = (message: string): string => printable(textMasker.text(message));
    const recorder = isStep ? new HealthRecorder(context, row, new Masker(sensitive), showMessage) : undefined;
    const onProgress = (seen: ObjectHealth[]): void => recorder?.recordInBackground(seen);
    const { verdict, objects, message } = await watchHealth({
      ...options,
      ...surroundings,
      resources,
      seenBefore: isStep ? undefined : row.health?.objects,
      signal,
      onProgress,
    });
    await recorder?.record(verdict, objects);
    const unwell = objects.filter(({ status }) => status !== "Healthy");
    return { outcome: outcomeOf(verdict, unwell, isStep), value: unwell.length, message: showMessage(message) };
  });
}

/** A cluster that cannot be read right after an `up` fails it. Later, that says nothing of the change. */
function outcomeOf(verdict: HealthVerdict, unwell: ObjectHealth[], isStep: boolean): Reading["outcome"] {
  if (verdict === "healthy" || verdict === "suspended") return "passed";
  return !isStep && unwell.every(({ status }) => status === "Unknown") ? "inconclusive" : "failed";
}

/** The request's options override the settings. In a deployment the time counts from the step's first start. */
function gateOptions({ context, row, isStep }: Subject): Pick<WatchOptions, "rules" | "timeoutMs" | "failOnSuspended"> {
  const requested = typeof row.options.health === "object" ? row.options.health : {};
  const { rules, timeoutSeconds, failOnSuspended } = { ...context.settings.health, ...requested };
  if (!isStep) return { rules, failOnSuspended, timeoutMs: timeoutSeconds * 1000 };
  const { startedAt, deadline } = stepTimesOf(context, row);
  const endsAt = Math.min(startedAt + timeoutSeconds * 1000, deadline);
  return { rules, failOnSuspended, timeoutMs: Math.max(0, endsAt - Date.now()) };
}

/** Masks what the gate sees, and writes it to the deployment in order. */
class HealthRecorder {
  private readonly loggedLines: Set<string> = new Set();
  private lastWrite: Promise<void> = Promise.resolve();

  constructor(
    private readonly context: Context,
    private readonly row: DeploymentRow,
    private readonly masker: Masker,
    private readonly showMessage: (message: string) => string,
  ) {}

  /** A write that fails is only logged, since the next one replaces it. */
  recordInBackground(seen: ObjectHealth[]): void {
    this.record("watching", seen).catch((error: unknown) => {
      this.context.log.warn(
        { deployment: this.row.id },
        `The health gate's progress was not recorded: ${messageOf(error)}`,
      );
    });
  }

  record(verdict: string, seen: ObjectHealth[]): Promise<void> {
    const { context, row } = this;
    const masked = this.masker.json(seen) as unknown as ObjectHealth[];
    const objects = masked.map((object) => ({ ...object, message: this.showMessage(object.message) }));
    const unhealthy = objects.filter(({ status }) => status !== "Healthy");
    const [worst] = unhealthy;
    const progress = measure(bandOf(row.operation, "verifyHealth"), {
      phase: "verifyHealth",
      done: objects.length - unhealthy.length,
      total: objects.length,
      current: worst ? `${worst.kind} ${worst.name}` : null,
    });
    context.task.reportProgress(row.id, row.stack_id, progress);

    const lines = unhealthy.map(({ kind, name, status, message }) => `${kind} ${name} is ${status}: ${message}`);
    const notices = [...new Set(lines)].filter((line) => !this.loggedLines.has(line));
    for (const line of notices) this.loggedLines.add(line);

    const write = (): Promise<void> => recordHealth(context, row.id, { verdict, objects, progress, notices });
    this.lastWrite = this.lastWrite.then(write, write);
    return this.lastWrite;
  }
}
