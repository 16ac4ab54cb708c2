import type { FastifyReply } from "fastify";
import type { FastifyPluginCallbackZod } from "fastify-type-provider-zod";
import { z } from "zod";
import type { Caller } from "../../model/access.js";
import { nameSchema } from "../../model/request.js";
import type { Watcher } from "../../store/watcher.js";
import type { Services } from "../services.js";
import { problemSchema } from "./problems.js";

export interface Api extends Services {
  watcher: Watcher;
  /** Aborts when the server starts to close, which ends the requests that wait. */
  closing: AbortSignal;
}

export type Routes = FastifyPluginCallbackZod<{ api: Api }>;

export interface IdRequest {
  params: { id: string };
  caller: Caller;
}

export const stackParams = z.object({ project: nameSchema, stack: nameSchema });
export const idParams = z.object({ id: z.string().regex(/^[\w-]{1,100}$/, "not an ID") });
export const flag = z.enum(["true", "false"]).transform((text) => text === "true");

export const paging = {
  limit: z.coerce.number().int().min(1).max(500).default(50),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, "not a cursor of this list")
    .optional(),
};

export const pageOf = <T extends z.ZodType>(
  item: T,
): z.ZodObject<{ items: z.ZodArray<T>; next: z.ZodNullable<z.ZodString> }> =>
  z.object({ items: z.array(item), next: z.string().nullable() });

export const problems = {
  default: { description: "A problem", content: { "application/problem+json": { schema: problemSchema } } },
};

/** Aborts when the client goes away, when the server closes, or after `milliseconds`. */
export function whileOpen(reply: FastifyReply, closing: AbortSignal, milliseconds?: number): AbortSignal {
  const open = new AbortController();
  const timer = milliseconds === undefined ? undefined : setTimeout(() => open.abort(), milliseconds);
  const end = (): void => {
    clearTimeout(timer);
    closing.removeEventListener("abort", end);
    open.abort();
  };
  closing.addEventListener("abort", end);
  reply.raw.once("close", end);
  if (closing.aborted || reply.raw.destroyed) end();
  return open.signal;
}
