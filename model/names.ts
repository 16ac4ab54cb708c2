import { refusalAt, StackyardError } from "./errors.js";
import { limits, nameRule } from "./limits.js";

export interface StackName {
  project: string;
  stack: string;
}

export function isValidStackId(id: string): boolean {
  const names = id.split("/");
  return names.length === 2 && names.every((name) => limits.name.test(name));
}

/** Splits a stack's ID, `<project>/<stack>`. */
export function parseStackId(id: string): StackName {
  const [project = "", stack = "", ...rest] = id.split("/");
  if (!isValidStackId(id)) {
    const form = `"${id.slice(0, 220)}" is not of the form project/stack, such as shop/acme`;
    throw new StackyardError(
      "invalid_request",
      project && stack && rest.length === 0 ? `${form}: ${nameRule}.` : `${form}.`,
    );
  }
  return { project, stack };
}

export const stackIdOf = ({ project, stack }: StackName): string => `${project}/${stack}`;
export const stackWorkflowId = (stackId: string): string => `stack/${stackId}`;
export const deploymentWorkflowId = (id: string): string => `deployment/${id}`;
export const rolloutWorkflowId = (id: string): string => `rollout/${id}`;
export const driftScheduleId = (stackId: string): string => `drift/${stackId}`;

/** The pool of a stack or a worker that names none. */
export const DEFAULT_POOL = "default";

/** The task queue from which a pool's workers take the steps of its stacks. */
export const poolQueue = (taskQueue: string, pool: string = DEFAULT_POOL): string =>
  pool === DEFAULT_POOL ? taskQueue : `${taskQueue}/${pool}/steps`;
/** A rollout can span pools, so every worker serves this queue. */
export const rolloutQueue = (taskQueue: string): string => `${taskQueue}-rollouts`;
/** Engines have a task queue of their own, so that compensation never waits for an engine slot. */
export const engineQueue = (taskQueue: string): string => `${taskQueue}-engine`;

export const searchAttributes = {
  project: "StackyardProject",
  stack: "StackyardStack",
  operation: "StackyardOperation",
  status: "StackyardStatus",
} as const;

/** The type and name in `urn:pulumi:<stack>::<project>::<parent types$type>::<name>`. */
export function parseUrn(urn: string): { type: string; name: string } {
  const [, , types = "", ...name] = urn.split("::");
  return { type: types.slice(types.lastIndexOf("$") + 1), name: name.join("::") };
}

/** Throws unless the URN belongs to the stack. `field` is where the request has it. */
export function requireOwnUrn(stackId: string, urn: string, field: string): void {
  const { project, stack } = parseStackId(stackId);
  const prefix = `urn:pulumi:${stack}::${project}::`;
  if (urn.startsWith(prefix)) return;
  throw refusalAt(field, `That resource is not in ${stackId}, whose URNs start with ${prefix}`);
}

/** The engine makes these by itself, and leaves them out of its own counts. */
export function isDefaultProvider(urn: string): boolean {
  return /::pulumi:providers:[^:]+::default(_|$)/.test(urn);
}
