import { Environment } from "@marcbachmann/cel-js";
import { invalid, messageOf, type FieldIssue } from "../../model/errors.js";
import type { HealthRule } from "../../model/health.js";
import { isObject } from "../../model/json.js";
import { stale, type Finding, type KubeObject } from "./object.js";

const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
  .registerVariable("metadata", "dyn")
  .registerVariable("spec", "dyn")
  .registerVariable("status", "dyn")
  .registerVariable("object", "dyn");

const tests = [
  ["progressing", "Progressing"],
  ["degraded", "Degraded"],
  ["suspended", "Suspended"],
  ["healthy", "Healthy"],
] as const;

/** Refuses rules that could never be evaluated. Call it when the settings load, not after the first `up`. */
export function checkRules(rules: HealthRule[]): void {
  const issues: FieldIssue[] = [];
  rules.forEach((rule, index) => {
    const refuse = (field: string, message: string): number =>
      issues.push({ path: `health.rules.${index}.${field}`, message });
    if (rules.findIndex(({ group, kind }) => group === rule.group && kind === rule.kind) < index) {
      refuse("kind", `${rule.kind} already has a rule`);
    }
    for (const field of [...tests.map(([name]) => name), "message" as const]) {
      if (!rule[field]) continue;
      const { error, type } = environment.check(rule[field]);
      const wanted = field === "message" ? "string" : "bool";
      if (error) refuse(field, firstLine(error));
      else if (type !== wanted && type !== "dyn") refuse(field, `must give a ${wanted}, not ${type}`);
    }
  });
  if (issues.length > 0) throw invalid("invalid_settings", "Invalid health rules", issues);
}

export function applyRule(rule: HealthRule, object: KubeObject): Finding {
  const waiting = stale(object);
  if (waiting) return waiting;
  const whole = withIntegers(object) as Record<string, unknown>;
  const variables = {
    object: whole,
    metadata: whole.metadata ?? {},
    spec: whole.spec ?? {},
    status: whole.status ?? {},
  };
  const describe = (fallback: string): string => {
    try {
      const text: unknown = rule.message && environment.evaluate(rule.message, variables);
      return typeof text === "string" && text ? text : fallback;
    } catch {
      return fallback;
    }
  };

  let lacking = "";
  for (const [field, status] of tests) {
    if (!rule[field]) continue;
    try {
      const holds: unknown = environment.evaluate(rule[field], variables);
      if (typeof holds !== "boolean") throw new Error("it gave neither true nor false");
      if (holds) return { status, message: status === "Healthy" ? "" : describe(`${rule[field]} is true`) };
    } catch (error) {
      // A controller fills in the status bit by bit, so a test of a field that is not there yet is just false.
      if (!/^No such key/i.test(messageOf(error))) {
        return { status: "Unknown", message: `the rule's ${field} test failed: ${firstLine(error)}` };
      }
      if (field === "healthy") lacking = ` (${firstLine(error)})`;
    }
  }
  return { status: "Progressing", message: describe(`waiting for ${rule.healthy}${lacking}`) };
}

/** CEL takes a JavaScript number for a double, and refuses to add an integer to one. */
function withIntegers(value: unknown): unknown {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  if (Array.isArray(value)) return value.map(withIntegers);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withIntegers(item)]));
}

function firstLine(error: unknown): string {
  return messageOf(error).split("\n")[0] ?? "";
}
