// Input fields and checks that several programs share.
import { z } from "zod";
import { invalid, StackyardError } from "../../../model/errors.js";
import { fieldIssuesOf, inPlainWords } from "../../../model/text/validation.js";
import { cidr, isAddress, overlaps } from "./cidr.js";

type Path = (string | number)[];
/** Reports one mistake in the inputs. The path is relative to the value that is being checked. */
export type Refuse = (path: Path, message: string) => void;

type Refinement<T> = (value: T, context: z.RefinementCtx) => void;

/** Wraps a check that spans several fields, for Zod's `superRefine`. */
export function rules<T>(check: (value: T, refuse: Refuse) => void): Refinement<T> {
  return (value, context) => check(value, (path, message) => context.addIssue({ code: "custom", path, message }));
}

/** Refuses each list item whose key an earlier item has. */
export function uniqueBy<T>(field: string, keyOf: (item: T) => string | undefined): Refinement<T[]> {
  return rules<T[]>((items, refuse) => {
    const seen = new Set<string>();
    for (const [index, key] of items.map(keyOf).entries()) {
      if (key === undefined) continue;
      if (seen.has(key)) refuse([index, field], `"${key}" is used twice`);
      seen.add(key);
    }
  });
}

export interface NamedRange {
  range: string;
  /** How a message refers to it. */
  owner: string;
  path: Path;
}

/** The ranges in the given top-level fields. A field that is not set is left out. */
export function rangesIn<Field extends string>(inputs: Partial<Record<Field, string>>, fields: Field[]): NamedRange[] {
  return fields.flatMap((field) => {
    const range = inputs[field];
    return range ? [{ range, owner: field, path: [field] }] : [];
  });
}

/** Refuses each range that overlaps an earlier one, and names both. */
export function refuseOverlaps(ranges: NamedRange[], refuse: Refuse): void {
  for (const [index, { range, path }] of ranges.entries()) {
    const other = ranges.slice(0, index).find((earlier) => overlaps(earlier.range, range));
    if (other) refuse(path, `${range} overlaps ${other.range} (${other.owner})`);
  }
}

/** The error for inputs that passed the schema, and turn out to be wrong when the program runs. */
export function inputError(message: string): StackyardError {
  return new StackyardError("invalid_inputs", message);
}

/** Parses a component's arguments, or throws. A user's own program may call a component with unchecked ones. */
export function checked<Schema extends z.ZodType>(subject: string, schema: Schema, args: unknown): z.output<Schema> {
  const result = schema.safeParse(args, inPlainWords);
  if (result.success) return result.data;
  throw invalid("invalid_inputs", subject, fieldIssuesOf(result.error));
}

/** The schema of a text that fits a pattern. Any other is refused with "must be", followed by `what`. */
export function matching(pattern: RegExp, what: string): z.ZodString {
  return z.string().regex(pattern, `must be ${what}`);
}

/** The schema of a lower-case name of at most `max` characters. */
export function slug(max: number): z.ZodString {
  const pattern = new RegExp(`^[a-z]([a-z0-9-]{0,${max - 2}}[a-z0-9])?$`);
  return matching(pattern, `at most ${max} lower-case letters, digits and inner hyphens, letter first`);
}

const label = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";
// The look-ahead refuses a name whose last label is all digits, since that is a mistyped IP address.
const dnsPattern = new RegExp(`^(?!(.*\\.)?\\d+$)${label}(\\.${label})*$`);

export const dnsName = z.string().max(253).regex(dnsPattern, "must be a host name in lower case");
export const host = z
  .string()
  .max(253)
  .refine((text) => isAddress(text) || dnsPattern.test(text), "must be an IP address, or a host name in lower case");
export const port = z.int().min(1).max(65535);
export const variableName = matching(/^[A-Za-z_][A-Za-z0-9_]*$/, "the name of an environment variable");
export const text = z.string().refine((value) => !value.includes("\0"), "must not contain a NUL character");
export const image = z
  .string()
  .regex(/^[\w./:@-]+$/, "must be an image reference")
  .regex(/(:(?!latest$)[\w.-]+|@sha256:[0-9a-f]{64})$/, "must be pinned by a digest, or by a tag other than latest");
export const directory = matching(/^(\/(?!\.\.?(\/|$))[\w.-]+)+$/, "an absolute path with no final /");

export const protect = z
  .boolean()
  .default(true)
  .describe("Refuse to delete or replace what holds data. Turn it off and deploy before you destroy");

export const gcpProject = z
  .string()
  .regex(/^[a-z][a-z0-9-]{4,28}[a-z0-9]$/, "must be a Google Cloud project ID")
  .describe("The Google Cloud project ID");

export const sshRanges = z
  .array(cidr({ everything: "would open SSH to the world; list the ranges that the workers connect from" }))
  .min(1)
  .max(50);

const ingressRule = z
  .object({
    port,
    protocol: z.enum(["tcp", "udp"]).default("tcp"),
    from: z.array(cidr()).min(1).max(50).describe("The ranges that may connect"),
  })
  .refine((rule) => rule.port !== 22 || rule.protocol !== "tcp", { path: ["port"], error: "use sshFrom for SSH" });

export const ingressRules = z
  .array(ingressRule)
  .max(20)
  .superRefine(uniqueBy("port", (rule) => `${rule.port}/${rule.protocol}`))
  .default([])
  .describe("More ports to open");

/** Joins a host and a port, with the brackets that IPv6 needs. */
export function hostPort(address: string, number: number): string {
  return `${address.includes(":") ? `[${address}]` : address}:${number}`;
}
