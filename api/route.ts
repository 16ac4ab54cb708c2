// Declares a route in one place: its path, its schemas, the rights that it needs and its handler.
import { omitBy } from "es-toolkit";
import type { FastifyContextConfig, FastifyReply, FastifyRequest, RouteShorthandOptions } from "fastify";
import { z } from "zod";
import { deploymentSchema, type Deployment } from "../model/deployments/deployment.js";
import { idSchema, nameSchema } from "../model/deployments/request.js";
import type { Actor } from "../model/identity/actor.js";
import { stackIdOf, type StackName } from "../model/names.js";
import type { ApiContext, Routes } from "./context.js";
import { problemSchema } from "./problems.js";

type Endpoint = `${"GET" | "POST" | "PATCH" | "DELETE"} /${string}`;

/** The names in a path, such as `id` in `/rollouts/:id/map`. */
type ParamNames<Path> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParamNames<Rest>
  : Path extends `${string}:${infer Name}`
    ? Name
    : never;

/** A validated request. */
interface Call<Path, Query, Body> {
  actor: Actor;
  params: Record<ParamNames<Path>, string>;
  /** `<project>/<stack>`, if the path names a stack. */
  stackId: "stack" extends ParamNames<Path> ? string : undefined;
  query: Query;
  body: Body;
  headers: FastifyRequest["headers"];
  idempotencyKey: string | undefined;
  reply: FastifyReply;
}

interface Declaration<Path, Query, Body, Answer> extends Pick<FastifyContextConfig, "needs"> {
  summary: string;
  /** Schemas for the path's parameters, where they differ from the default: an ID for `id`, and a name for any other. */
  params?: Partial<Record<ParamNames<Path>, z.ZodType>>;
  query?: z.ZodType<Query>;
  headers?: z.ZodType;
  body?: z.ZodType<Body>;
  /** Default: 200. */
  status?: 201 | 202;
  /** The schema of a JSON answer. An answer of any other kind is described by `responses`. */
  answer?: z.ZodType<Answer>;
  responses?: object;
  /** It needs no token. This is for the OpenAPI document: app.ts decides which routes ask for one. */
  open?: true;
  options?: Pick<RouteShorthandOptions, "bodyLimit" | "validatorCompiler">;
  handle: (call: Call<Path, Query, Body>) => NoInfer<Answer> | Promise<NoInfer<Answer> | FastifyReply>;
}

const problems = {
  default: { description: "A problem", content: { "application/problem+json": { schema: problemSchema } } },
};
export const idempotencyHeader = z.looseObject({ "idempotency-key": z.string().min(1).max(255).optional() });

/** Makes a Fastify plugin of some routes, which share a tag in the OpenAPI document. */
export function defineRoutes(tag: string, declare: (router: Router, context: ApiContext) => void): Routes {
  return (app, context, done) => {
    declare(new Router(app, tag), context);
    done();
  };
}

class Router {
  constructor(
    readonly app: Parameters<Routes>[0],
    private readonly tag: string,
  ) {}

  add<Path extends Endpoint, Query, Body, Answer>(endpoint: Path, route: Declaration<Path, Query, Body, Answer>): void {
    const [method = "", url = ""] = endpoint.split(" ");
    const { summary, query: querystring, headers, body, status = 200, answer, responses, needs, handle } = route;
    const parts = { params: paramsSchemaOf(url, route.params), querystring, headers, body, security: route.open && [] };
    const response: object = { ...(responses ?? { [status]: answer }), ...problems };
    this.app.route({
      method,
      url,
      // Fastify warns of a part that is present and undefined.
      schema: { tags: [this.tag], summary, response, ...omitBy(parts, (part) => part === undefined) },
      config: { needs },
      ...route.options,
      handler: async (request, reply) => handle(callOf(request, reply.code(status)) as Call<Path, Query, Body>),
    });
  }

  /** Adds a route that queues a deployment. It takes an idempotency key, and answers 202 with the deployment. */
  addQueuing<Path extends Endpoint, Body>(
    endpoint: Path,
    route: Omit<Declaration<Path, unknown, Body, Deployment>, "handle"> & {
      handle: (call: Call<Path, unknown, Body>) => Promise<Deployment>;
    },
  ): void {
    const handle = async (call: Call<Path, unknown, Body>): Promise<Deployment> => {
      const deployment = await route.handle(call);
      call.reply.header("location", `/v1/deployments/${deployment.id}`);
      return deployment;
    };
    this.add(endpoint, { ...route, headers: idempotencyHeader, status: 202, answer: deploymentSchema, handle });
  }
}

function paramsSchemaOf(url: string, given: Partial<Record<string, z.ZodType>> = {}): z.ZodType | undefined {
  const names = url.match(/(?<=:)\w+/g);
  const schemaOf = (name: string): z.ZodType => given[name] ?? (name === "id" ? idSchema : nameSchema);
  return names ? z.object(Object.fromEntries(names.map((name) => [name, schemaOf(name)]))) : undefined;
}

function callOf({ actor, params, query, body, headers }: FastifyRequest, reply: FastifyReply): object {
  const name = params as Partial<StackName>;
  const stackId = name.stack && stackIdOf(name as StackName);
  // The prefix keeps a client's keys apart from those of the `deploy` workflow.
  const idempotencyKey = headers["idempotency-key"] && `api ${String(headers["idempotency-key"])}`;
  return { actor, params, stackId, query, body, headers, idempotencyKey, reply };
}
