// The Kubernetes check, which is also called the health gate.
import { mapKeys } from "es-toolkit";
import { variableFor } from "../../engine/credentials/profiles/values.js";
import { keepTokensFresh } from "../../engine/runner/token-renewal.js";
import { withWorkspace } from "../../engine/workspace/workspace.js";
import { watchHealth, type WatchOptions } from "../../health/watch.js";
import type { Reading } from "../../model/checks/measurement.js";
import type { Renewal } from "../../model/credentials/federation.js";
import type { HealthVerdict, ObjectHealth } from "../../model/deployments/health.js";
import { bandOf, measure } from "../../model/deployments/progress.js";
import { messageOf } from "../../model/errors.js";
import { Masker } from "../../model/text/mask.js";
import { printable } from "../../model/text/printable.js";
import { readOnlyTest } from "../../programs/sandbox/sandbox.js";
import { recordHealth } from "../../service/deployments/steps.js";
import { resourcesOf } from "../../state/snapshot.js";
import type { Session } from "../session/session.js";
import { stepTimesOf, type Subject } from "./subject.js";

/** Watches the stack's Kubernetes objects until they are healthy, one fails, or the time is up. */
export async function measureKubernetes(subject: Subject): Promise<Reading> {
  const { context, row, signal, isStep } = subject;
  const session = await subject.session();
  const resources = resourcesOf(await subject.state());
  const options = gateOptions(subject);

  const renewals = await session.signTokens(options.timeoutMs);
  const sensitive = [...session.sensitive, ...renewals.map(({ token }) => token)];
  const textMasker = new Masker([...sensitive, ...session.stateSecrets]);
  const showMessage = (message: string): string => printable(textMasker.text(message));
  const record = isStep ? healthRecorder(subject, new Masker(sensitive), showMessage) : undefined;
  const onProgress = (seen: ObjectHealth[]): void => {
    // A write that fails is only logged, since the next one replaces it.
    record?.("watching", seen).catch((error: unknown) => {
      context.log.warn({ deployment: row.id }, `The health gate's progress was not recorded: ${messageOf(error)}`);
    });
  };

  const watching = { ...options, resources, seenBefore: isStep ? undefined : row.health?.objects, signal, onProgress };
  return withProfiles(session, renewals, async (surroundings) => {
    const { verdict, objects, message } = await watchHealth({ ...watching, ...surroundings });
    await record?.(verdict, objects);
    const unwell = objects.filter(({ status }) => status !== "Healthy");
    return { outcome: outcomeOf(verdict, unwell, isStep), value: unwell.length, message: showMessage(message) };
  });
}

/** Gives a kubeconfig's credential plugins the session's profiles, in a workspace of their own. */
function withProfiles<T>(
  { context, profiles, layout: { sandbox, pluginsDir } }: Session,
  renewals: Renewal[],
  work: (surroundings: Pick<WatchOptions, "env" | "files" | "confinement">) => Promise<T>,
): Promise<T> {
  const files = mapKeys(profiles.files, (_text, path) => variableFor(path));
  const layout = { env: profiles.env, files, homeLinks: profiles.homeLinks, pluginsDir, sandbox };
  return withWorkspace(context.workRoot, layout, ({ env, folder, wrapper }) => {
    const stopRenewing = keepTokensFresh(folder, renewals, (error) =>
      context.log.warn(`A token was not renewed: ${messageOf(error)}`),
    );
    const confinement = sandbox && { mayRead: readOnlyTest(sandbox), wrapper };
    return work({ env, files: profiles.files, confinement }).finally(stopRenewing);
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

/** Returns a function that masks what the gate sees, and writes it to the deployment in order. */
function healthRecorder(
  { context, row }: Subject,
  masker: Masker,
  showMessage: (message: string) => string,
): (verdict: string, seen: ObjectHealth[]) => Promise<void> {
  const loggedLines = new Set<string>();
  let lastWrite = Promise.resolve();
  return (verdict, seen) => {
    const masked = masker.json(seen) as unknown as ObjectHealth[];
    const objects = masked.map((object) => ({ ...object, message: showMessage(object.message) }));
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
    const notices = [...new Set(lines)].filter((line) => !loggedLines.has(line));
    for (const line of notices) loggedLines.add(line);

    const write = (): Promise<void> => recordHealth(context, row.id, { verdict, objects, progress, notices });
    lastWrite = lastWrite.then(write, write);
    return lastWrite;
  };
}
