// The routes by which a caller gets a session or a token. They need none themselves.
import type { FastifyRequest } from "fastify";
import { calculatePKCECodeChallenge, randomPKCECodeVerifier, randomState } from "openid-client";
import { z } from "zod";
import { StackyardError } from "../../model/errors.js";
import { newTokenSchema, signInMethodsSchema, type NewToken } from "../../model/identity/identity.js";
import { tradeCiToken, type IssuerKeys } from "../../service/identity/ci.js";
import { startSession } from "../../service/identity/people.js";
import type { Provider } from "../../service/identity/provider.js";
import { cookieOptions, setSessionCookie } from "../callers.js";
import { sendNewToken } from "../context.js";
import { defineRoutes } from "../route.js";

/** How long a person has at the provider. */
const SIGN_IN_SECONDS = 900;
/** The state of a sign-in that `stackyard login` has begun. It holds the port on which that waits. */
const cliState = /^cli\.(?<port>\d{4,5})\.[\w-]{20,100}$/;

const login = {
  hide: true,
  // A provider's own portal opens this address with parameters such as `iss`, which are ignored.
  querystring: z.object({
    next: z
      .string()
      .max(2000)
      .regex(/^\/(?![/\\])[!-~]*$/, "must be a path of this server")
      .default("/"),
    /** `login` has the provider ask who is signing in, even if it has a session. */
    prompt: z.string().max(100).optional(),
    state: z.string().regex(cliState).optional(),
    challenge: z
      .string()
      .regex(/^[\w-]{43}$/)
      .optional(),
  }),
};
// Some providers leave the state out when they send an error.
const callback = {
  hide: true,
  querystring: z.looseObject({
    state: z
      .string()
      .regex(/^[\w.-]{0,200}$/)
      .default(""),
  }),
};
/** What a browser keeps in a cookie while it is at the provider. */
const pendingSchema = z.object({ verifier: z.string().min(1), next: login.querystring.shape.next });
type Pending = z.infer<typeof pendingSchema>;

/** A browser drops a cookie of over 4 KiB. The longest `next` fits in base64, but would not if it were percent-encoded. */
function encodePending({ verifier, next }: Pending): string {
  return `${verifier}.${Buffer.from(next).toString("base64url")}`;
}

function decodePending(cookie: string = ""): Pending | undefined {
  const [verifier, next = ""] = cookie.split(".");
  return pendingSchema.safeParse({ verifier, next: Buffer.from(next, "base64url").toString() }).data;
}

export const signInRoutes = defineRoutes("Identity", (router, { service, rateLimits, provider }) => {
  const { app } = router;
  const { publicUrl } = service.settings;
  const issuers: IssuerKeys = new Map();
  // Each sign-in has a cookie of its own, so that two tabs do not undo each other.
  const pendingCookie = { ...cookieOptions(service.settings), path: "/auth/callback", maxAge: SIGN_IN_SECONDS };

  const requireProvider = (): Provider => {
    if (provider) return provider;
    throw new StackyardError("not_found", "Signing in with a provider is not set up here. Use a token.");
  };
  const finish = async (request: FastifyRequest, query: string, state: string, verifier: string): Promise<NewToken> => {
    const profile = await requireProvider().profileFrom(query, state, verifier);
    return startSession(service, requireProvider().signIn, profile, request.ip);
  };

  app.addHook("onRequest", ({ ip }) => rateLimits.countRequest(ip));

  router.add("GET /v1/sign-in", {
    summary: "How callers can sign in",
    open: true,
    answer: signInMethodsSchema,
    handle: () => ({ provider: provider !== undefined, publicUrl: publicUrl ?? null }),
  });

  app.get("/auth/login", { schema: login }, async ({ query: { next, prompt, state, challenge } }, reply) => {
    if (state && challenge) return reply.redirect((await requireProvider().authorizationUrl(state, challenge)).href);
    const ownState = randomState();
    const verifier = randomPKCECodeVerifier();
    const url = await requireProvider().authorizationUrl(ownState, await calculatePKCECodeChallenge(verifier));
    if (prompt === "login") url.searchParams.set("prompt", prompt);
    return reply
      .setCookie(`stackyard_${ownState}`, encodePending({ verifier, next }), pendingCookie)
      .redirect(url.href);
  });

  app.get("/auth/callback", { schema: callback }, async (request, reply) => {
    const { state } = request.query;
    const query = request.url.slice(request.url.indexOf("?"));
    // Only `stackyard login` has the verifier of a sign-in that it began, so the provider's answer is passed on to it.
    const port = cliState.exec(state)?.groups?.port;
    if (port) return reply.redirect(`http://127.0.0.1:${port}/callback${query}`);

    const pending = decodePending(request.cookies[`stackyard_${state}`]);
    if (!pending) {
      requireProvider().requireNoError(query);
      throw new StackyardError(
        "unauthorized",
        `This sign-in is too old, or did not begin in this browser at ${publicUrl}.`,
      );
    }
    void reply.clearCookie(`stackyard_${state}`, pendingCookie);
    const started = await finish(request, query, state, pending.verifier);
    return setSessionCookie(reply, service.settings, started).redirect(pending.next);
  });

  router.add("POST /v1/sessions", {
    summary: "Finish a sign-in that `stackyard login` began",
    open: true,
    body: z.strictObject({
      query: z.string().max(20_000).describe("What the provider sent the browser back with"),
      state: z.string().regex(cliState),
      verifier: z.string().regex(/^[\w-]{43,128}$/),
    }),
    status: 201,
    answer: newTokenSchema,
    handle: async ({ body, reply }) =>
      sendNewToken(reply, await finish(reply.request, body.query, body.state, body.verifier)),
  });

  router.add("POST /v1/ci-tokens", {
    summary: "Trade a CI job's OIDC token for a short-lived token",
    open: true,
    body: z.strictObject({ idToken: z.string().trim().min(1).max(20_000) }),
    status: 201,
    answer: newTokenSchema,
    handle: async ({ body, reply }) =>
      sendNewToken(reply, await tradeCiToken(service, issuers, body.idToken, reply.request.ip)),
  });
});
