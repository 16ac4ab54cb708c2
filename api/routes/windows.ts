import { z } from "zod";
import { deploymentSchema } from "../../model/deployments/deployment.js";
import { rolloutSchema } from "../../model/rollouts/rollout.js";
import { freezeRequestSchema, freezeSchema, reasonSchema, windowUseSchema } from "../../model/windows/windows.js";
import {
  createFreeze,
  findFreezes,
  findWindows,
  liftFreeze,
  overrideDeployment,
  overrideRollout,
} from "../../service/windows/requests.js";
import { defineRoutes, idempotencyHeader } from "../route.js";
import { pageOf } from "../schemas.js";

export const windowRoutes = defineRoutes("Windows and freezes", (router, { service }) => {
  router.add("GET /windows", {
    summary: "List the maintenance windows, each with its stacks",
    answer: pageOf(windowUseSchema),
    handle: ({ actor }) => findWindows(service, actor),
  });
  router.add("GET /freezes", {
    summary: "List the freezes that have not ended",
    answer: pageOf(freezeSchema),
    handle: ({ actor }) => findFreezes(service, actor),
  });
  router.add("POST /freezes", {
    summary: "Keep rollouts, repairs and expiry from starting",
    headers: idempotencyHeader,
    body: freezeRequestSchema,
    answer: freezeSchema,
    handle: ({ actor, body, idempotencyKey }) => createFreeze(service, actor, body, idempotencyKey),
  });
  router.add("DELETE /freezes/:id", {
    summary: "Lift a freeze",
    answer: freezeSchema,
    handle: ({ actor, params }) => liftFreeze(service, actor, params.id),
  });
  router.add("POST /deployments/:id/override", {
    summary: "Let a queued deployment pass windows and freezes",
    body: z.strictObject({ reason: reasonSchema }),
    answer: deploymentSchema,
    handle: ({ actor, params, body }) => overrideDeployment(service, actor, params.id, body.reason),
  });
  router.add("POST /rollouts/:id/override", {
    summary: "Let a rollout pass windows and freezes",
    body: z.strictObject({ reason: reasonSchema }),
    answer: rolloutSchema,
    handle: ({ actor, params, body }) => overrideRollout(service, actor, params.id, body.reason),
  });
});
