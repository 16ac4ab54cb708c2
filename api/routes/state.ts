import { z } from "zod";
import { deploymentSchema } from "../../model/deployment.js";
import { stackIdOf } from "../../model/names.js";
import { releaseRequestSchema, stateRequestSchema } from "../../model/state-request.js";
import { submitDeployment } from "../../service/deployments/submit.js";
import { purgeStack } from "../../service/stacks/purge.js";
import { readExportedState, submitStateEdit } from "../../service/state/requests.js";
import { sendQueued, type Routes } from "../context.js";
import { accepted, idempotencyHeader, idempotencyKeyOf, ok, queryBoolean, stackParams } from "../schemas.js";

const tags = ["State"];
const queued = { tags, params: stackParams, headers: idempotencyHeader, response: accepted(deploymentSchema) };

const edit = { ...queued, summary: "Queue edits of a stack's state, or its restore", body: stateRequestSchema };
const release = {
  ...queued,
  summary: "Queue the stack's removal from Stackyard. Its resources and its state stay",
  body: releaseRequestSchema,
};
const read = {
  tags,
  summary: "What `pulumi stack export` prints. Needs the scope `secrets`",
  params: stackParams,
  querystring: z.strictObject({ showSecrets: queryBoolean.optional().describe("Decrypt its secrets") }),
  response: ok(z.unknown()),
};
const purge = {
  tags,
  summary: "Erase all that is stored about a stack that is gone",
  params: stackParams,
  body: z.strictObject({}),
  response: ok(z.object({ deployments: z.number().describe("How many were erased") })),
};

export const stateRoutes: Routes = (app, { service }, done) => {
  app.post("/stacks/:project/:stack/state", { schema: edit }, async ({ actor, params, body, headers }, reply) =>
    sendQueued(reply, await submitStateEdit(service, actor, stackIdOf(params), body, idempotencyKeyOf(headers))),
  );

  app.get("/stacks/:project/:stack/state", { schema: read }, async ({ actor, params, query }, reply) => {
    const json = await readExportedState(service, actor, stackIdOf(params), query.showSecrets ?? false);
    return reply.type("application/json").send(json);
  });

  app.post("/stacks/:project/:stack/release", { schema: release }, async ({ actor, params, body, headers }, reply) => {
    const request = { ...body, operation: "release" } as const;
    const submission = { stackId: stackIdOf(params), request, idempotencyKey: idempotencyKeyOf(headers) };
    return sendQueued(reply, await submitDeployment(service, actor, { ...submission, source: "api" }));
  });

  app.post("/stacks/:project/:stack/purge", { schema: purge }, ({ actor, params }) =>
    purgeStack(service, actor, stackIdOf(params)),
  );
  done();
};
