// The rights and guards that a deployment has to pass. `requireAllowed` runs when its request is accepted, when it
// begins, and in the claim of each step, since either can change while it waits. See docs/guides/guards.md.
import { StackyardError } from "../errors.js";
import { authorize, type Target } from "../identity/access.js";
import type { Actor } from "../identity/actor.js";
import { permissionToLoosen } from "../stacks/rules.js";
import type { Options } from "../stacks/spec.js";
import type { StackSettings } from "../stacks/stack.js";
import type { Block } from "../versions/versions.js";
import { endsStack, traitsOf, type Operation } from "./operations.js";
import type { Origin } from "./origins.js";

/** A deployment, or a request for one, as the guards see it. */
export interface GuardedWork {
  /** The actor, with its present rights. */
  actor: Actor;
  operation: Operation;
  origin: Origin;
  options: Options;
  program: string | null;
  /** The profiles that the stack has, and those that the request gives it. */
  profiles: string[];
  /** The version that it runs. */
  version: string | null;
}

/** The stack as it is now. */
interface GuardedStack {
  id: string;
  project: string;
  labels: Record<string, string>;
  settings: StackSettings;
  /** Names some of the stacks that depend on it. Undefined if none does. */
  dependents?: string;
  /** Whether its time to live has ended. */
  expired: boolean;
  version: string | null;
  /** Set if the version that the work runs is blocked. */
  block: Block | null;
}

export function permissionToRun(operation: Operation, options: Options = {}): "deploy" | "preview" | "signup" {
  const { previewOf, requestable } = traitsOf(operation);
  if (previewOf && requestable) return "preview";
  return options.signup ? "signup" : "deploy";
}

/** Throws unless the actor may run this operation on the stack, with this program and these profiles. */
export function authorizeWork(work: Omit<GuardedWork, "origin" | "version">, { project, labels }: Target): void {
  const { actor, operation, options, profiles, program } = work;
  authorize(actor, permissionToRun(operation, options), { project, labels, profiles, program });
}

/** Throws unless the work may go ahead on the stack. */
export function requireAllowed(work: GuardedWork, stack: GuardedStack): void {
  requireStillWanted(work, stack);
  authorizeWork(work, stack);
  // After a `forget`, an `up` would create everything again, and no approver sees the `forget`. So it takes the right
  // to lift approval.
  const passesApproval = traitsOf(work.operation).forgetsStack && stack.settings.requireApproval !== false;
  if (passesApproval) authorize(work.actor, permissionToLoosen(stack.settings), stack);
  if (endsStack(work.operation)) requireDestroyable(stack);
  requireVersionChangeAllowed(work, stack);
}

/** A stack that already runs a blocked version may go on with it, so that its inputs can still be changed. */
function requireVersionChangeAllowed({ operation, origin, version }: GuardedWork, stack: GuardedStack): void {
  const moves = traitsOf(operation).remembersRequest && version !== null && version !== stack.version;
  if (!moves) return;
  if (origin === "rollout" && stack.settings.pinned && stack.version !== null)
    throw pinnedError(stack.id, stack.version);
  if (stack.block) throw blockedError(version, stack.block);
}

export function pinnedError(stackId: string, version: string | null): StackyardError {
  return new StackyardError("stack_pinned", `${stackId} is pinned to the version ${version}.`);
}

/** Automatic work is dropped if the setting that caused it has been changed since. */
function requireStillWanted({ origin, operation }: GuardedWork, stack: GuardedStack): void {
  if (origin === "expiry" && !stack.expired) {
    throw new StackyardError("not_needed", "The stack's time to live was extended or removed.");
  }
  if (origin === "stale" && stack.settings.onStale !== "up") {
    throw new StackyardError("not_needed", "The stack's settings no longer ask for an update when it is stale.");
  }
  if (origin === "drift" && traitsOf(operation).changesResources && !stack.settings.drift?.repair) {
    throw new StackyardError("not_needed", "The stack's settings no longer ask for drift to be repaired.");
  }
}

function requireDestroyable({ id, settings, dependents }: GuardedStack): void {
  if (settings.protected) {
    throw new StackyardError("stack_protected", `${id} is protected. Turn off its protection in its settings first.`);
  }
  if (dependents !== undefined) {
    const message = `${id} cannot be removed while other stacks depend on it: ${dependents}.`;
    throw new StackyardError("has_dependents", message);
  }
}

export function blockedError(id: string, { by, reason }: Block): StackyardError {
  return new StackyardError("version_blocked", `The version ${id} was blocked by ${by}: ${reason}`);
}
