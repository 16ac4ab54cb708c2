import { z } from "zod";
import { destroyPlanSchema } from "../../model/deployments/destroy-plan.js";
import { rollbackRequestSchema } from "../../model/deployments/request.js";
import { rollbackPlanSchema } from "../../model/rollbacks/plan.js";
import { planDestroy } from "../../service/deployments/destroy-plan.js";
import { planRollback } from "../../service/rollbacks/stack.js";
import { defineRoutes } from "../route.js";

export const planRoutes = defineRoutes("Plans", (router, { service }) => {
  router.add("GET /stacks/:project/:stack/destroy-plan", {
    summary: "What a destroy would delete or retain",
    answer: destroyPlanSchema,
    handle: ({ actor, stackId }) => planDestroy(service, actor, stackId),
  });
  router.add("GET /stacks/:project/:stack/rollback-plan", {
    summary: "What a rollback would go back to, and what it would change",
    query: z.strictObject({ to: rollbackRequestSchema.shape.to }),
    answer: rollbackPlanSchema,
    handle: ({ actor, stackId, query }) => planRollback(service, actor, stackId, query.to),
  });
});
