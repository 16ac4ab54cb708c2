import { z } from "zod";
import { requireProject } from "../../../model/access.js";
import { deploymentSchema } from "../../../model/deployment.js";
import { StackyardError } from "../../../model/errors.js";
import { stackIdOf } from "../../../model/names.js";
import { deploymentRequestSchema, nameSchema, textSchema } from "../../../model/request.js";
import { isFinal, operations, statuses } from "../../../model/status.js";
import { decide } from "../../../store/approvals.js";
import { listDeployments, toDeployment } from "../../../store/deployment-views.js";
import { getDeployment } from "../../../store/rows.js";
import type { DeploymentRow } from "../../../store/tables.js";
import { stopDeployment } from "../../requests.js";
import { submit } from "../../submit.js";
import { projectsFor } from "../auth.js";
import {
  idParams,
  pageOf,
  paging,
  problems,
  stackParams,
  whileOpen,
  type Api,
  type IdRequest,
  type Routes,
} from "../shared.js";

export const idempotencyHeader = z.looseObject({ "idempotency-key": z.string().min(1).max(255).optional() });

export async function visibleDeployment({ store }: Api, request: IdRequest): Promise<DeploymentRow> {
  const row = await getDeployment(store.db, request.params.id);
  requireProject(request.caller, row.project);
  return row;
}

export const deploymentRoutes: Routes = (app, { api }, done) => {
  const { store, settings, watcher, temporal } = api;
  const tags = ["Deployments"];
  const one = { 200: deploymentSchema, ...problems };

  app.post(
    "/stacks/:project/:stack/deployments",
    {
      schema: {
        ...{
          tags,
          summary: "Queue a deployment",
          params: stackParams,
          headers: idempotencyHeader,
          body: deploymentRequestSchema,
        },
        response: { 202: deploymentSchema, ...problems },
      },
    },
    async ({ params, body, headers, caller }, reply) => {
      const key = headers["idempotency-key"];
      const row = await submit(api, {
        stackId: stackIdOf(params),
        request: body,
        caller,
        source: "api",
        idempotencyKey: key && `api ${key}`,
      });
      return reply.code(202).header("location", `/v1/deployments/${row.id}`).send(toDeployment(row, settings.temporal));
    },
  );

  const filters = z
    .strictObject({ project: nameSchema, stack: nameSchema, status: z.enum(statuses), operation: z.enum(operations) })
    .partial()
    .extend(paging);
  app.get(
    "/deployments",
    {
      schema: {
        tags,
        summary: "List deployments, newest first",
        querystring: filters,
        response: { 200: pageOf(deploymentSchema), ...problems },
      },
    },
    async ({ query: { project, stack, ...filter }, caller }) => {
      if (stack && !project) throw new StackyardError("invalid_request", "The filter `stack` goes with `project`.");
      const projects = projectsFor(caller, project);
      const place = project && stack ? { stackId: stackIdOf({ project, stack }) } : { projects };
      const { items, next } = await listDeployments(store.db, { ...filter, ...place });
      return { items: items.map((row) => toDeployment(row, settings.temporal)), next };
    },
  );

  const waiting = z.strictObject({
    wait: z.coerce.number().min(0).max(3600).optional().describe("Seconds to wait for it to end or to await approval"),
  });
  app.get(
    "/deployments/:id",
    { schema: { tags, summary: "Read a deployment", params: idParams, querystring: waiting, response: one } },
    async (request, reply) => {
      let row = await visibleDeployment(api, request);
      const open = request.query.wait ? whileOpen(reply, api.closing, request.query.wait * 1000) : undefined;
      while (open && !open.aborted && !isFinal(row.status) && row.status !== "awaiting_approval") {
        await watcher.changed(row.id, row.last_event, open);
        row = await getDeployment(store.db, row.id);
      }
      return toDeployment(row, settings.temporal);
    },
  );

  const force = z.strictObject({ force: z.boolean().optional().describe("Kill the engine, which may leave orphans") });
  app.post(
    "/deployments/:id/cancel",
    { schema: { tags, summary: "Cancel a deployment", params: idParams, body: force, response: one } },
    async (request) => {
      const { id } = await visibleDeployment(api, request);
      return toDeployment(await stopDeployment(api, id, request.body.force ?? false), settings.temporal);
    },
  );

  const verdict = z.strictObject({
    comment: textSchema.max(1000).optional(),
    digest: z.string().optional().describe("Refuse unless this is the digest of the changes that wait"),
  });
  for (const [action, decision] of [
    ["approve", "approved"],
    ["reject", "rejected"],
  ] as const) {
    app.post(
      `/deployments/:id/${action}`,
      {
        config: { scope: "approve" },
        schema: { tags, summary: `Record that it is ${decision}`, params: idParams, body: verdict, response: one },
      },
      async (request) => {
        const { id } = await visibleDeployment(api, request);
        const row = await decide(store.db, id, { ...request.body, decision, by: request.caller.name });
        void temporal.signalDeployment(id, "wake");
        return toDeployment(row, settings.temporal);
      },
    );
  }
  done();
};
