// What is reported on a pull request: one commit status, and one comment. More people can read a pull request than can
// read the stacks, so the comment names resources and properties, and never shows a value.
import { sumBy } from "es-toolkit";
import { effectOf } from "../deployments/counts.js";
import type { ResourceDiff } from "../deployments/deployment.js";
import type { ChangeGroup } from "../rollouts/rollout.js";
import { describeCommand } from "../runs/command.js";
import { countOf, someOf } from "../text/count.js";
import { excerpt } from "../text/printable.js";

export interface CommitStatus {
  state: "pending" | "success" | "failure" | "cancelled";
  description: string;
}

/** What was started for a pull request's commit. */
export interface PullRequestWork {
  /** Why none of its code was run. */
  refusal?: string;
  /** Why programs cannot be loaded at the commit. */
  errors: string[];
  /** One for each program that the commit changes. `rollout` is null if no stack is in the sample. */
  previews: { program: string; version: string; rollout: string | null }[];
  review?: { stack: string; deployment: string | null; errorCode?: string };
  /** The state of the status that the forge has, if it refused the comment that goes with it. */
  statusWithoutComment?: CommitStatus["state"];
  /** Earlier commits of the pull request whose statuses have yet to be ended. */
  superseded?: string[];
}

export type PreviewResult = PullRequestWork["previews"][number] & {
  isOver: boolean;
  groups: ChangeGroup[];
  failures: { stack: string; code: string; deployment: string | null }[];
};

export type ReviewResult = NonNullable<PullRequestWork["review"]> & { isOver: boolean };

export interface PullRequestReport extends Pick<PullRequestWork, "refusal" | "errors"> {
  commit: string;
  previews: PreviewResult[];
  review?: ReviewResult;
}

/** GitHub takes 140 characters in a status, and 65,536 in a comment. */
const LONGEST_DESCRIPTION = 139;
const LONGEST_COMMENT = 60_000;
const STACKS_NAMED = 20;
const RESOURCES_NAMED = 50;
const LONGEST_LINE = 300;

export function statusOf({ refusal, errors, previews, review }: PullRequestReport): CommitStatus {
  const status = (state: CommitStatus["state"], text: string): CommitStatus => ({
    state,
    description: excerpt(text, LONGEST_DESCRIPTION),
  });
  if (refusal) return status("failure", refusal);
  if (previews.some(({ isOver }) => !isOver) || review?.isOver === false) return status("pending", "Previewing");
  if (errors.length > 0) return status("failure", "The code cannot be loaded");

  const groups = previews.flatMap((preview) => preview.groups);
  const failed = sumBy(previews, ({ failures }) => failures.length);
  const total = failed + sumBy(groups, ({ stacks }) => stacks.length);
  const changed = sumBy(groups, (group) => (mayChange(group) ? group.stacks.length : 0));
  if (failed > 0) return status("failure", `The preview failed on ${failed} of ${countOf(total, "stack")}`);
  if (review?.errorCode) return status("failure", "The review stack was not deployed");
  if (previews.length === 0) return status("success", "No program changes");
  return status(
    "success",
    total === 0 ? "No stack to preview" : `${changed} of ${countOf(total, "stack")} would change`,
  );
}

/** It starts the comment, and lets Stackyard find its own again. */
export function markerOf(source: string): string {
  return `<!-- stackyard ${source} -->`;
}

export function commentOf(source: string, report: PullRequestReport): string {
  const { commit, errors, previews, review } = report;
  const { description } = statusOf(report);
  const blocks = [
    `${markerOf(source)}\n### Stackyard: ${description}`,
    `Commit ${commit.slice(0, 12)}`,
    ...(review ? [reviewText(review)] : []),
    ...errors.map((error) => fenced(error)),
    ...previews.flatMap(previewBlocks),
  ];

  let comment = "";
  for (const block of blocks) {
    if (comment.length + block.length > LONGEST_COMMENT) return `${comment}The rest does not fit into a comment.`;
    comment += `${block}\n\n`;
  }
  return comment.trimEnd();
}

function reviewText({ stack, deployment, isOver, errorCode }: ReviewResult): string {
  let state = isOver ? "is deployed" : "is being deployed";
  if (errorCode) state = `was not deployed: \`${errorCode}\``;
  return `The review stack \`${stack}\` ${state}${deployment ? ` (\`${deployment}\`)` : ""}.`;
}

function previewBlocks({ program, version, rollout, isOver, groups, failures }: PreviewResult): string[] {
  const heading = `#### \`${program}\` at \`${version}\``;
  if (rollout === null) return [heading, "No stack of this program is in the sample."];
  if (!isOver) return [heading, `The dry run \`${rollout}\` is under way.`];
  const failed = failures.map(
    ({ stack, code, deployment }) => `${stack}: ${code}${deployment ? ` (${deployment})` : ""}`,
  );
  return [
    heading,
    `\`stackyard rollout status ${rollout}\` shows the values and the errors.`,
    ...(failed.length > 0
      ? [`**${countOf(failed.length, "stack")} failed**\n${fenced(someOf(failed, STACKS_NAMED).join("\n"))}`]
      : []),
    ...groups.map((group) => groupText(group) + hooksText(group)),
  ];
}

function mayChange({ diff, changingUpstreams }: ChangeGroup): boolean {
  return diff.length > 0 || changingUpstreams.length > 0;
}

function groupText(group: ChangeGroup): string {
  const { stacks, diff } = group;
  const quoted = stacks.map((stack) => `\`${stack}\``);
  const names = someOf(quoted, STACKS_NAMED).join(", ");
  const amount = countOf(stacks.length, "stack");
  if (!mayChange(group)) return `**No change on ${amount}:** ${names}`;
  if (diff.length === 0) return `**New outputs of other stacks may change ${amount}:** ${names}`;
  const warning = diff.some(({ destructive }) => destructive) ? ", with a delete or a replacement" : "";
  const lines = someOf(diff.map(resourceLine), RESOURCES_NAMED);
  return `**This change on ${amount}${warning}:** ${names}\n${fenced(lines.join("\n"))}`;
}

function hooksText({ hooks }: ChangeGroup): string {
  const lines = hooks.map(({ when, name, run }) => excerpt(`${when} ${name}: ${describeCommand(run)}`, LONGEST_LINE));
  return lines.length > 0 ? `\n\nThese hooks would run:\n${fenced(lines.join("\n"))}` : "";
}

function resourceLine(resource: ResourceDiff): string {
  const { op, type, name, properties } = resource;
  const paths = op === "create" || op === "delete" ? [] : properties.map(({ path }) => path);
  return excerpt(
    `${effectOf(resource)} ${type} ${name}${paths.length > 0 ? `: ${paths.join(", ")}` : ""}`,
    LONGEST_LINE,
  );
}

/**
 * Text from a program stays text: it can neither end the block nor mention anybody. Each line is indented, since GitLab
 * takes a line that starts with a slash for a command.
 */
function fenced(text: string): string {
  const longestRun = Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longestRun + 1);
  return `${fence}text\n${text.replace(/^/gm, " ")}\n${fence}`;
}
