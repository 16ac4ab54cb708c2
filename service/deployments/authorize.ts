// A request for a deployment, and the check of its actor's rights. That check comes before anything else, so that an
// actor without the rights learns nothing about the stack from an error or from its program.
import type { Basis } from "../../model/deployments/basis.js";
import { authorizeWork, permissionToRun } from "../../model/deployments/guards.js";
import { traitsOf, type Operation } from "../../model/deployments/operations.js";
import type { Origin } from "../../model/deployments/origins.js";
import type { DeploymentRequest } from "../../model/deployments/request.js";
import { hasNamedScope, isAllowed, refuseFor, requireSomewhere } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { newStackValuesOf, requireSignupFields } from "../../model/identity/signup.js";
import type { Json } from "../../model/json.js";
import { parseStackId } from "../../model/names.js";
import type { WaysBack } from "../../model/rollbacks/go-back.js";
import { applyIntent, splitRequest, type Options, type Spec, type StoredChange } from "../../model/stacks/spec.js";
import type { StateEdit } from "../../model/state/request.js";
import { findStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import type { Db, RolloutRow, StackRow } from "../../store/tables.js";
import { targetOfRequest } from "../identity/access.js";
import { forecastOf } from "./queue.js";

export interface Submission extends Pick<WaysBack, "undo" | "revert"> {
  stackId: string;
  request: Omit<DeploymentRequest, "operation"> & { operation: Operation };
  /** Default: `api`. */
  origin?: Origin;
  idempotencyKey?: string;
  rollout?: RolloutRow;
  /** The stack as it was seen, if the request was worked out from that. */
  basis?: Basis;
  /** For a state edit. */
  edits?: StateEdit[];
  /** For a retry: the changes that came before the request's own. */
  carried?: StoredChange[];
  /** Identifies the call for its idempotency key, if `request` is derived from it and may differ on a repeat. */
  askedFor?: Json;
  /** Options that no deployment request can set. */
  internal?: Pick<Options, "adopt" | "from" | "restore" | "restoreVersion" | "move" | "mayCreate" | "signup">;
}

export interface Authorized extends Submission {
  actor: Actor;
  origin: Origin;
  options: Options;
  /** The request's own change. */
  change: StoredChange;
  stack: StackRow | undefined;
  /** Whether the stack exists, or a queued `up` will create it. */
  exists: boolean;
  /** What the stack is expected to remember when this deployment starts. */
  before: Spec;
  /** The same with the request's changes applied. Its version is still to be chosen. */
  spec: Spec;
}

export async function authorizeRequest(store: Store, actor: Actor, given: Submission): Promise<Authorized> {
  const { stackId, origin = "api", undo, revert, carried = [] } = given;
  const { project } = parseStackId(stackId);
  const stack = await findStack(store.db, stackId);
  const { spec: before, exists } = await forecastOf(store, stack);
  const isSignup = origin === "api" && (await needsSignupScope(store.db, actor, given));
  const submission = isSignup ? asSignup(actor, given, before) : given;

  const { operation, labels } = submission.request;
  const split = splitRequest(submission.request);
  const options = { ...split.options, ...submission.internal };
  const change = { ...split.change, version: undefined, undo, revert };
  const spec = applyIntent(before, { changes: [...carried, change] }, project);

  // With `deploy` first, a token that lacks both scopes is told of the usual one.
  requireSomewhere(actor, isSignup ? ["signup"] : ["deploy", permissionToRun(operation, options)], project);
  const work = { actor, operation, options, program: spec.program, profiles: [...before.profiles, ...spec.profiles] };
  authorizeWork(work, await targetOfRequest(store.db, actor, stackId, labels));
  if (isSignup && before.program !== null && before.program !== spec.program) {
    refuseFor(actor, "may not change a stack's program");
  }
  return { ...submission, actor, origin, options, change, stack, exists, before, spec };
}

/** Whether this is an `up` by an actor that has the scope `signup`, and cannot use `deploy` on this stack. */
async function needsSignupScope(db: Db, actor: Actor, { stackId, request }: Submission): Promise<boolean> {
  if (!hasNamedScope(actor, "signup") || !traitsOf(request.operation).remembersRequest) return false;
  return !isAllowed(actor, "deploy", await targetOfRequest(db, actor, stackId, request.labels));
}

/** Limits the request to what `signup` allows, and adds the profiles and labels that its grant gives a new stack. */
function asSignup(actor: Actor, submission: Submission, before: Spec): Submission {
  const { request } = submission;
  requireSignupFields(actor, request);
  const program = request.program ?? before.program;
  const { profiles, labels } = before.program === null ? newStackValuesOf(actor, program) : {};
  // On a repeat the stack is no longer new and gets neither, so the request is identified as it was sent.
  const askedFor = ["signup", request];
  return { ...submission, request: { ...request, profiles, labels }, internal: { signup: true }, askedFor };
}
