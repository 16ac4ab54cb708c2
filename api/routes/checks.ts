import {
  checkRequestSchema,
  measurementFilterSchema,
  measurementSchema,
  rolloutCheckSchema,
} from "../../model/checks/measurement.js";
import { findMeasurements, readRolloutChecks } from "../../service/checks/read.js";
import { requestChecks } from "../../service/checks/requests.js";
import { readOrOwnWork } from "../auth.js";
import { defineRoutes } from "../route.js";
import { pageOf, paging } from "../schemas.js";

const listing = { query: measurementFilterSchema.extend(paging), answer: pageOf(measurementSchema) };

export const checkRoutes = defineRoutes("Checks", (router, { service }) => {
  router.add("POST /stacks/:project/:stack/check", {
    summary: "Run a stack's checks now",
    status: 202,
    answer: checkRequestSchema,
    handle: ({ actor, stackId }) => requestChecks(service, actor, stackId),
  });
  router.add("GET /stacks/:project/:stack/measurements", {
    summary: "List the measurements of a stack's checks, newest first",
    ...listing,
    handle: ({ actor, stackId, query }) => findMeasurements(service, actor, { stack_id: stackId }, query),
  });
  router.add("GET /deployments/:id/measurements", {
    summary: "List the measurements of a deployment's checks, newest first",
    needs: readOrOwnWork,
    ...listing,
    handle: ({ actor, params, query }) => findMeasurements(service, actor, { deployment_id: params.id }, query),
  });
  router.add("GET /rollouts/:id/measurements", {
    summary: "List the measurements of a rollout's stacks, newest first",
    needs: readOrOwnWork,
    ...listing,
    handle: ({ actor, params, query }) => findMeasurements(service, actor, { rollout_id: params.id }, query),
  });
  router.add("GET /rollouts/:id/checks", {
    summary: "How each check stands on the stacks deployed so far",
    needs: readOrOwnWork,
    answer: pageOf(rolloutCheckSchema),
    handle: ({ actor, params }) => readRolloutChecks(service, actor, params.id),
  });
});
