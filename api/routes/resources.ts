import { z } from "zod";
import { idSchema, nameSchema, urnSchema } from "../../model/deployments/request.js";
import { historyEntrySchema, resourceSchema, resourceSearchSchema } from "../../model/resources/resources.js";
import { comparisonSchema } from "../../model/stacks/comparison.js";
import { compareDeployments, findHistory, findResources, findStackResources } from "../../service/resources/read.js";
import { defineRoutes } from "../route.js";
import { pageOf, paging } from "../schemas.js";

const filter = { ...resourceSearchSchema.shape, ...paging };

export const resourceRoutes = defineRoutes("Resources", (router, { service }) => {
  router.add("GET /resources", {
    summary: "Search the resources of every stack",
    query: z.strictObject({ project: nameSchema.optional(), ...filter }),
    answer: pageOf(resourceSchema),
    handle: ({ actor, query }) => findResources(service, actor, query),
  });
  router.add("GET /stacks/:project/:stack/resources", {
    summary: "List a stack's resources",
    query: z.strictObject(filter),
    answer: pageOf(resourceSchema),
    handle: ({ actor, stackId, query }) => findStackResources(service, actor, stackId, query),
  });
  router.add("GET /stacks/:project/:stack/history", {
    summary: "List the changes of a stack's resources, newest first",
    query: z.strictObject({ urn: urnSchema.optional().describe("Only this resource's"), ...paging }),
    answer: pageOf(historyEntrySchema),
    handle: ({ actor, stackId, query }) => findHistory(service, actor, stackId, query),
  });
  router.add("GET /deployments/:id/compare", {
    summary: "Compare its version, inputs and config with those of another deployment",
    query: z.strictObject({ from: idSchema.optional().describe("Default: the stack's last good up before it") }),
    answer: comparisonSchema,
    handle: ({ actor, params, query }) => compareDeployments(service, actor, params.id, query.from),
  });
});
