import { z } from "zod";
import { valueSourceSchema } from "../credentials/profiles.js";
import { nameSchema } from "../deployments/request.js";
import { limits } from "../limits.js";

/** A server that answers Prometheus's query API. */
export const prometheusSchema = z
  .strictObject({
    url: z.url({ protocol: /^https?$/ }).refine((url) => !/[?#@]/.test(url), "must have no query and no credentials"),
    token: valueSourceSchema.optional(),
    username: z.string().min(1).optional(),
    password: valueSourceSchema.optional(),
    headers: z.record(z.string().regex(/^[\w-]+$/, "not the name of a header"), valueSourceSchema).default({}),
    /** Whose checks may ask it. Default: every project's. */
    projects: z.array(nameSchema).max(limits.entries).optional(),
  })
  .refine(({ username, password }) => (username === undefined) === (password === undefined), {
    error: "username and password go together",
  })
  .refine(({ token, password }) => !token || !password, { error: "give a token or a password, and not both" });
export type PrometheusServer = z.infer<typeof prometheusSchema>;
