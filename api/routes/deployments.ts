import { z } from "zod";
import { deploymentSchema } from "../../model/deployments/deployment.js";
import { deploymentRequestSchema, rollbackRequestSchema, verdictSchema } from "../../model/deployments/request.js";
import { deploymentSearchSchema } from "../../model/deployments/search.js";
import { decideApproval } from "../../service/deployments/approvals.js";
import { cancelDeployment } from "../../service/deployments/cancel.js";
import { findDeployments, readDeployment } from "../../service/deployments/read.js";
import { retryDeployment } from "../../service/deployments/retry.js";
import { submitDeployment } from "../../service/deployments/submit.js";
import { rollBackStack } from "../../service/rollbacks/stack.js";
import { anyDeployScope, readOrOwnWork } from "../auth.js";
import { whileOpen } from "../context.js";
import { defineRoutes } from "../route.js";
import { noFields, pageOf, paging } from "../schemas.js";

export const deploymentRoutes = defineRoutes("Deployments", (router, { service, closing }) => {
  router.addQueuing("POST /stacks/:project/:stack/deployments", {
    summary: "Queue a deployment",
    needs: anyDeployScope,
    body: deploymentRequestSchema,
    handle: ({ actor, stackId, body, idempotencyKey }) =>
      submitDeployment(service, actor, { stackId, request: body, idempotencyKey }),
  });
  router.addQueuing("POST /stacks/:project/:stack/rollback", {
    summary: "Queue an up with the version and inputs of an earlier one",
    body: rollbackRequestSchema,
    handle: ({ actor, stackId, body, idempotencyKey }) => rollBackStack(service, actor, stackId, body, idempotencyKey),
  });
  router.addQueuing("POST /deployments/:id/retry", {
    summary: "Queue the same request and version again",
    needs: anyDeployScope,
    body: noFields,
    handle: ({ actor, params, idempotencyKey }) => retryDeployment(service, actor, params.id, idempotencyKey),
  });
  router.add("GET /deployments", {
    summary: "List deployments, newest first",
    query: deploymentSearchSchema.extend(paging),
    answer: pageOf(deploymentSchema),
    handle: ({ actor, query }) => findDeployments(service, actor, query),
  });
  router.add("GET /deployments/:id", {
    summary: "Read a deployment",
    needs: readOrOwnWork,
    query: z.strictObject({
      wait: z.coerce
        .number()
        .min(0)
        .max(3600)
        .optional()
        .describe("Seconds to wait for it to end or to await approval"),
    }),
    answer: deploymentSchema,
    handle: ({ actor, params, query: { wait }, reply }) =>
      readDeployment(service, actor, params.id, wait ? whileOpen(reply, closing, wait * 1000) : undefined),
  });
  router.add("POST /deployments/:id/cancel", {
    summary: "Cancel a deployment",
    needs: anyDeployScope,
    body: z.strictObject({ force: z.boolean().optional().describe("Kill the engine, which may leave orphans") }),
    answer: deploymentSchema,
    handle: ({ actor, params, body }) => cancelDeployment(service, actor, params.id, body.force ?? false),
  });
  router.add("POST /deployments/:id/approve", {
    summary: "Approve the changes that wait",
    needs: ["approve"],
    body: verdictSchema,
    answer: deploymentSchema,
    handle: ({ actor, params, body }) => decideApproval(service, actor, params.id, { ...body, decision: "approved" }),
  });
  router.add("POST /deployments/:id/reject", {
    summary: "Reject the changes that wait",
    needs: ["reject"],
    body: verdictSchema,
    answer: deploymentSchema,
    handle: ({ actor, params, body }) => decideApproval(service, actor, params.id, { ...body, decision: "rejected" }),
  });
});
