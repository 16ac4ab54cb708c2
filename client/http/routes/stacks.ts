import { z } from "zod";
import { requireProject, requireScope } from "../../../model/access.js";
import { messageOf, StackyardError } from "../../../model/errors.js";
import type { JsonObject } from "../../../model/json.js";
import { parseStackId, stackIdOf } from "../../../model/names.js";
import { jsonObjectSchema, nameSchema, stackIdSchema, textSchema } from "../../../model/request.js";
import { stackPatchSchema, stackSchema, stackSummarySchema } from "../../../model/stack.js";
import { getStack } from "../../../store/rows.js";
import { patchStack } from "../../../store/stack-settings.js";
import { describeStack, listStacks } from "../../../store/stack-views.js";
import { fromJson } from "../../../store/tables.js";
import { syncSchedules } from "../../requests.js";
import { projectsFor } from "../auth.js";
import { flag, pageOf, paging, problems, stackParams as params, type Api, type Routes } from "../shared.js";

export const stackRoutes: Routes = (app, { api }, done) => {
  const { store, temporal } = api;
  const [tags, path] = [["Stacks"], "/stacks/:project/:stack"];
  const one = { 200: stackSchema, ...problems };
  const secrets = z.strictObject({ showSecrets: flag.optional().describe("Needs the scope `secrets`") });

  const filters = z
    .strictObject({
      project: nameSchema,
      selector: textSchema,
      program: nameSchema,
      drifted: flag,
      cursor: stackIdSchema,
    })
    .partial()
    .extend({ limit: paging.limit });
  app.get(
    "/stacks",
    {
      schema: {
        tags,
        summary: "List stacks by name",
        querystring: filters,
        response: { 200: pageOf(stackSummarySchema), ...problems },
      },
    },
    ({ query, caller }) => listStacks(store.db, { ...query, projects: projectsFor(caller, query.project) }),
  );

  app.get(
    path,
    { schema: { tags, summary: "Read a stack", params, querystring: secrets, response: one } },
    async ({ params, query, caller }) => {
      if (!query.showSecrets) return describeStack(store, stackIdOf(params), false);
      requireScope(caller, "secrets");
      return {
        ...(await describeStack(store, stackIdOf(params), true)),
        outputs: await outputsOf(api, stackIdOf(params), true),
      };
    },
  );

  app.get(
    `${path}/outputs`,
    {
      schema: {
        tags,
        summary: "The outputs of its last successful up",
        params,
        querystring: secrets,
        response: { 200: jsonObjectSchema, ...problems },
      },
    },
    ({ params, query, caller }) => {
      if (query.showSecrets) requireScope(caller, "secrets");
      return outputsOf(api, stackIdOf(params), query.showSecrets ?? false);
    },
  );

  const create = z.strictObject({ create: flag.optional().describe("Give settings to a stack before its first up") });
  app.patch(
    path,
    {
      schema: {
        tags,
        summary: "Change a stack's settings",
        params,
        querystring: create,
        body: stackPatchSchema,
        response: one,
      },
    },
    async ({ params, query, body, caller, log }) => {
      const id = stackIdOf(params);
      for (const other of body.dependsOn ?? []) requireProject(caller, parseStackId(other).project);
      await patchStack(store.db, id, body, caller, query.create ?? false);
      if (body.drift !== undefined)
        void syncSchedules(api, id).catch((error: unknown) => log.warn({ stack: id }, messageOf(error)));
      const stack = await describeStack(store, id, false);
      if (stack.queued > 0 && !stack.held) void temporal.wakeStack(id);
      return stack;
    },
  );
  done();
};

async function outputsOf({ store, temporal }: Api, id: string, showSecrets: boolean): Promise<JsonObject> {
  const { outputs } = await getStack(store.db, id);
  if (!showSecrets || !outputs?.includes("[secret]")) return fromJson<JsonObject>(outputs) ?? {};
  const sealed = await temporal.revealOutputs(id).catch((error: unknown) => {
    let cause = error;
    while (cause instanceof Error && cause.cause) cause = cause.cause;
    throw new StackyardError("unavailable", `Only a worker can decrypt outputs, and none did: ${messageOf(cause)}`);
  });
  return fromJson<JsonObject>(store.keys.open<string>(sealed, id));
}
