import { capitalize } from "es-toolkit";
import { z } from "zod";
import { queryBoolean } from "../../model/deployments/request.js";
import { isRetry, retryRequestSchema } from "../../model/failures/retry.js";
import { applyRequestSchema, applyResultSchema } from "../../model/fleet/fleet.js";
import { isObject } from "../../model/json.js";
import { limits } from "../../model/limits.js";
import { rolloutProposalSchema, rolloutRollbackSchema } from "../../model/rollouts/proposal.js";
import {
  changeGroupSchema,
  memberStatuses,
  rolloutActions,
  rolloutMapSchema,
  rolloutMemberSchema,
  rolloutRequestSchema,
  rolloutSchema,
  rolloutStatuses,
  shipRequestSchema,
  steeringSchema,
} from "../../model/rollouts/rollout.js";
import { permissionFor } from "../../model/rollouts/rules.js";
import { applyTenants } from "../../service/fleet/apply.js";
import { proposeRolloutRollback } from "../../service/rollbacks/rollout.js";
import {
  findRollouts,
  readChangeGroups,
  readMembers,
  readRollout,
  readRolloutMap,
} from "../../service/rollouts/read.js";
import { proposeRollout, requestRollout } from "../../service/rollouts/requests.js";
import { steerRollout } from "../../service/rollouts/steer.js";
import { anyDeployScope, readOrOwnWork } from "../auth.js";
import { defineRoutes, idempotencyHeader } from "../route.js";
import { pageOf, paging } from "../schemas.js";
import { validatorCompiler } from "../validation.js";

/** A body is validated as the one form that it is meant to be, so that an error does not describe both. */
function formOf(body: unknown): z.ZodType {
  if (!isObject(body)) return rolloutRequestSchema;
  if ("from" in body) return shipRequestSchema;
  return isRetry(body) ? retryRequestSchema : rolloutRequestSchema;
}

export const rolloutRoutes = defineRoutes("Rollouts", (router, { service }) => {
  const starting = {
    needs: anyDeployScope,
    body: z.union([rolloutRequestSchema, shipRequestSchema, retryRequestSchema]),
    options: { validatorCompiler: validatorCompiler(formOf) },
  };
  router.add("POST /rollouts", {
    ...starting,
    summary: "Start a rollout. With `from` it ships a dry run, and with `failed` or `cause` it retries failures",
    headers: idempotencyHeader,
    status: 202,
    answer: rolloutSchema,
    handle: ({ actor, body, idempotencyKey }) => requestRollout(service, actor, body, idempotencyKey),
  });
  router.add("POST /rollouts/proposal", {
    ...starting,
    summary: "Say which stacks, versions and values that request would take, and start nothing",
    answer: rolloutProposalSchema,
    handle: ({ actor, body }) => proposeRollout(service, actor, body),
  });
  router.add("POST /apply", {
    summary: "Make the fleet match a list of tenants, or say what that would take",
    needs: anyDeployScope,
    body: applyRequestSchema,
    answer: applyResultSchema,
    options: { bodyLimit: limits.listBytes },
    handle: ({ actor, body }) => applyTenants(service, actor, body),
  });
  router.add("GET /rollouts", {
    summary: "List rollouts, newest first",
    query: z.strictObject({ status: z.enum(rolloutStatuses).optional(), ...paging }),
    answer: pageOf(rolloutSchema),
    handle: ({ actor, query }) => findRollouts(service, actor, query),
  });
  router.add("GET /rollouts/:id", {
    summary: "Read a rollout",
    needs: readOrOwnWork,
    answer: rolloutSchema,
    handle: ({ actor, params }) => readRollout(service, actor, params.id),
  });
  router.add("GET /rollouts/:id/stacks", {
    summary: "List its stacks in order",
    needs: readOrOwnWork,
    query: z.strictObject({ status: z.enum(memberStatuses).optional(), ...paging }),
    answer: pageOf(rolloutMemberSchema),
    handle: ({ actor, params, query }) => readMembers(service, actor, params.id, query),
  });
  router.add("GET /rollouts/:id/map", {
    summary: "The status of all its stacks at once",
    needs: readOrOwnWork,
    query: z.strictObject({ names: queryBoolean.optional().describe("With the stacks' IDs") }),
    answer: rolloutMapSchema,
    handle: ({ actor, params, query }) => readRolloutMap(service, actor, params.id, query.names ?? false),
  });
  router.add("GET /rollouts/:id/changes", {
    summary: "The stacks of a dry run or a drift check, grouped by identical changes",
    needs: readOrOwnWork,
    answer: pageOf(changeGroupSchema),
    handle: ({ actor, params }) => readChangeGroups(service, actor, params.id),
  });
  router.add("GET /rollouts/:id/rollback", {
    summary: "Say what rolling it back would change",
    answer: rolloutRollbackSchema,
    handle: ({ actor, params }) => proposeRolloutRollback(service, actor, params.id),
  });
  for (const action of rolloutActions) {
    router.add(`POST /rollouts/:id/${action}`, {
      summary: `${capitalize(action)} a rollout`,
      needs: action === "cancel" ? anyDeployScope : [permissionFor(action)],
      body: steeringSchema,
      answer: rolloutSchema,
      handle: ({ actor, params, body }) => steerRollout(service, actor, params.id, action, body),
    });
  }
});
