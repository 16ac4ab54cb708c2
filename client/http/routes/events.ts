import { Readable } from "node:stream";
import { z } from "zod";
import { isFinal } from "../../../model/status.js";
import { readEvents } from "../../../store/events.js";
import { getDeployment } from "../../../store/rows.js";
import type { DeploymentRow } from "../../../store/tables.js";
import { idParams, whileOpen, type Api, type Routes } from "../shared.js";
import { visibleDeployment } from "./deployments.js";

const KEEP_ALIVE_MS: number = 15_000;
const seq = z.coerce
  .number()
  .int()
  .min(0)
  .max(2 ** 31 - 1)
  .optional();

export const eventRoutes: Routes = (app, { api }, done) => {
  const tags = ["Deployments"];
  const resume = { headers: z.looseObject({ "last-event-id": seq }), querystring: z.strictObject({ after: seq }) };

  app.get(
    "/deployments/:id/events",
    {
      schema: {
        tags,
        summary: "Server-sent events, each {seq, type, time, data}, until it is final",
        params: idParams,
        ...resume,
      },
    },
    async (request, reply) => {
      const row = await visibleDeployment(api, request);
      const after = request.headers["last-event-id"] ?? request.query.after ?? 0;
      // 204 is how a browser's EventSource is told not to reconnect.
      if (isFinal(row.status) && (after >= row.last_event || row.pruned)) return reply.code(204).send();
      reply.headers({ "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" });
      return reply.send(
        Readable.from(events(api, row.id, after, whileOpen(reply, api.closing)), { objectMode: false }),
      );
    },
  );

  app.get(
    "/deployments/:id/logs",
    { schema: { tags, summary: "The log so far, as plain text", params: idParams } },
    async (request, reply) => {
      const row = await visibleDeployment(api, request);
      reply.headers({ "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" });
      return reply.send(Readable.from(log(api, row), { objectMode: false }));
    },
  );
  done();
};

async function* events({ store, watcher }: Api, id: string, after: number, open: AbortSignal): AsyncGenerator<string> {
  yield "retry: 1000\n\n";
  while (!open.aborted) {
    // The status is read first: if it is final, its events are all there to be read next.
    const { status } = await getDeployment(store.db, id);
    const batch = await readEvents(store.db, id, after);
    if (batch.length > 0) {
      after = batch.at(-1)?.seq ?? after;
      yield batch.map((event) => `id: ${event.seq}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
    } else if (isFinal(status)) {
      return;
    } else if (!(await watcher.changed(id, after, open, KEEP_ALIVE_MS))) {
      yield ": still here\n\n";
    }
  }
}

async function* log({ store }: Api, row: DeploymentRow): AsyncGenerator<string> {
  if (row.pruned) yield "stackyard: this log is past the retention time, and has been pruned\n";
  for (let after = 0, more = true; more;) {
    const batch = await readEvents(store.db, row.id, after, "log");
    after = batch.at(-1)?.seq ?? after;
    more = batch.length > 0 && after < row.last_event;
    yield batch.map((event) => (event.type === "log" ? event.data.text : "")).join("");
  }
}
