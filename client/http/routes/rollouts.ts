import { z } from "zod";
import { requireProject } from "../../../model/access.js";
import {
  changeGroupSchema,
  memberStatuses,
  rolloutActions,
  rolloutMemberSchema,
  rolloutRequestSchema,
  rolloutSchema,
} from "../../../model/rollout.js";
import { getRollout, groupChanges, listMembers, listRollouts, toRollout } from "../../../store/rollouts.js";
import { fromJson, type RolloutRow } from "../../../store/tables.js";
import { actOnRollout } from "../../rollouts/actions.js";
import { createRollout } from "../../rollouts/create.js";
import { idParams as params, pageOf, paging, problems, type IdRequest, type Routes } from "../shared.js";

export const rolloutRoutes: Routes = (app, { api }, done) => {
  const { db } = api.store;
  const tags = ["Rollouts"];
  const one = { 200: rolloutSchema, ...problems };

  async function visible({ params, caller }: IdRequest): Promise<RolloutRow> {
    const row = await getRollout(db, params.id);
    for (const project of fromJson<string[]>(row.projects)) requireProject(caller, project);
    return row;
  }

  app.post(
    "/rollouts",
    {
      schema: {
        tags,
        summary: "Start a rollout",
        body: rolloutRequestSchema,
        response: { 202: rolloutSchema, ...problems },
      },
    },
    async ({ body: { set = {}, ...plan }, caller }, reply) =>
      reply.code(202).send(await toRollout(db, await createRollout(api, plan, set, caller))),
  );

  app.get(
    "/rollouts",
    {
      schema: {
        tags,
        summary: "List rollouts, newest first",
        querystring: z.strictObject(paging),
        response: { 200: pageOf(rolloutSchema), ...problems },
      },
    },
    ({ query, caller }) => listRollouts(db, { ...query, projects: caller.projects }),
  );

  app.get("/rollouts/:id", { schema: { tags, summary: "Read a rollout", params, response: one } }, async (request) =>
    toRollout(db, await visible(request)),
  );

  const querystring = z.strictObject({ status: z.enum(memberStatuses).optional(), ...paging });
  app.get(
    "/rollouts/:id/stacks",
    {
      schema: {
        tags,
        summary: "List its stacks in order",
        params,
        querystring,
        response: { 200: pageOf(rolloutMemberSchema), ...problems },
      },
    },
    async (request) => listMembers(db, (await visible(request)).id, request.query),
  );

  app.get(
    "/rollouts/:id/changes",
    {
      schema: {
        tags,
        summary: "A dry run's stacks, grouped by identical changes",
        params,
        response: { 200: pageOf(changeGroupSchema), ...problems },
      },
    },
    async (request) => ({ items: await groupChanges(db, (await visible(request)).id), next: null }),
  );

  for (const action of rolloutActions) {
    app.post(
      `/rollouts/:id/${action}`,
      {
        config: { scope: action === "approve" ? "approve" : "deploy" },
        schema: { tags, summary: `${action} a rollout`, params, response: one },
      },
      async (request) => toRollout(db, await actOnRollout(api, (await visible(request)).id, action, request.caller)),
    );
  }
  done();
};
