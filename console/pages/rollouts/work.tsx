// What a rollout does besides choosing stacks: its code, its values and its pace.
import type { ReactNode } from "react";
import type { JsonObject, Rollout, ShownChange } from "stackyard/client";
import type { Scope } from "../../form/common-fields.js";
import { count, duration } from "../../ui/text.js";
import { pretty } from "../../ui/values.js";
import { VersionName } from "../programs/version-name.js";

type Work = Pick<Rollout, "plan" | "versions" | "change">;

/** For `Facts`. */
export function factsOfWork({ plan, versions, change }: Work): Record<string, ReactNode> {
  const shipped = Object.entries(versions);
  const promotes = plan.dryRun ? "Get this version too, once it is shipped" : "Get this version too, if it succeeds";
  return {
    Code:
      shipped.length > 0 &&
      shipped.map(([program, id]) => (
        <div key={program}>
          {program} <VersionName program={program} id={id} />
        </div>
      )),
    "New stacks": plan.promote && promotes,
    ...(change && factsOfChange(change)),
  };
}

function factsOfChange({ inputs, secrets, config, profiles }: ShownChange): Record<string, ReactNode> {
  return {
    Inputs: valuesOf(inputs),
    Secrets: valuesOf(secrets),
    Config: valuesOf(config),
    Profiles: profiles && (profiles.join(", ") || "None"),
  };
}

function valuesOf(values: JsonObject): ReactNode {
  const entries = Object.entries(values);
  if (entries.length === 0) return null;
  return entries.map(([name, value]) => (
    <pre key={name} className="set-value">
      {value === null ? `${name} is removed` : `${name}: ${pretty(value)}`}
    </pre>
  ));
}

export function describePace(plan: Rollout["plan"]): string {
  const atOnce = plan.maxParallel === 1 ? "One stack at a time." : `Up to ${plan.maxParallel} stacks at once.`;
  if (plan.dryRun) return atOnce;
  const stops = plan.onFailure === "rollback" ? "rolls itself back" : "halts";
  const sentences = [
    atOnce,
    plan.by && `Stacks with the same ${plan.by} go together.`,
    plan.soakSeconds > 0 && `It waits ${duration(plan.soakSeconds * 1000)} between waves.`,
    plan.approveWaves && "Each wave after the first needs approval.",
    plan.maxFailures === 0
      ? `It ${stops} if a stack fails.`
      : `It ${stops} after more than ${count(plan.maxFailures, "failure")}.`,
    plan.rollbackOnFailure && "A stack that fails is rolled back.",
  ];
  return sentences.filter(Boolean).join(" ");
}

/** Such as "In the project shop, labelled tier=free". */
export function describeScope({ project, program, selector }: Scope): string {
  const parts = [
    project && `in the project ${project}`,
    program && `running ${program}`,
    selector && `labelled ${selector}`,
  ];
  return parts
    .filter(Boolean)
    .join(", ")
    .replace(/^./, (first) => first.toUpperCase());
}
