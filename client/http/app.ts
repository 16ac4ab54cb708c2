import { setMaxListeners } from "node:events";
import swagger from "@fastify/swagger";
import swaggerUi from "@fastify/swagger-ui";
import Fastify, { LogController, type FastifyBaseLogger, type FastifyInstance } from "fastify";
import { jsonSchemaTransform, serializerCompiler } from "fastify-type-provider-zod";
import type { z } from "zod";
import { StackyardError } from "../../model/errors.js";
import { deeperThan } from "../../model/json.js";
import { limits } from "../../model/limits.js";
import { parseWith } from "../../model/request.js";
import { Watcher } from "../../store/watcher.js";
import type { Services } from "../services.js";
import { requireToken } from "./auth.js";
import { sendProblem } from "./problems.js";
import { deploymentRoutes } from "./routes/deployments.js";
import { eventRoutes } from "./routes/events.js";
import { programRoutes } from "./routes/programs.js";
import { queueRoutes } from "./routes/queue.js";
import { repairRoutes } from "./routes/repairs.js";
import { rolloutRoutes } from "./routes/rollouts.js";
import { serviceRoutes } from "./routes/service.js";
import { stackRoutes } from "./routes/stacks.js";
import type { Api } from "./shared.js";

const partNames: Record<string, string> = { body: "body", querystring: "query", params: "path", headers: "headers" };

export async function createApp(services: Services): Promise<FastifyInstance> {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const api: Api = { ...services, watcher: new Watcher(services.store.db), closing: closing.signal };
  const log: FastifyBaseLogger = services.log;
  const app = Fastify({
    loggerInstance: log,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: limits.bodyBytes,
    frameworkErrors: sendProblem,
    routerOptions: { maxParamLength: 4096 },
  });
  app.addHook("preClose", (done) => done(void closing.abort()));
  app.addHook("onResponse", (request, _reply, done) => done(void (closing.signal.aborted && request.raw.socket.end())));
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler((request) => {
    throw new StackyardError(
      "not_found",
      `There is no route ${request.method} ${request.url.split("?")[0]?.slice(0, 200)}. See /docs.`,
    );
  });
  app.setSerializerCompiler(serializerCompiler);
  app.setValidatorCompiler<z.ZodType>(({ schema, httpPart = "" }) => (value: unknown) => {
    try {
      if (deeperThan(value, limits.bodyDepth))
        throw new StackyardError("invalid_request", `A body is at most ${limits.bodyDepth} levels deep.`);
      return {
        value: parseWith(schema, value ?? {}, "invalid_request", `The request's ${partNames[httpPart]} is wrong`),
      };
    } catch (error) {
      return { error: error as Error };
    }
  });
  // An action that takes no fields may be sent with no body.
  const parseJson = app.getDefaultJsonParser("error", "error");
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<string>("application/json", { parseAs: "string" }, (request, body, done) =>
    body.trim() === "" ? done(null, {}) : void parseJson(request, body, done),
  );

  await app.register(swagger, {
    transform: jsonSchemaTransform,
    openapi: {
      openapi: "3.1.0",
      info: {
        title: "Stackyard",
        version: "1",
        description: "Enumerations and objects may grow: ignore what you do not know.",
      },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
  });
  await app.register(swaggerUi, { routePrefix: "/docs" });
  await app.register(serviceRoutes, { api });
  await app.register(
    async (v1) => {
      await requireToken(v1, services.settings);
      for (const routes of [
        deploymentRoutes,
        eventRoutes,
        stackRoutes,
        queueRoutes,
        repairRoutes,
        rolloutRoutes,
        programRoutes,
      ]) {
        await v1.register(routes, { api });
      }
    },
    { prefix: "/v1" },
  );
  return app;
}
