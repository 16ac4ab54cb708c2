// `versionOf` and `withInputs`, with which a deployment or a rollout ships what another stack runs.
import { omit } from "es-toolkit";
import type { DeploymentRequest } from "../../model/deployments/request.js";
import { StackyardError } from "../../model/errors.js";
import type { Actor } from "../../model/identity/actor.js";
import type { JsonObject } from "../../model/json.js";
import type { Spec } from "../../model/stacks/spec.js";
import { requireStaysSecret, secretPathsOf, withCarriedInputs } from "../../model/versions/carried-inputs.js";
import { findLastAppliedUp, isPartlyDestroyed } from "../../store/deployments.js";
import { getStack } from "../../store/stacks.js";
import type { Store } from "../../store/store.js";
import { auditSecretRead } from "../audit/record.js";
import { authorizeStack } from "../identity/access.js";
import type { Service } from "../service.js";
import { openProgram } from "./open.js";

type CodeRequest = Pick<DeploymentRequest, "versionOf" | "withInputs" | "program" | "version" | "set">;

/**
 * Returns the request with the other stack's program, version and inputs in place of `versionOf` and `withInputs`. From
 * then on it is an ordinary request, so a retry or a dry run that is shipped does not look at that stack again.
 */
export async function resolveVersionOf<Request extends CodeRequest>(
  service: Service,
  actor: Actor,
  request: Request,
): Promise<Request> {
  const { versionOf, withInputs } = request;
  if (versionOf === undefined) {
    if (withInputs) throw invalidRequest("To copy inputs, name the stack whose version to take.");
    return request;
  }
  if (request.version !== undefined)
    throw invalidRequest("Give either a version or a stack to take it from, not both.");
  await authorizeStack(service.store.db, actor, "read", versionOf);
  const spec = await runningSpecOf(service.store, versionOf, withInputs !== undefined);
  if (request.program !== undefined && request.program !== spec.program) {
    throw invalidRequest(`${versionOf} runs the program "${spec.program}", not "${request.program}".`);
  }
  const { program, version } = spec;
  const set = withInputs ? await carryInputs(service, actor, versionOf, spec, withInputs, request.set) : request.set;
  return { ...omit(request, ["versionOf", "withInputs"]), program, version, set } as Request;
}

function invalidRequest(message: string): StackyardError {
  return new StackyardError("invalid_request", message);
}

/** The version and the inputs come from one stored value, so they are always those of the same successful `up`. */
async function runningSpecOf({ db, keys }: Store, stackId: string, needsInputs: boolean): Promise<Spec> {
  const last = await findLastAppliedUp(db, stackId);
  const stack = await getStack(db, stackId);
  const spec = keys.open<Spec>(stack.good_spec ?? stack.spec, stackId);
  if (!spec || stack.version === null)
    throw invalidRequest(`${stackId} has no version yet. It gets one with its next update.`);
  const advice = `To ship its version anyway, ask for the version ${stack.version} itself.`;
  if (last && last.status !== "succeeded") {
    throw invalidRequest(`The last update of ${stackId}, ${last.id}, has not succeeded. ${advice}`);
  }
  if (needsInputs && last?.options.targets) {
    throw invalidRequest(
      `The last update of ${stackId}, ${last.id}, had targets, so its inputs may be applied in part.`,
    );
  }
  if (needsInputs && (await isPartlyDestroyed(db, stackId))) {
    throw invalidRequest(`${stackId} is partly destroyed, so it no longer runs with its inputs.`);
  }
  return { ...spec, version: spec.version ?? stack.version };
}

async function carryInputs(
  service: Service,
  actor: Actor,
  stackId: string,
  spec: Spec,
  paths: string[],
  set: JsonObject = {},
): Promise<JsonObject> {
  const secretPaths = secretPathsOf(spec, paths);
  if (secretPaths.length === 0) return withCarriedInputs(set, stackId, spec.inputs, paths);

  await authorizeStack(service.store.db, actor, "readSecrets", stackId);
  const patch = withCarriedInputs(set, stackId, spec.inputs, paths);
  const { entry } = await openProgram(service, spec);
  for (const path of secretPaths) requireStaysSecret(spec, entry.info.inputs, path);
  await auditSecretRead(service, actor, { stackId }, `the inputs ${secretPaths.join(", ")}`);
  return patch;
}
