// Identifies who sends a request. The service decides what that actor may do.
import type { CookieSerializeOptions } from "@fastify/cookie";
import type { FastifyReply, FastifyRequest } from "fastify";
import { StackyardError } from "../model/errors.js";
import type { Actor } from "../model/identity/actor.js";
import type { NewToken } from "../model/identity/identity.js";
import { adminScopes, type ListedToken } from "../model/identity/settings.js";
import type { Settings } from "../model/settings.js";
import { readSetting } from "../programs/files/read-value.js";
import { tokenActor } from "../service/identity/actors.js";
import { hashOfToken, identifyToken, KnownCallerError } from "../service/identity/credentials.js";
import type { ApiContext } from "./context.js";

/** The tokens of the settings, by their hashes. The time that a lookup takes reveals nothing of a token's value. */
export type SettingsTokens = Map<string, ListedToken>;

export const SESSION_COOKIE = "stackyard_session";

export function cookieOptions({ publicUrl }: Settings): CookieSerializeOptions {
  return { httpOnly: true, sameSite: "lax", secure: publicUrl?.startsWith("https:") };
}

export function setSessionCookie(
  reply: FastifyReply,
  settings: Settings,
  { token, expiresAt }: NewToken,
): FastifyReply {
  return reply.setCookie(SESSION_COOKIE, token, {
    ...cookieOptions(settings),
    path: "/",
    expires: new Date(expiresAt),
  });
}

export async function readSettingsTokens(settings: Settings): Promise<SettingsTokens> {
  const tokens: SettingsTokens = new Map();
  const adminToken = settings.env.STACKYARD_TOKEN?.trim();
  if (adminToken) tokens.set(hashOfToken(adminToken), { kind: "token", name: "admin", scopes: adminScopes });

  for (const { token, ...rights } of settings.tokens) {
    const hash = hashOfToken(await readSetting(token, `The token "${rights.name}"`, settings));
    const twin = tokens.get(hash);
    if (twin)
      throw new StackyardError(
        "invalid_settings",
        `The tokens "${twin.name}" and "${rights.name}" have the same value.`,
      );
    tokens.set(hash, { kind: "token", ...rights });
  }
  if (tokens.size > 0 || settings.signIn) return tokens;
  const advice = "Set STACKYARD_TOKEN, or give `signIn` or `tokens` in the settings file.";
  throw new StackyardError("invalid_settings", `The API has no token. ${advice}`);
}

/** The Pulumi CLI sends `token` or `update-token` in place of `Bearer`. */
export function tokenIn({ headers }: FastifyRequest): string | undefined {
  return /^(?:Bearer|token|update-token) +(.+)$/i.exec(headers.authorization ?? "")?.[1];
}

export async function identify({ service, rateLimits, tokens }: ApiContext, request: FastifyRequest): Promise<Actor> {
  const { authorization } = request.headers;
  const bearer = tokenIn(request);
  const cookie = authorization === undefined ? request.cookies[SESSION_COOKIE] : undefined;

  const listed = bearer === undefined ? undefined : tokens.get(hashOfToken(bearer));
  if (listed) {
    await rateLimits.requireNoGuess(request.ip, listed.name);
    return tokenActor(listed);
  }
  const actor = await identifyToken(service, bearer ?? cookie ?? "", [...tokens.keys()]);
  if (!actor) throw new StackyardError("unauthorized", "You are not signed in, or your token is not valid.");
  if (cookie !== undefined && isFromOtherSite(service.settings, request)) {
    throw new KnownCallerError(
      "forbidden",
      actor,
      "This request came from another site. A session works only on Stackyard's own pages.",
    );
  }
  return actor;
}

/**
 * Guards against cross-site requests. A browser sends cookies for any page, but names that page's origin in every
 * request that can change something.
 */
function isFromOtherSite({ publicUrl }: Settings, { method, headers }: FastifyRequest): boolean {
  if (method === "GET" || method === "HEAD") return false;
  const origin = URL.parse(headers.origin ?? "");
  return !origin || (origin.origin !== publicUrl && origin.host !== headers.host);
}

/** The hash of the actor's token, if that is one of the settings. */
export function listedHashOf(tokens: SettingsTokens, actor: Actor): string | undefined {
  if (actor.tokenId !== undefined) return undefined;
  return [...tokens].find(([, { name }]) => name === actor.name)?.[0];
}
