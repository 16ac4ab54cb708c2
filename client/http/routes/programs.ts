import { z } from "zod";
import { StackyardError } from "../../../model/errors.js";
import { nameSchema } from "../../../model/request.js";
import { programSchema } from "../../../model/stack.js";
import { paged } from "../../../store/rows.js";
import { pageOf, paging, problems, type Routes } from "../shared.js";

export const programRoutes: Routes = (app, { api: { registry } }, done) => {
  const tags = ["Programs"];
  const querystring = z.strictObject({
    kind: programSchema.shape.kind.optional(),
    cursor: nameSchema.optional(),
    limit: paging.limit,
  });

  app.get(
    "/programs",
    {
      schema: {
        tags,
        summary: "List programs by name",
        querystring,
        response: { 200: pageOf(programSchema), ...problems },
      },
    },
    async ({ query: { kind, cursor = "", limit } }) => {
      const matching = (await registry.list()).filter(
        (program) => program.name > cursor && (kind ?? program.kind) === program.kind,
      );
      const { rows, next } = paged(matching, limit, (program) => program.name);
      return { items: rows, next };
    },
  );

  app.get(
    "/programs/:name",
    {
      schema: {
        tags,
        summary: "Read a program's schemas",
        params: z.object({ name: nameSchema }),
        response: { 200: programSchema, ...problems },
      },
    },
    async ({ params }) => {
      const entry = await registry.find(params.name).catch((error: unknown) => {
        throw error instanceof StackyardError && error.code === "unknown_program"
          ? new StackyardError("not_found", error.message)
          : error;
      });
      return entry.info;
    },
  );
  done();
};
