import { z } from "zod";
import { readFigures } from "../../../store/tallies.js";
import { renderMetrics } from "../metrics.js";
import { problems, type Routes } from "../shared.js";

/** These need no token, and name no stack. */
export const serviceRoutes: Routes = (app, { api: { store, temporal } }, done) => {
  const open = { tags: ["Service"], security: [] };
  const ok = z.object({ status: z.literal("ok") });

  app.get("/healthz", { schema: { ...open, summary: "The process is alive", response: { 200: ok } } }, () => ({
    status: "ok" as const,
  }));

  // Work is accepted without Temporal, so only the store decides readiness.
  const readiness = ok.extend({ temporal: z.enum(["ok", "unreachable"]) });
  app.get(
    "/readyz",
    { schema: { ...open, summary: "It can accept work", response: { 200: readiness, ...problems } } },
    async () => {
      await store.db.selectFrom("flags").select("name").limit(1).execute();
      return {
        status: "ok" as const,
        temporal: await temporal.ping(500).then(
          () => "ok" as const,
          () => "unreachable" as const,
        ),
      };
    },
  );

  app.get(
    "/metrics",
    { schema: { ...open, summary: "Prometheus metrics of the whole service" } },
    async (_request, reply) => reply.type("text/plain; version=0.0.4").send(renderMetrics(await readFigures(store.db))),
  );

  app.get("/openapi.json", { schema: { hide: true } }, () => app.swagger());
  done();
};
