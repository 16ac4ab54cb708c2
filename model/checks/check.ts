// A check as a version declares it.
import { z } from "zod";
import { nameSchema, textSchema } from "../deployments/request.js";
import { commandSchema } from "../runs/command-schema.js";
import { queryProblem, urlProblem } from "./template.js";

/** The name of the health gate among a deployment's checks. A version cannot declare a check of this name. */
export const KUBERNETES_CHECK = "kubernetes";

export const checkKinds = ["http", "prometheus", "run", "kubernetes"] as const;
export type CheckKind = (typeof checkKinds)[number];

const statusSchema = z.number().int().min(100).max(599);

const checkFields = z.strictObject({
  name: nameSchema.refine((name) => name !== KUBERNETES_CHECK, "is the name of the built-in check"),

  http: textSchema.max(2000).optional().describe("A URL to GET"),
  status: z
    .union([statusSchema, z.array(statusSchema).min(1).max(20)])
    .optional()
    .describe("Default: any 2xx"),

  prometheus: nameSchema.optional().describe("A server of the setting `prometheus`"),
  query: textSchema.min(1).max(4000).optional().describe("PromQL that gives one number"),
  min: z.number().optional(),
  max: z.number().optional(),

  run: commandSchema.optional().describe("A command, which passes by exiting with 0"),

  intervalSeconds: z.number().min(1).max(86_400).default(60).describe("The wait between two measurements"),
  timeoutSeconds: z.number().positive().max(3600).optional().describe("Default: 10, or 300 for a command"),
  initialDelaySeconds: z.number().min(0).max(3600).default(0).describe("The wait between the up and the first one"),
  maxFailures: z.number().int().min(0).max(100).default(0).describe("How many in a row need not pass"),
});
export type Check = z.infer<typeof checkFields>;

/** For each kind, the fields that go only with it. */
const fieldsByKind = { http: ["status"], prometheus: ["query", "min", "max"], run: [] } as const;
const declaredKinds = Object.keys(fieldsByKind) as (keyof typeof fieldsByKind)[];

// This is one object and no union, so that an error names the field that is wrong.
const checkSchema = checkFields.superRefine((check, context) => {
  const refuse = (field: string | undefined, message: string | undefined): void => {
    if (message) context.addIssue({ code: "custom", path: field ? [field] : [], message });
  };
  const [kind, another] = declaredKinds.filter((name) => check[name] !== undefined);
  if (!kind || another) return refuse(undefined, "a check has exactly one of http, prometheus and run");
  for (const other of declaredKinds.filter((name) => name !== kind)) {
    for (const field of fieldsByKind[other]) if (check[field] !== undefined) refuse(field, `goes with ${other}`);
  }

  if (check.http !== undefined) refuse("http", urlProblem(check.http));
  if (kind !== "prometheus") return;
  refuse("query", check.query === undefined ? "is needed" : queryProblem(check.query));
  if (check.min === undefined && check.max === undefined) refuse("max", "give min, max or both");
  if ((check.min ?? -Infinity) > (check.max ?? Infinity)) refuse("min", "is above max");
});

/** What a version declares. */
export const checksSchema = z
  .array(checkSchema)
  .max(20)
  .refine((checks) => new Set(checks.map(({ name }) => name)).size === checks.length, "two checks have the same name");

/** A check as its author writes it. */
export type CheckDeclaration = z.input<typeof checkSchema>;

export function kindOf(check: Check): CheckKind {
  return declaredKinds.find((kind) => check[kind] !== undefined) ?? "kubernetes";
}

export function timeoutSecondsOf(check: Check): number {
  return check.timeoutSeconds ?? (check.run ? 300 : 10);
}
