import type { z } from "zod";
import type { FieldIssue } from "../model/errors.js";
import { isObject, type JsonObject } from "../model/json.js";
import { fieldIssuesOf, inPlainWords } from "../model/text/validation.js";
import { secretMark, type Program, type RunContext } from "./define.js";

export type AnyProgram = Program<unknown, unknown>;
type ParsedInputs = Pick<RunContext<unknown, unknown>, "inputs"> & { secrets: Record<string, unknown> };

/** Applies a program's schemas. Inputs marked with `secret()` come back wrapped: see `replaceMarked`. */
export async function parseInputs(
  program: AnyProgram,
  given: { inputs: JsonObject; secrets: Record<string, string> },
): Promise<ParsedInputs | { issues: FieldIssue[] }> {
  const inputs = await parsePart("inputs", program.inputs, given.inputs);
  const secrets = await parsePart("secrets", program.secrets, given.secrets);
  const issues = [...inputs.issues, ...secrets.issues];
  if (issues.length > 0) return { issues };
  return { inputs: inputs.value, secrets: secrets.value as Record<string, unknown> };
}

async function parsePart(
  part: "inputs" | "secrets",
  schema: z.ZodType | undefined,
  value: JsonObject,
): Promise<{ value?: unknown; issues: FieldIssue[] }> {
  if (!schema) return { value, issues: [] };
  const result = await schema.safeParseAsync(value, inPlainWords);
  if (result.success) return { value: result.data, issues: [] };
  return { issues: fieldIssuesOf(result.error, [part]) };
}

/** Copies parsed inputs, with each value that `secret()` marked passed through `replace`. */
export function replaceMarked(value: unknown, replace: (plain: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => replaceMarked(item, replace));
  // A schema may produce instances of classes, such as dates. Those are left as they are.
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  if (secretMark in value) return replace(value[secretMark]);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceMarked(item, replace)]));
}
