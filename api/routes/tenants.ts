import { z } from "zod";
import { labelValueSchema, selectorSchema } from "../../model/deployments/request.js";
import { diagramSchema } from "../../model/stacks/diagram.js";
import { tenantSearchSchema, tenantSummarySchema } from "../../model/tenants/tenants.js";
import { readDiagram } from "../../service/graph/read.js";
import { findTenants } from "../../service/stacks/read.js";
import { defineRoutes } from "../route.js";
import { pageOf, paging } from "../schemas.js";

export const tenantRoutes = defineRoutes("Tenants", (router, { service }) => {
  router.add("GET /tenants", {
    summary: "List the values of a label, each with how many stacks have it",
    query: tenantSearchSchema.extend({ cursor: labelValueSchema.optional(), limit: paging.limit }),
    answer: pageOf(tenantSummarySchema),
    handle: ({ actor, query }) => findTenants(service, actor, query),
  });
  router.add("GET /diagram", {
    summary: "The links between the stacks that match, with those that are alike folded together",
    query: z.strictObject({ selector: selectorSchema.optional() }),
    answer: diagramSchema,
    handle: ({ actor, query }) => readDiagram(service, actor, query.selector),
  });
});
