import type { z } from "zod";
import type { FieldIssue } from "../model/errors.js";
import { isObject, type JsonObject } from "../model/json.js";
import { secretMark, type Program, type RunContext } from "./define.js";

export type AnyProgram = Program<unknown, unknown>;
export type ParsedInputs = Pick<RunContext<unknown, unknown>, "inputs"> & { secrets: Record<string, unknown> };

/** Applies a program's schemas. Inputs marked with `secret()` come back wrapped: see `replaceMarked`. */
export async function parseInputs(
  program: AnyProgram,
  given: { inputs: JsonObject; secrets: Record<string, string> },
): Promise<ParsedInputs | { issues: FieldIssue[] }> {
  const issues: FieldIssue[] = [];
  const parse = async (root: string, schema: z.ZodType | undefined, value: JsonObject): Promise<unknown> => {
    if (!schema) return value;
    const result = await schema.safeParseAsync(value);
    for (const issue of result.error?.issues ?? []) {
      issues.push({ path: [root, ...issue.path.map(String)].join("."), message: issue.message });
    }
    return result.data;
  };
  const inputs = await parse("inputs", program.inputs, given.inputs);
  const secrets = await parse("secrets", program.secrets, given.secrets);
  return issues.length > 0 ? { issues } : { inputs, secrets: secrets as Record<string, unknown> };
}

/** Copies parsed inputs, with each value that `secret()` marked passed through `replace`. */
export function replaceMarked(value: unknown, replace: (plain: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => replaceMarked(item, replace));
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  if (secretMark in value) return replace(value[secretMark]);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceMarked(item, replace)]));
}
