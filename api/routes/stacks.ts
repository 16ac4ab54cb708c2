import { z } from "zod";
import {
  jsonObjectSchema,
  nameSchema,
  queryBoolean,
  selectorSchema,
  stackIdSchema,
} from "../../model/deployments/request.js";
import { failureGroupSchema, failureScopeSchema } from "../../model/failures/failures.js";
import { tenantSchema } from "../../model/fleet/fleet.js";
import { graphPageSchema } from "../../model/stacks/graph-page.js";
import { shownSettingsSchema } from "../../model/stacks/shown-settings.js";
import { stackPatchSchema, stackSchema, stackSearchSchema, stackSummarySchema } from "../../model/stacks/stack.js";
import { findFailures } from "../../service/failures/read.js";
import { exportStacks } from "../../service/fleet/export.js";
import { readGraphPage } from "../../service/graph/read.js";
import { configureStack, configureStacks } from "../../service/stacks/configure.js";
import { findStacks, readOutputs, readStack } from "../../service/stacks/read.js";
import { defineRoutes } from "../route.js";
import { pageOf, paging, secretsQuery } from "../schemas.js";

const cursor = z.union([stackIdSchema, z.string().regex(/^\d{1,9}$/)], "not a cursor of this list").optional();

export const stackRoutes = defineRoutes("Stacks", (router, { service }) => {
  router.add("GET /stacks", {
    summary: "List stacks by name",
    query: stackSearchSchema.extend({ cursor, limit: paging.limit }),
    answer: pageOf(stackSummarySchema).extend({ total: z.number().optional() }),
    handle: ({ actor, query }) => findStacks(service, actor, query),
  });
  router.add("GET /stacks/export", {
    summary: "List stacks as the rows of a list, whose apply changes nothing",
    query: stackSearchSchema.omit({ sort: true }).extend({ cursor: stackIdSchema.optional(), limit: paging.limit }),
    answer: pageOf(tenantSchema),
    handle: ({ actor, query }) => exportStacks(service, actor, query),
  });
  router.add("GET /stacks/:project/:stack", {
    summary: "Read a stack",
    query: secretsQuery,
    answer: stackSchema,
    handle: ({ actor, stackId, query }) => readStack(service, actor, stackId, query.showSecrets ?? false),
  });
  router.add("GET /stacks/:project/:stack/outputs", {
    summary: "The outputs of its last successful up",
    query: secretsQuery,
    answer: jsonObjectSchema,
    handle: ({ actor, stackId, query }) => readOutputs(service, actor, stackId, query.showSecrets ?? false),
  });
  router.add("GET /stacks/:project/:stack/graph", {
    summary: "Its upstreams, and a page of its dependents",
    query: z.strictObject({ cursor: stackIdSchema.optional(), limit: paging.limit }),
    answer: graphPageSchema,
    handle: ({ actor, stackId, query }) => readGraphPage(service, actor, stackId, query),
  });
  router.add("PATCH /stacks/:project/:stack", {
    summary: "Change a stack's settings",
    query: z.strictObject({ create: queryBoolean.optional().describe("Give settings to a stack before its first up") }),
    body: stackPatchSchema.extend({ ifSettings: shownSettingsSchema.optional() }),
    answer: stackSchema,
    handle: ({ actor, stackId, query, body }) => configureStack(service, actor, stackId, body, query.create ?? false),
  });
  router.add("PATCH /stacks", {
    summary: "Change the settings of every stack that matches",
    query: z.strictObject({ selector: selectorSchema, project: nameSchema, program: nameSchema }).partial(),
    body: stackPatchSchema,
    answer: z.object({ stacks: z.array(z.string()) }),
    handle: ({ actor, query, body }) => configureStacks(service, actor, query, body),
  });
  router.add("GET /failures", {
    summary: "The stacks whose last update failed, grouped by cause, the largest group first",
    query: failureScopeSchema.extend(paging),
    answer: pageOf(failureGroupSchema),
    handle: ({ actor, query }) => findFailures(service, actor, query),
  });
});
