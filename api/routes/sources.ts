import { z } from "zod";
import { limits } from "../../model/limits.js";
import { sourceStatusSchema, syncResultSchema } from "../../model/sources/source.js";
import { findSources, receiveWebhook, syncNow } from "../../service/sources/requests.js";
import { defineRoutes } from "../route.js";
import { noFields, pageOf } from "../schemas.js";

export const sourceRoutes = defineRoutes("Sources", (router, { service }) => {
  router.add("GET /sources", {
    summary: "List the sources of code",
    answer: pageOf(sourceStatusSchema),
    handle: ({ actor }) => findSources(service, actor),
  });
  router.add("POST /sources/:name/sync", {
    summary: "Read a source now, and answer once its newest versions can be deployed",
    body: noFields,
    answer: syncResultSchema,
    handle: ({ actor, params }) => syncNow(service, actor, params.name),
  });
});

/** A forge has no token. Its signature covers the body's bytes, so those are not parsed. */
export const forgeWebhookRoutes = defineRoutes("Sources", (router, { service }) => {
  router.app.removeAllContentTypeParsers();
  router.app.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, parsed) => parsed(null, body));
  router.add("POST /sources/:name/webhook", {
    summary: "For a forge's webhook, signed with the source's webhookSecret",
    open: true,
    status: 202,
    answer: z.object({}),
    options: { bodyLimit: limits.webhookBytes },
    handle: async ({ params, headers, body }) => {
      await receiveWebhook(service, params.name, { headers, body: Buffer.isBuffer(body) ? body : Buffer.alloc(0) });
      return {};
    },
  });
});
