// Checks a value against a Zod schema, and words each problem for people. A message follows its field's path, as in
// "seats: must be at least 1", and never quotes the value, which may be a secret. A schema's own message always wins.
// The words are given to each parse, since Zod's global setting would reach users' programs too.
import type { z } from "zod";
import type { FieldIssue } from "../errors.js";

type Issue = z.core.$ZodIssue;
type RawIssue = z.core.$ZodRawIssue;

export interface Fault {
  keys: string[];
  message: string;
}

/** The second argument of `safeParse`. */
export const inPlainWords = { error: describeIssue };

/** Each fault at the field that a person has to change. The error must come from a parse with `inPlainWords`. */
export function faultsOf({ issues }: { issues: Issue[] }): Fault[] {
  return issues.flatMap((issue) => {
    const keys = issue.path.map(String);
    const inner = innerFaultsOf(issue) ?? [{ keys: [], message: issue.message }];
    return inner.map((fault) => ({ keys: [...keys, ...fault.keys], message: fault.message }));
  });
}

export function fieldIssuesOf(error: { issues: Issue[] }, parents: string[] = []): FieldIssue[] {
  return faultsOf(error).map(({ keys, message }) => ({ path: [...parents, ...keys].join("."), message }));
}

export function unknownFieldMessage(known: string[]): string {
  return known.length > 0 ? `unknown field; the fields are ${known.join(", ")}` : "unknown field";
}

function innerFaultsOf(issue: Issue): Fault[] | undefined {
  if (issue.code === "unrecognized_keys") return issue.keys.map((key) => ({ keys: [key], message: issue.message }));
  if (issue.code === "invalid_key" || issue.code === "invalid_element") return faultsOf(issue);
  if (issue.code !== "invalid_union" || issue.message !== describeOptions(issue.errors)) return undefined;
  // An option whose faults are all inside the value has the right shape. The one with the fewest was probably meant.
  const options = issue.errors.map((issues) => faultsOf({ issues }));
  const fitting = options.filter((faults) => faults.every(({ keys }) => keys.length > 0));
  return fitting.sort((one, other) => one.length - other.length)[0];
}

function describeIssue(issue: RawIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined
        ? "is required"
        : `must be ${typeNames[issue.expected] ?? `a ${issue.expected}`}`;
    case "invalid_value":
      return issue.input === undefined ? "is required" : `must be ${either(issue.values.map(quote))}`;
    case "too_small":
      return describeMinimum(issue);
    case "too_big":
      return describeBound(issue, issue.maximum, issue.inclusive === false ? "less than" : "at most");
    case "invalid_format":
      return describeFormat(issue);
    case "not_multiple_of":
      return `must be a multiple of ${issue.divisor}`;
    case "unrecognized_keys":
      return unknownFieldMessage(Object.keys((issue.inst as z.core.$ZodObject | undefined)?._zod.def.shape ?? {}));
    case "invalid_union":
      if (issue.input === undefined) return "is required";
      return Array.isArray(issue.options)
        ? `must be ${either(issue.options.map(quote))}`
        : describeOptions(issue.errors);
    default:
      return "is not allowed";
  }
}

const typeNames: Record<string, string> = {
  string: "text",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  tuple: "a list",
  object: "a mapping of names to values",
  record: "a mapping of names to values",
  nonoptional: "given",
  null: "null",
  never: "left out",
  undefined: "left out",
};

function quote(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}

/** Such as "a, b or c". */
function either(choices: string[]): string {
  const distinct = [...new Set(choices)];
  return [distinct.slice(0, -1).join(", "), distinct.at(-1)].filter(Boolean).join(" or ");
}

function describeOptions(options: Issue[][]): string {
  const demands = options.map((issues) => {
    const own = issues.find(({ path, code }) => path.length === 0 && code !== "unrecognized_keys");
    return own?.message ?? "must be a mapping of names to values";
  });
  if (demands.length === 0) return "must fit exactly one of its forms";
  if (!demands.every((demand) => demand.startsWith("must be "))) return either(demands);
  return `must be ${either(demands.map((demand) => demand.slice("must be ".length)))}`;
}

type BoundIssue = z.core.$ZodRawIssue<z.core.$ZodIssueTooSmall | z.core.$ZodIssueTooBig>;

const units: Record<string, string> = { string: "character", array: "item", set: "item" };

function describeMinimum(issue: z.core.$ZodRawIssue<z.core.$ZodIssueTooSmall>): string {
  if (issue.origin === "string" && issue.minimum === 1 && !issue.exact) return "must not be empty";
  return describeBound(issue, issue.minimum, issue.inclusive === false ? "more than" : "at least");
}

function describeBound({ origin, exact }: BoundIssue, bound: number | bigint, relation: string): string {
  if (origin === "date") {
    const side = relation === "at most" || relation === "less than" ? "later" : "earlier";
    return `must not be ${side} than ${new Date(Number(bound)).toISOString()}`;
  }
  const amount = `${exact ? "exactly" : relation} ${bound}`;
  const unit = units[origin];
  return unit ? `must have ${amount} ${unit}${bound === 1 ? "" : "s"}` : `must be ${amount}`;
}

const formatNames: Record<string, string> = {
  email: "an email address",
  url: "a URL, such as https://example.com",
  uuid: "a UUID",
  hostname: "a host name",
  datetime: "a date and a time, such as 2027-01-04T08:00:00Z",
  date: "a date, such as 2027-01-04",
  time: "a time of day, such as 08:00",
  duration: "a duration, such as PT30M",
  ipv4: "an IPv4 address",
  ipv6: "an IPv6 address",
  cidrv4: "an IPv4 range, such as 10.0.0.0/16",
  cidrv6: "an IPv6 range, such as fd00::/64",
  lowercase: "in lower case",
  uppercase: "in upper case",
};

function describeFormat(issue: z.core.$ZodRawIssue<z.core.$ZodIssueInvalidStringFormat>): string {
  switch (issue.format) {
    case "starts_with":
      return `must start with ${quote(issue.prefix)}`;
    case "ends_with":
      return `must end with ${quote(issue.suffix)}`;
    case "includes":
      return `must contain ${quote(issue.includes)}`;
    case "regex":
      // Only users' schemas have a pattern and no message. The pattern is then all that says what is wanted.
      return `is not in the form that is expected, which is the regular expression ${issue.pattern}`;
    default:
      return `must be ${formatNames[issue.format] ?? `in the format ${issue.format}`}`;
  }
}
