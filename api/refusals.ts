// Records the requests that are refused. A refusal rolls its transaction back, so its entry is written here.
import type { FastifyRequest } from "fastify";
import type { AuditAction } from "../model/audit/audit.js";
import { isGuardRefusal, messageOf, orRefusal, StackyardError } from "../model/errors.js";
import { callerIdOf, unknownActor } from "../model/identity/actor.js";
import { limits } from "../model/limits.js";
import { stackIdOf } from "../model/names.js";
import { rolloutActions } from "../model/rollouts/rollout.js";
import { SELF_MANAGED_ORGANIZATION } from "../model/state/backend.js";
import { auditRefusal, type RefusedRequest } from "../service/audit/refusals.js";
import { KnownCallerError } from "../service/identity/credentials.js";
import type { ApiContext } from "./context.js";
import { RateLimitError } from "./rate-limits.js";

const STACK = "/v1/stacks/:project/:stack";
const PULUMI_STACK = `/api/stacks/${SELF_MANAGED_ORGANIZATION}/:project/:stack`;
const deploymentPaths: string[] = [
  "deployments",
  "rollback",
  "state",
  "state/move",
  "state/rekey",
  "release",
  "unlock",
  "forget",
  "orphans/adopt",
];

/** What the audit log calls a request to each route that changes something. Any other is a read. */
export const routeActions: Record<string, AuditAction> = {
  ...Object.fromEntries(deploymentPaths.map((path) => [`POST ${STACK}/${path}`, "deployment.request"])),
  ...Object.fromEntries(rolloutActions.map((action) => [`POST /v1/rollouts/:id/${action}`, `rollout.${action}`])),
  "POST /v1/deployments/:id/retry": "deployment.request",
  "POST /v1/deployments/:id/cancel": "deployment.cancel",
  "POST /v1/deployments/:id/approve": "deployment.approve",
  "POST /v1/deployments/:id/reject": "deployment.reject",
  "POST /v1/deployments/:id/override": "deployment.override",
  "POST /v1/state/move": "deployment.request",
  "PATCH /v1/stacks": "stack.configure",
  [`PATCH ${STACK}`]: "stack.configure",
  [`POST ${STACK}/check`]: "stack.check",
  [`POST ${STACK}/pause`]: "stack.pause",
  [`POST ${STACK}/resume`]: "stack.resume",
  [`POST ${STACK}/purge`]: "stack.purge",
  [`POST ${STACK}/orphans/dismiss`]: "orphan.dismiss",
  [`GET ${STACK}/state`]: "secret.read",
  [`GET ${STACK}/state/versions/:version/compare`]: "secret.read",
  [`GET ${PULUMI_STACK}/export`]: "secret.read",
  [`GET ${PULUMI_STACK}/export/:version`]: "secret.read",
  "POST /v1/queue/pause": "queue.pause",
  "POST /v1/queue/resume": "queue.resume",
  "POST /v1/rollouts": "rollout.start",
  "POST /v1/rollouts/:id/override": "rollout.override",
  "POST /v1/apply": "fleet.apply",
  "PATCH /v1/shared-values/:name": "shared.change",
  "DELETE /v1/shared-values/:name": "shared.delete",
  "POST /v1/freezes": "freeze.create",
  "DELETE /v1/freezes/:id": "freeze.lift",
  "POST /v1/sources/:name/sync": "source.sync",
  "POST /v1/sources/:name/webhook": "source.sync",
  "POST /v1/programs/:name/versions/:id/promote": "version.promote",
  "POST /v1/programs/:name/versions/:id/block": "version.block",
  "POST /v1/programs/:name/versions/:id/unblock": "version.unblock",
  "POST /v1/tokens": "token.create",
  "DELETE /v1/tokens/:id": "token.revoke",
  "DELETE /v1/people/:id": "person.remove",
  "POST /v1/ci-tokens": "token.trade",
  "GET /auth/callback": "session.start",
  "POST /v1/sessions": "session.start",
  "POST /v1/sessions/browser": "session.start",
  "DELETE /v1/sessions/current": "session.end",
  "POST /v1/signing-keys/rotate": "key.rotate",
};

/**
 * Audits a refusal, and returns the error to answer with. That becomes `rate_limited` once the caller has been refused
 * too often.
 */
export async function recordRefusal(
  { service, rateLimits }: ApiContext,
  request: FastifyRequest,
  error: StackyardError,
): Promise<StackyardError> {
  if (error.code === "unauthorized" && asksIfSignedIn(request)) {
    return (await orRefusal(rateLimits.countRequest(request.ip))) ?? error;
  }
  const isKnown = Boolean(request.actor);
  let answer = error;
  // Only missing rights count toward the limit. A guard's refusal, such as of a protected stack, is an ordinary answer.
  if (error.code === "unauthorized" || error.code === "forbidden") {
    answer = (await orRefusal(rateLimits.countFailure(isKnown ? callerIdOf(request.actor) : request.ip))) ?? error;
  }
  if (!(answer instanceof RateLimitError ? answer.isFirst : isGuardRefusal(answer.code))) return answer;

  const stranger = error instanceof KnownCallerError ? error.caller : unknownActor;
  const actor = isKnown ? request.actor : { ...stranger, address: request.ip };
  try {
    await auditRefusal(service, actor, { ...subjectOf(request), refusal: answer });
  } catch (failure) {
    request.log.error({ actor: actor.name }, `A refusal is not in the audit log: ${messageOf(failure)}`);
  }
  return answer;
}

/** The console begins with this question. It tries no token, so "no" is an ordinary answer and not a refusal. */
function asksIfSignedIn({ routeOptions, headers }: FastifyRequest): boolean {
  return routeOptions.url === "/v1/me" && headers.authorization === undefined;
}

/** The path has not been validated yet, and may hold anything. */
function subjectOf({ method, routeOptions, params, query }: FastifyRequest): RefusedRequest {
  const route = `${method === "HEAD" ? "GET" : method} ${routeOptions.url}`;
  const isName = (text: unknown): text is string => typeof text === "string" && limits.name.test(text);
  const { project, stack, name, id } = params as Record<string, unknown>;
  const wantsSecrets = ["true", true].includes((query as { showSecrets?: string | boolean }).showSecrets ?? false);
  const isPulumiWrite = /^(?!GET)\w+ \/api\//.test(route) && !route.includes("/preview");
  const otherwise = isPulumiWrite ? "state.write" : "read";
  return {
    action: routeActions[route] ?? (wantsSecrets ? "secret.read" : otherwise),
    route,
    stackId: isName(project) && isName(stack) ? stackIdOf({ project, stack }) : undefined,
    target: [name, id].find(isName),
  };
}
