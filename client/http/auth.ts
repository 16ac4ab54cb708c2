import { createHash, timingSafeEqual } from "node:crypto";
import type { FastifyInstance } from "fastify";
import { requireProject, requireScope, scopes, type Caller, type Scope } from "../../model/access.js";
import { StackyardError } from "../../model/errors.js";
import type { Settings } from "../../model/settings.js";
import { readValue } from "../services.js";

declare module "fastify" {
  interface FastifyRequest {
    caller: Caller;
  }
  interface FastifyContextConfig {
    /** Default: `read` for a GET, and `deploy` for the rest. */
    scope?: Scope;
  }
}

/** Hashes have one length, so comparing them takes the same time whatever was sent. */
const hashOf = (token: string): Buffer => createHash("sha256").update(token).digest();

async function readTokens(settings: Settings): Promise<{ hash: Buffer; caller: Caller }[]> {
  const main = settings.env.STACKYARD_TOKEN?.trim();
  const tokens: { hash: Buffer; caller: Caller }[] = main
    ? [{ hash: hashOf(main), caller: { name: "admin", scopes } }]
    : [];
  for (const { token, ...caller } of settings.tokens) {
    const hash = hashOf(await readValue(token, `The token "${caller.name}"`, settings));
    const twin = tokens.find((other) => other.hash.equals(hash));
    if (twin)
      throw new StackyardError(
        "invalid_settings",
        `The tokens "${twin.caller.name}" and "${caller.name}" have the same value.`,
      );
    tokens.push({ hash, caller });
  }
  if (tokens.length > 0) return tokens;
  throw new StackyardError(
    "invalid_settings",
    "The API has no token. Set STACKYARD_TOKEN, or list `tokens` in the settings file.",
  );
}

export async function requireToken(app: FastifyInstance, settings: Settings): Promise<void> {
  const tokens = await readTokens(settings);
  app.decorateRequest("caller");
  app.addHook("onRequest", (request, _reply, done) => {
    const sent = hashOf(/^Bearer +(.+)$/i.exec(request.headers.authorization ?? "")?.[1] ?? "");
    const [match] = tokens.filter(({ hash }) => timingSafeEqual(hash, sent));
    if (!match) throw new StackyardError("unauthorized", "Send a valid token as `Authorization: Bearer <token>`.");
    request.caller = match.caller;
    requireScope(
      match.caller,
      request.routeOptions.config.scope ?? (["GET", "HEAD"].includes(request.method) ? "read" : "deploy"),
    );
    const { project } = request.params as { project?: string };
    if (project !== undefined) requireProject(match.caller, project);
    done();
  });
}

/** The projects that a list may show. */
export function projectsFor(caller: Caller, project: string | undefined): string[] | undefined {
  if (project !== undefined) requireProject(caller, project);
  return project === undefined ? caller.projects : [project];
}
