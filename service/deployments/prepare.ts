// Validates a request, chooses its version, and has the program check its inputs. That runs users' code and can be slow,
// so it comes before the transaction that accepts the request.
import { basisOfRevision } from "../../model/deployments/basis.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { originTraitsOf } from "../../model/deployments/origins.js";
import { NO_REVISION } from "../../model/deployments/request.js";
import { mustExistError, stackNotFound, StackyardError } from "../../model/errors.js";
import { mayUseProfile } from "../../model/identity/access.js";
import type { Actor } from "../../model/identity/actor.js";
import { requireOnlyDeclared } from "../../model/identity/signup.js";
import { parseStackId, requireOwnUrn } from "../../model/names.js";
import type { Settings } from "../../model/settings.js";
import { withoutShared } from "../../model/shared-values/layer.js";
import { requireNoMasks } from "../../model/stacks/masked-spec.js";
import { applyIntent, splitRequest, type Spec } from "../../model/stacks/spec.js";
import type { Service } from "../service.js";
import { takesSharedValues, withSharedFor } from "../shared-values/layer.js";
import { chooseVersion } from "../versions/choose.js";
import { checkProgram, openProgram } from "../versions/open.js";
import type { Authorized } from "./authorize.js";
import { basisOf, checkBasis } from "./basis.js";

/** The fields that only an operation which runs the program takes. */
const programFields = ["labels", "replace", "dependsOn"] as const;

/** A request whose `change` and `spec` have their version, and whose inputs the program has accepted. */
export type Prepared = Omit<Authorized, "stack" | "exists">;

export async function prepare(service: Service, authorized: Authorized): Promise<Prepared> {
  const { store, settings } = service;
  const { stack, exists, ...submission } = authorized;
  const { stackId, request, actor, origin, before, carried = [], rollout } = submission;
  const { operation, ifRevision, ifPlan } = request;
  const name = parseStackId(stackId);

  // The basis is checked first, since a request for a stack that has moved on may fail in many other ways.
  if (ifRevision === NO_REVISION && exists) throw existsError(stackId);
  const hasRevision = ifRevision !== undefined && ifRevision !== NO_REVISION;
  let basis = hasRevision ? { ...basisOfRevision(ifRevision), strict: true } : submission.basis;
  if (ifPlan !== undefined) {
    if (!traitsOf(operation).destroysStack) throw new StackyardError("invalid_request", "Only a destroy has a plan.");
    basis = { ...(basis ?? basisOf(stack)), plan: ifPlan };
  }
  if (stack) await checkBasis(store, { basis, operation, rolloutId: rollout?.id }, stack);
  requireValidFor(authorized);
  requireNoMasks(splitRequest(request).change, before);
  requireKnownProfiles(request.profiles ?? [], settings, actor);

  const mayFollow = originTraitsOf(origin).direct && !stack?.pinned && !submission.revert;
  const choice = await chooseVersion(service, { ...request, spec: submission.spec, mayFollow });
  const change = { ...submission.change, ...choice };
  const intent = { changes: [...carried, change] };
  let spec = applyIntent(before, intent, name.project);
  if (submission.options.signup) await checkSignupInputs(service, actor, before, spec);
  if (takesSharedValues(operation, origin, intent)) {
    spec = await withSharedFor(store, rollout?.id, stackId, spec, request.labels);
  }
  if (traitsOf(operation).runsProgram) spec = (await checkProgram(service, { ...spec, check: undefined }, name)).spec;
  return { ...submission, basis, change, spec };
}

export function existsError(id: string): StackyardError {
  return new StackyardError("superseded", `There is already a stack ${id}.`);
}

/** Throws if the request's fields do not fit its operation, or it needs a stack that is not there. */
function requireValidFor({ stackId, request, origin, options, stack, exists, before }: Authorized): void {
  const { runsProgram, movesState } = traitsOf(request.operation);
  const misplaced = runsProgram ? undefined : programFields.find((field) => request[field] !== undefined);
  if (misplaced)
    throw new StackyardError("invalid_request", `Only an update or a preview can be given "${misplaced}".`);
  for (const [index, urn] of (request.replace ?? []).entries()) requireOwnUrn(stackId, urn, `replace.${index}`);
  if (!exists && !runsProgram && !movesState) throw stackNotFound(stackId);
  if (!stack?.program && originTraitsOf(origin).needsDeployedStack && !options.mayCreate) throw stackNotFound(stackId);
  if (request.mustExist && before.program === null) throw mustExistError(stackId);
}

export async function checkSignupInputs(service: Service, actor: Actor, before: Spec, after: Spec): Promise<void> {
  const { entry } = await openProgram(service, after);
  const schema = entry.info.inputs?.properties;
  const declared = entry.kind === "project" ? entry.project.declaredConfig : Object.keys(schema ?? {});
  requireOnlyDeclared(actor, declared, withoutShared(before).inputs, withoutShared(after).inputs);
}

export function requireKnownProfiles(profiles: string[], settings: Settings, actor: Actor): void {
  const unknown = profiles.find((profile) => !Object.hasOwn(settings.profiles, profile));
  if (unknown === undefined) return;
  const offered = Object.keys(settings.profiles).filter((profile) => mayUseProfile(actor, profile));
  const message = `There is no profile "${unknown}". The profiles are: ${offered.join(", ") || "none"}.`;
  throw new StackyardError("unknown_profile", message);
}
