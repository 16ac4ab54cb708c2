import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { errorCodes, StackyardError } from "../model/errors.js";
import { limits } from "../model/limits.js";
import { isOutage } from "../model/outage.js";
import { explainOutage } from "../service/monitoring/readiness.js";
import type { Service } from "../service/service.js";
import { acceptsPage, sendFailedSignIn } from "./console.js";
import type { ApiContext } from "./context.js";
import { RateLimitError } from "./rate-limits.js";
import { recordRefusal } from "./refusals.js";

/** The body of every error, as in RFC 9457. */
export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string(),
  code: z.string().describe("Stable; new codes may be added"),
  issues: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
});
export type Problem = z.infer<typeof problemSchema>;

export const plainText = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };

export async function sendProblem(
  context: ApiContext,
  error: FastifyError | StackyardError,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<void> {
  const answer = await recordRefusal(context, request, explain(context.service, error));
  const { code, message: detail, issues } = answer;
  const status = errorCodes[code];
  if (status >= 500) request.log.error({ err: error }, "request failed");
  if (status === 401) reply.header("www-authenticate", "Bearer");
  if (status === 503 || status === 429)
    reply.header("retry-after", answer instanceof RateLimitError ? answer.retryAfterSeconds : 5);
  const problem: Problem = { type: "about:blank", title: STATUS_CODES[status] ?? "", status, detail, code, issues };
  if (request.routeOptions.url?.startsWith("/auth/")) {
    reply.code(status);
    return acceptsPage(request) ? sendFailedSignIn(reply, detail) : reply.headers(plainText).send(`${detail}\n`);
  }
  // This is the form that the Pulumi CLI shows.
  if (request.url.startsWith("/api/")) return reply.code(status).send({ code: status, message: detail });
  return reply.code(status).type("application/problem+json").send(JSON.stringify(problem));
}

function explain(service: Service, error: FastifyError | StackyardError): StackyardError {
  if (error instanceof StackyardError) return error;
  if (isOutage(error)) return explainOutage(service, error);
  const { statusCode = 500 } = error;
  if (statusCode === 413) {
    return new StackyardError(
      "body_too_large",
      `The request is too large. The limit is ${limits.bodyBytes / 2 ** 20} MiB.`,
    );
  }
  if (statusCode === 415) {
    return new StackyardError("unsupported_media_type", "Send the body as Content-Type: application/json.");
  }
  if (statusCode < 500) return new StackyardError("invalid_request", error.message);
  return new StackyardError("internal", "Something went wrong in the service. Its log has the details.");
}
