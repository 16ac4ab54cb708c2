import { stackIdOf } from "../../model/names.js";
import type { Stack, StackSummary } from "../../model/stack.js";
import { orphanAdvice, outputLines } from "./deployment.js";
import { paint, plain, table } from "./text.js";

export const labelsOf = ({ labels }: StackSummary): string =>
  Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(",");

export function stackLines(stack: Stack): string[] {
  const { drift, ...switches } = stack.settings;
  const on = Object.entries(switches).flatMap(([name, value]) =>
    value === true ? name : value ? `${name}: ${value}` : [],
  );
  const facts = {
    Program: stack.program && `${stack.program} (digest ${stack.programDigest})`,
    Resources: `${stack.resources}`,
    Profiles: stack.profiles.join(", "),
    Labels: labelsOf(stack),
    "Depends on": stack.dependsOn.join(", "),
    Settings: on.join(", "),
    Drift: [drift && `checked at "${drift.cron}"`, drift?.repair && "repaired", stack.drifted && "DRIFTED"]
      .filter(Boolean)
      .join(", "),
    Expires: stack.expiresAt,
    Queue: (stack.queued > 0 || stack.held) && `${stack.queued} queued${stack.held ? `, held: ${stack.held}` : ""}`,
  };
  const lines = [
    stackIdOf(stack),
    ...table(Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []))).map(
      (line) => `  ${line}`,
    ),
  ];
  if (Object.keys(stack.outputs).length > 0) lines.push("Outputs:", ...outputLines(stack.outputs));
  if (stack.orphans.length > 0)
    lines.push(
      paint("yellow", "Possible orphans:"),
      ...stack.orphans.map(({ urn }) => `  ${plain(urn)}`),
      ...orphanAdvice,
    );
  return lines;
}
