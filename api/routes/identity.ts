import { z } from "zod";
import { queryBoolean } from "../../model/deployments/request.js";
import {
  meSchema,
  newTokenSchema,
  personSchema,
  removalSchema,
  removedPersonSchema,
  revokedTokenSchema,
  tokenKinds,
  tokenRequestSchema,
  tokenSchema,
  tokenWorkSchema,
  workSchema,
} from "../../model/identity/identity.js";
import {
  endSession,
  findPeople,
  readPersonWork,
  removePerson,
  startTokenSession,
} from "../../service/identity/people.js";
import { createToken, findTokens, readMe, readTokenWork, revokeToken } from "../../service/identity/tokens.js";
import { listedHashOf, SESSION_COOKIE, setSessionCookie } from "../callers.js";
import { sendNewToken } from "../context.js";
import { defineRoutes, idempotencyHeader } from "../route.js";
import { noFields, pageOf, paging } from "../schemas.js";

export const identityRoutes = defineRoutes("Identity", (router, { service, tokens }) => {
  router.add("GET /me", {
    summary: "The caller's name and rights",
    needs: "nothing",
    answer: meSchema,
    handle: ({ actor }) => readMe(service, actor),
  });
  router.add("POST /tokens", {
    summary: "Make a token. It never has more rights than its maker",
    needs: "nothing",
    headers: idempotencyHeader,
    body: tokenRequestSchema,
    status: 201,
    answer: newTokenSchema,
    handle: async ({ actor, body, idempotencyKey, reply }) =>
      sendNewToken(reply, await createToken(service, actor, body, idempotencyKey)),
  });
  router.add("GET /tokens", {
    summary: "List one's own tokens, or with the scope `admin` everyone's. Newest first",
    needs: "nothing",
    query: z.strictObject({
      kind: z.enum(tokenKinds).optional().describe("Default: token"),
      ended: queryBoolean.optional().describe("Also those that are revoked or expired"),
      ...paging,
    }),
    answer: pageOf(tokenSchema),
    handle: ({ actor, query }) => findTokens(service, actor, query),
  });
  router.add("DELETE /tokens/:id", {
    summary: "Revoke a token or a session, with the tokens that it made and the work that it asked for",
    needs: "nothing",
    query: removalSchema,
    answer: revokedTokenSchema,
    handle: ({ actor, params, query }) => revokeToken(service, actor, params.id, query),
  });
  router.add("GET /tokens/:id/work", {
    summary: "List the work that revoking it would stop",
    needs: "nothing",
    answer: tokenWorkSchema,
    handle: ({ actor, params }) => readTokenWork(service, actor, params.id),
  });
  router.add("POST /sessions/browser", {
    summary: "Give a browser a session cookie that stands for the token which it sends",
    needs: "nothing",
    body: noFields,
    answer: tokenSchema,
    handle: async ({ actor, reply }) => {
      const session = await startTokenSession(service, actor, listedHashOf(tokens, actor));
      // The answer's schema leaves the session's value out, so only the cookie has it.
      return setSessionCookie(reply, service.settings, session).send(session);
    },
  });
  router.add("DELETE /sessions/current", {
    summary: "Sign out. Its tokens and its work go on",
    needs: "nothing",
    answer: tokenSchema,
    handle: async ({ actor, reply }) => {
      const ended = await endSession(service, actor);
      return reply.clearCookie(SESSION_COOKIE).send(ended);
    },
  });
  router.add("GET /people", {
    summary: "List the people who have signed in",
    needs: ["administer"],
    query: z.strictObject(paging),
    answer: pageOf(personSchema),
    handle: ({ actor, query }) => findPeople(service, actor, query),
  });
  router.add("DELETE /people/:id", {
    summary: "End all of a person's sessions, tokens and work",
    needs: ["administer"],
    query: removalSchema,
    answer: removedPersonSchema,
    handle: ({ actor, params, query }) => removePerson(service, actor, params.id, query),
  });
  router.add("GET /people/:id/work", {
    summary: "List the work that removing them would stop",
    needs: ["administer"],
    answer: pageOf(workSchema),
    handle: ({ actor, params }) => readPersonWork(service, actor, params.id),
  });
});
