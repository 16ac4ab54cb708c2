// Tells who sends a request. What that actor may do is for the service to decide.
import { createHash, timingSafeEqual } from "node:crypto";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { authorize, scopes, type Actor, type Permission } from "../model/access.js";
import { messageOf, StackyardError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import { readSetting } from "../service/read-value.js";
import type { Service } from "../service/service.js";
import { publishTokens, RENEW_TOKENS_MS, renewTokens } from "../service/tokens.js";

declare module "fastify" {
  interface FastifyRequest {
    actor: Actor;
  }
  interface FastifyContextConfig {
    /** The least that the route needs. Default: `read` for a GET, and `manage` for the rest. */
    permission?: Permission;
  }
}

interface Token {
  hash: Buffer;
  actor: Actor;
}

/** Hashes have one length, so comparing them takes the same time whatever was sent. */
function hashOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

async function readTokens(settings: Settings): Promise<Token[]> {
  const tokens: Token[] = [];
  const adminToken = settings.env.STACKYARD_TOKEN?.trim();
  if (adminToken) tokens.push({ hash: hashOf(adminToken), actor: { kind: "token", name: "admin", scopes } });

  for (const { token, ...rights } of settings.tokens) {
    const hash = hashOf(await readSetting(token, `The token "${rights.name}"`, settings));
    const twin = tokens.find((other) => other.hash.equals(hash));
    if (twin) {
      const message = `The tokens "${twin.actor.name}" and "${rights.name}" have the same value.`;
      throw new StackyardError("invalid_settings", message);
    }
    tokens.push({ hash, actor: { kind: "token", ...rights } });
  }
  if (tokens.length > 0) return tokens;
  const advice = "Set STACKYARD_TOKEN, or list `tokens` in the settings file.";
  throw new StackyardError("invalid_settings", `The API has no token. ${advice}`);
}

/** Makes every route of `app` need a token, and gives each request its `actor`. */
export async function requireToken(app: FastifyInstance, service: Service): Promise<void> {
  const tokens = await readTokens(service.settings);
  await keepPublished(app, service, tokens);
  app.decorateRequest("actor");
  app.addHook("onRequest", (request, _reply, done) => {
    request.actor = identify(request, tokens);
    refuseEarly(request);
    done();
  });
}

function identify(request: FastifyRequest, tokens: Token[]): Actor {
  const sent = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "";
  const sentHash = hashOf(sent);
  // Every token is compared, so that the time taken does not tell which one matched.
  const [match] = tokens.filter(({ hash }) => timingSafeEqual(hash, sentHash));
  if (!match) throw new StackyardError("unauthorized", "Send a valid token as `Authorization: Bearer <token>`.");
  return match.actor;
}

/** Turns away a request that the service is sure to refuse, before its body is read. */
function refuseEarly({ actor, method, params, routeOptions }: FastifyRequest): void {
  const reads = method === "GET" || method === "HEAD";
  const permission = routeOptions.config.permission ?? (reads ? "read" : "manage");
  const { project } = params as { project?: string };
  authorize(actor, permission, { projects: project === undefined ? [] : [project] });
}

async function keepPublished(app: FastifyInstance, service: Service, tokens: Token[]): Promise<void> {
  const actors = tokens.map(({ actor }) => actor);
  await publishTokens(service, actors);
  const timer = setInterval(() => {
    renewTokens(service, actors).catch((error: unknown) => {
      service.log.warn(`The list of this API's tokens was not renewed: ${messageOf(error)}`);
    });
  }, RENEW_TOKENS_MS);
  timer.unref();
  app.addHook("onClose", (_app, done) => {
    clearInterval(timer);
    done();
  });
}
