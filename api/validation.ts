// How a request's body is read, and how each of its parts is checked against its route's schema.
import type { FastifyInstance, FastifySchemaCompiler } from "fastify";
import { serializerCompiler } from "fastify-type-provider-zod";
import type { z } from "zod";
import { parseWith } from "../model/deployments/request.js";
import { invalid, StackyardError } from "../model/errors.js";
import { deeperThan, isObject } from "../model/json.js";
import { limits } from "../model/limits.js";

/** People who send a body through the CLI or the console know it only as their request. */
const BAD_BODY = "The request is not valid";
const subjects: Record<string, string> = {
  querystring: "The request's query is not valid",
  params: "The request's path is not valid",
  headers: "The request's headers are not valid",
};

export function useSchemas(app: FastifyInstance): void {
  app.setSerializerCompiler(serializerCompiler);
  app.setValidatorCompiler(validatorCompiler());

  app.removeAllContentTypeParsers();
  app.addContentTypeParser<string>("application/json", { parseAs: "string" }, (_request, body, done) => {
    try {
      done(null, parseBody(body));
    } catch (error) {
      done(error as Error);
    }
  });
}

/** `formOf` lets a route whose body has several forms choose one, so that an error describes only that form. */
export function validatorCompiler(formOf?: (body: unknown) => z.ZodType): FastifySchemaCompiler<unknown> {
  return ({ schema, httpPart = "" }) =>
    (value: unknown) => {
      const form = httpPart === "body" && formOf ? formOf(value) : (schema as z.ZodType);
      try {
        return { value: parseWith(form, value ?? {}, "invalid_request", subjects[httpPart] ?? BAD_BODY) };
      } catch (error) {
        return { error: error as Error };
      }
    };
}

function parseBody(body: string): unknown {
  const text = body.replace(/^\uFEFF/, "");
  // An action that takes no fields may be sent with no body.
  if (text.trim() === "") return {};
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new StackyardError("invalid_request", "The body is not valid JSON.");
  }
  if (deeperThan(value, limits.bodyDepth)) {
    throw new StackyardError("invalid_request", `A body is at most ${limits.bodyDepth} levels deep.`);
  }
  requireSafeKeys(value, "");
  return value;
}

/** Refuses keys that allow prototype pollution in code that merges objects, including a user's program. */
function requireSafeKeys(value: unknown, path: string): void {
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value)) {
    const reachesPrototype = key === "constructor" && isObject(item) && Object.hasOwn(item, "prototype");
    if (key === "__proto__" || reachesPrototype) {
      const field = path + (reachesPrototype ? "constructor.prototype" : key);
      throw invalid("invalid_request", BAD_BODY, [{ path: field, message: "is a name that cannot be used" }]);
    }
    requireSafeKeys(item, `${path}${key}.`);
  }
}
