// Failures, grouped by cause.
import type { FailureGroup } from "../../model/failures/failures.js";
import { stackIdOf } from "../../model/names.js";
import { countOf, indent, paint, plain, shorten, toTheSecond } from "./text.js";

export const NO_FAILURES = "No stack's last update has failed.";

const LONGEST_EXAMPLE = 400;

/** `scope` has the flags that narrowed the list, so that the commands which it suggests mean the same stacks. */
export function failureGroupLines(groups: FailureGroup[], scope: string[]): string[] {
  if (groups.length === 0) return [NO_FAILURES];
  const command = (...words: string[]): string => ["stackyard", ...words, ...scope].join(" ");
  const [only, another] = groups;
  const cause = only && !another ? only.cause : "CAUSE";
  const lines = [...groups.flatMap(groupLines), `To list a group's stacks: ${command("stacks --cause", cause)}`];
  if (groups.some(({ count, destroys }) => count > destroys)) {
    lines.push(`To retry a group: ${command("rollout --cause", cause)}`);
    if (another) lines.push(`To retry them all: ${command("rollout --failed")}`);
  }
  if (groups.some(({ destroys }) => destroys > 0))
    lines.push(`To retry the destroys: ${command("rollout --failed --destroy")}`);
  return lines;
}

function groupLines({ cause, code, message, count, destroys, since, example }: FailureGroup): string[] {
  const stacks = countOf(count, "stack") + (destroys > 0 ? ` (${countOf(destroys, "destroy")})` : "");
  const text = shorten(plain(message).replace(/\s+/g, " "), LONGEST_EXAMPLE);
  return [
    `${paint("bold", cause)}  ${stacks} since ${toTheSecond(since)}  ${code}`,
    ...indent([text, `Example: ${stackIdOf(example)}, ${example.deploymentId}`]),
    "",
  ];
}
