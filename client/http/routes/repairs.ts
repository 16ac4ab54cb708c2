import { z } from "zod";
import { deploymentSchema, orphanSchema } from "../../../model/deployment.js";
import { stackIdOf } from "../../../model/names.js";
import { nameSchema, textSchema } from "../../../model/request.js";
import { toDeployment } from "../../../store/deployment-views.js";
import { getOrphan, listOrphans, resolveOrphan } from "../../../store/orphans.js";
import { submit } from "../../submit.js";
import { projectsFor } from "../auth.js";
import { pageOf, paging, problems, stackParams as params, type Routes } from "../shared.js";
import { idempotencyHeader as headers } from "./deployments.js";

export const repairRoutes: Routes = (app, { api }, done) => {
  const { store, settings, temporal } = api;
  const [tags, path] = [["Repairs"], "/stacks/:project/:stack"];
  const [list, queued] = [
    { 200: pageOf(orphanSchema), ...problems },
    { 202: deploymentSchema, ...problems },
  ];
  const urn = textSchema.startsWith("urn:pulumi:");

  const filters = z.strictObject({ project: nameSchema.optional(), ...paging });
  app.get(
    "/orphans",
    { schema: { tags, summary: "List possible orphans", querystring: filters, response: list } },
    ({ query, caller }) => listOrphans(store.db, { ...query, projects: projectsFor(caller, query.project) }),
  );

  app.get(
    `${path}/orphans`,
    {
      schema: {
        tags,
        summary: "List a stack's possible orphans",
        params,
        querystring: z.strictObject(paging),
        response: list,
      },
    },
    ({ params, query }) => listOrphans(store.db, { ...query, stackId: stackIdOf(params) }),
  );

  const adoption = z.strictObject({ urn, id: textSchema.min(1).describe("The resource's ID in its cloud") });
  app.post(
    `${path}/orphans/adopt`,
    {
      schema: {
        tags,
        summary: "Queue the import of an orphan, ahead of other work",
        params,
        headers,
        body: adoption,
        response: queued,
      },
    },
    async ({ params, body, caller, headers }, reply) => {
      const [stackId, key] = [stackIdOf(params), headers["idempotency-key"]];
      await getOrphan(store.db, stackId, body.urn);
      const row = await submit(api, {
        ...{ stackId, caller, source: "api", idempotencyKey: key && `api ${key}` },
        ...{ request: { operation: "adopt" }, internal: { adopt: body } },
      });
      return reply.code(202).send(toDeployment(row, settings.temporal));
    },
  );

  app.post(
    `${path}/orphans/dismiss`,
    {
      schema: {
        tags,
        summary: "Drop the report of an orphan, and list those left",
        params,
        body: z.strictObject({ urn }),
        response: list,
      },
    },
    async ({ params, body, caller }) => {
      const stackId = stackIdOf(params);
      await resolveOrphan(store.db, { stackId, urn: body.urn }, "dismissed", caller.name);
      void temporal.wakeStack(stackId);
      return listOrphans(store.db, { stackId, limit: 500 });
    },
  );

  app.post(
    `${path}/unlock`,
    {
      schema: {
        tags,
        summary: "Queue the removal of every lock on the stack, whoever holds it",
        params,
        headers,
        response: queued,
      },
    },
    async ({ params, caller, headers }, reply) => {
      const key = headers["idempotency-key"];
      const row = await submit(api, {
        stackId: stackIdOf(params),
        request: { operation: "unlock" },
        caller,
        source: "api",
        idempotencyKey: key && `api ${key}`,
      });
      return reply.code(202).send(toDeployment(row, settings.temporal));
    },
  );
  done();
};
