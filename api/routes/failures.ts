import { failureGroupSchema, failureScopeSchema } from "../../model/failures/failures.js";
import { findFailures } from "../../service/failures/read.js";
import { defineRoutes } from "../route.js";
import { pageOf, paging } from "../schemas.js";

export const failureRoutes = defineRoutes("Stacks", (router, { service }) => {
  router.add("GET /failures", {
    summary: "The stacks whose last update failed, grouped by cause, the largest group first",
    query: failureScopeSchema.extend(paging),
    answer: pageOf(failureGroupSchema),
    handle: ({ actor, query }) => findFailures(service, actor, query),
  });
});
