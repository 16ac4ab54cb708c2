import { messageOf } from "../../model/errors.js";
import type { HealthRule } from "../../model/health.js";
import { applyRule } from "./custom.js";
import { groupOf, progressing, type Finding, type KubeObject } from "./object.js";
import { builtInRules } from "./rules/index.js";

/** The rule for an object's kind: the user's, else the built-in one. */
export function ruleFor(object: KubeObject, rules: HealthRule[]): ((object: KubeObject) => Finding) | undefined {
  const group = groupOf(object.apiVersion);
  const custom = rules.find((rule) => rule.group === group && rule.kind === object.kind);
  return custom ? (subject) => applyRule(custom, subject) : builtInRules.get(`${group}/${object.kind}`);
}

/** Rates one object by what it says about itself. A kind with no rule has no health. */
export function assess(object: KubeObject, rules: HealthRule[] = []): Finding | undefined {
  if (object.metadata?.deletionTimestamp) return progressing("it is being deleted");
  try {
    const finding = ruleFor(object, rules)?.(object);
    return finding && { ...finding, message: String(finding.message ?? "") };
  } catch (error) {
    // A custom resource's status, like a file's, can have any shape.
    return { status: "Unknown", message: `the object is malformed: ${messageOf(error)}` };
  }
}
