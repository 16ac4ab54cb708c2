// Which hooks a deployment runs, and what they are told.
import type { DeploymentHook } from "../deployments/deployment.js";
import type { Operation } from "../deployments/operations.js";
import type { Hook } from "./hook.js";

/** Each is one step of a deployment, however many hooks it has. They are in the order in which they run. */
export const hookSteps = { "before-up": "beforeUp", "after-up": "afterUp", "before-destroy": "beforeDestroy" } as const;
export type HookStep = (typeof hookSteps)[Hook["when"]];

export function isHookStep(step: string): step is HookStep {
  return Object.values<string>(hookSteps).includes(step);
}

const momentsOf: Partial<Record<Operation, Hook["when"][]>> = {
  up: ["before-up", "after-up"],
  destroy: ["before-destroy"],
};

/** What a deployment's plan holds of its hooks. */
export interface HookPlan {
  toRun: Pick<Hook, "name" | "when">[];
  /** Null for a stack's first version. */
  versionBefore: string | null;
  isRollback: boolean;
}

/** A change of version that has begun. `from` is null for a stack's first version. */
export interface VersionChange {
  from: string | null;
}

export interface Interruption {
  name: string;
  deploymentId: string;
  rolloutId: string | null;
  at: number;
  /** The sequence of the last deployment that the stack had accepted by then. */
  lastSequence: number;
}

/**
 * A stack takes a version as soon as an `up` starts to apply it. If that `up` fails, the next one completes the same
 * change, or the hooks that wait for a change of version would never run.
 */
export function versionChangeTo(
  version: string | null,
  stack: { version: string | null; version_change: VersionChange | null },
): VersionChange | null {
  return version === stack.version ? stack.version_change : { from: stack.version };
}

/** The hooks of an `up` or a destroy, as it starts. `skipped` has the names that its request passes over. */
export function listHooks(
  declared: Hook[],
  operation: Operation,
  changesVersion: boolean,
  skipped: string[],
): DeploymentHook[] {
  const reasonToSkip = ({ name, onlyOnVersionChange }: Hook): string | null => {
    if (skipped.includes(name)) return "The request skips it";
    return onlyOnVersionChange && !changesVersion ? "The version does not change" : null;
  };
  const inOrder = (momentsOf[operation] ?? []).flatMap((when) => declared.filter((hook) => hook.when === when));
  return inOrder.map((hook) => {
    const reason = reasonToSkip(hook);
    return { ...hook, status: reason ? "skipped" : "planned", reason, attempts: 0, startedAt: null, finishedAt: null };
  });
}

/** The hooks that are still to run, or that a preview says would. */
export function plannedOf(hooks: DeploymentHook[]): Hook[] {
  const planned = hooks.filter(({ status }) => status === "planned");
  return planned.map(({ status, reason, attempts, startedAt, finishedAt, ...hook }) => hook);
}

/** The hooks of a deployment that has ended: those whose turn never came are skipped. */
export function withoutPlanned(hooks: DeploymentHook[]): DeploymentHook[] {
  const reason = "The deployment ended before its turn";
  return hooks.map((hook) => (hook.status === "planned" ? { ...hook, status: "skipped", reason } : hook));
}
