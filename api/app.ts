import cookie from "@fastify/cookie";
import swagger from "@fastify/swagger";
import swaggerUi from "@fastify/swagger-ui";
import Fastify, {
  LogController,
  type FastifyBaseLogger,
  type FastifyError,
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
} from "fastify";
import { jsonSchemaTransform } from "fastify-type-provider-zod";
import { setMaxListeners } from "node:events";
import { StackyardError } from "../model/errors.js";
import { limits } from "../model/limits.js";
import { auditSettings } from "../service/audit/settings.js";
import { Provider } from "../service/identity/provider.js";
import { keepTokensPublished, publishTokens } from "../service/identity/publish.js";
import { watchStore } from "../service/runs/outages.js";
import type { Service } from "../service/service.js";
import { requireCaller } from "./auth.js";
import { readSettingsTokens } from "./callers.js";
import { isForConsole, sendConsole, serveConsole } from "./console.js";
import type { ApiContext, Routes } from "./context.js";
import { sendProblem } from "./problems.js";
import { RateLimits } from "./rate-limits.js";
import { auditRoutes } from "./routes/audit.js";
import { checkRoutes } from "./routes/checks.js";
import { deploymentRoutes } from "./routes/deployments.js";
import { eventRoutes } from "./routes/events.js";
import { identityRoutes } from "./routes/identity.js";
import { issuerDocumentRoutes, signingKeyRoutes } from "./routes/issuer.js";
import { maintenanceRoutes } from "./routes/maintenance.js";
import { monitoringRoutes } from "./routes/monitoring.js";
import { overviewRoutes } from "./routes/overview.js";
import { plainPulumiRoutes } from "./routes/plain-pulumi.js";
import { planRoutes } from "./routes/plans.js";
import { policyRoutes } from "./routes/policies.js";
import { programRoutes } from "./routes/programs.js";
import { queueRoutes } from "./routes/queue.js";
import { resourceRoutes } from "./routes/resources.js";
import { rolloutRoutes } from "./routes/rollouts.js";
import { sharedValueRoutes } from "./routes/shared-values.js";
import { signInRoutes } from "./routes/sign-in.js";
import { forgeWebhookRoutes, sourceRoutes } from "./routes/sources.js";
import { stackRoutes } from "./routes/stacks.js";
import { stateRoutes } from "./routes/state.js";
import { tenantRoutes } from "./routes/tenants.js";
import { versionRoutes } from "./routes/versions.js";
import { windowRoutes } from "./routes/windows.js";
import { useSchemas } from "./validation.js";

/** These are under /v1, and need a token. */
const versionedRoutes: Routes[] = [
  deploymentRoutes,
  eventRoutes,
  stackRoutes,
  planRoutes,
  queueRoutes,
  maintenanceRoutes,
  rolloutRoutes,
  tenantRoutes,
  checkRoutes,
  resourceRoutes,
  stateRoutes,
  policyRoutes,
  sharedValueRoutes,
  windowRoutes,
  programRoutes,
  versionRoutes,
  sourceRoutes,
  identityRoutes,
  auditRoutes,
  signingKeyRoutes,
  overviewRoutes,
];

export async function createApp(service: Service, version: string): Promise<FastifyInstance> {
  const log: FastifyBaseLogger = service.log;
  const { settings } = service;
  const onError = (error: FastifyError, request: FastifyRequest, reply: FastifyReply): void =>
    void sendProblem(context, error, request, reply);
  const app = Fastify({
    loggerInstance: log,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: limits.bodyBytes,
    trustProxy: settings.trustProxy.length > 0 && settings.trustProxy,
    frameworkErrors: onError,
    routerOptions: { maxParamLength: 4096 },
  });
  const context: ApiContext = {
    service,
    version,
    closing: closingSignal(app),
    rateLimits: new RateLimits(settings.rateLimits),
    tokens: await readSettingsTokens(settings),
    provider: await Provider.of(settings),
  };
  app.decorateRequest("actor");
  await app.register(cookie);
  app.setErrorHandler(onError);
  app.setNotFoundHandler((request, reply) => {
    if (isForConsole(request)) return sendConsole(reply);
    const { method, url } = request;
    const [path = ""] = url.split("?");
    throw new StackyardError("not_found", `There is no route ${method} ${path.slice(0, 200)}. See /docs.`);
  });
  useSchemas(app);

  await serveReference(app);
  await serveConsole(app);
  await app.register(monitoringRoutes, context);
  await app.register(signInRoutes, context);
  await app.register(issuerDocumentRoutes, context);
  await app.register(forgeWebhookRoutes, { ...context, prefix: "/v1" });
  const registerVersioned = async (v1: FastifyInstance): Promise<void> => {
    requireCaller(v1, context);
    for (const routes of versionedRoutes) await v1.register(routes, context);
  };
  await app.register(registerVersioned, { prefix: "/v1" });
  await app.register(plainPulumiRoutes, { ...context, prefix: "/api" });
  const tokens = [...context.tokens.values()];
  await publishTokens(service, tokens);
  await auditSettings(service, "APIs");
  const background = [keepTokensPublished(service, tokens, context.closing), watchStore(service, context.closing)];
  app.addHook("onClose", () => Promise.all(background));
  return app;
}

/** Aborts when the server starts to close. From then on, each connection is closed after its answer. */
function closingSignal(app: FastifyInstance): AbortSignal {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  app.addHook("preClose", (done) => {
    closing.abort();
    done();
  });
  app.addHook("onResponse", (request, _reply, done) => {
    if (closing.signal.aborted) request.raw.socket.end();
    done();
  });
  return closing.signal;
}

async function serveReference(app: FastifyInstance): Promise<void> {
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
}
