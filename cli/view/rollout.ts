import { sum } from "es-toolkit/math/sum";
import type { JsonObject } from "../../model/json.js";
import type { RolloutCheck } from "../../model/checks/measurement.js";
import { stackIdOf } from "../../model/names.js";
import type { ViolationGroup } from "../../model/policies/policy.js";
import type { RolloutProposal, RolloutRollback } from "../../model/rollouts/proposal.js";
import type { ChangeGroup, MemberCounts, Rollout, RolloutMember } from "../../model/rollouts/rollout.js";
import type { StackScope } from "../../model/stacks/selector.js";
import { describeWait } from "../../model/text/sentences.js";
import { rolloutCheckLines } from "./checks.js";
import { diffLines } from "./deployment.js";
import { differenceLines } from "./resource.js";
import { plannedHookLines } from "./hooks.js";
import { bar, countOf, indent, listTable, paint, plain, section, shorten, table } from "./text.js";

const stacksNamedInGroup = 5;
const failuresShown = 20;
const longestValue = 200;

export function rolloutTable(rollouts: Rollout[]): string[] {
  const rows = rollouts.map(({ id, status, title, plan, counts, createdAt }) => {
    return [id, status, title, describeScope(plan), describeCounts(counts), createdAt];
  });
  return listTable(["ID", "STATUS", "WHAT", "STACKS", "RESULTS", "CREATED"], rows, "There are no rollouts.");
}

/** It names every stack, since nobody should agree to a destroy that they were not shown. */
export function destroyQuestion({ title, stacks, wait }: RolloutProposal): string {
  const rows = stacks.map(({ stack, resources, retained, refusal }) => {
    return [stack, countOf(resources, "resource") + (retained > 0 ? `, ${retained} retained` : ""), refusal ?? ""];
  });
  const waits = wait ? [plain(`It ${describeWait(wait)}.`)] : [];
  return ["These stacks match:", ...indent(table(rows)), ...waits, `${title}?`].join("\n");
}

export function rollbackQuestion({ title, groups, leftOut, promotes }: RolloutRollback): string {
  const lines = groups.flatMap(({ stacks, differences }) => [
    `${nameSome(stacks)}:`,
    ...indent(differenceLines(differences)),
  ]);
  lines.push(...section("These cannot go back:", table(leftOut.map(({ stack, reason }) => [stack, reason]))));
  for (const [program, id] of Object.entries(promotes)) lines.push(`New stacks of ${program} will get ${id} again.`);
  return [...lines, `${plain(title)}?`].join("\n");
}

export function describeScope({ selector, project, program }: StackScope & { program?: string | null }): string {
  const parts = [selector, project && `project ${project}`, program && `program ${program}`];
  return parts.filter(Boolean).join(", ") || "all";
}

/** The rollout's title and status, and a line for each wave. */
export function waveLines(rollout: Rollout, { bars }: { bars: boolean }): string[] {
  let title = `Rollout ${rollout.id}: ${rollout.status.replace("_", " ")}`;
  if (rollout.soakUntil) title += ` until ${rollout.soakUntil}`;
  if (rollout.reason) title += ` (${plain(rollout.reason)})`;

  const waves = rollout.waves.map((counts, index) => {
    const total = sum(Object.values(counts));
    const done = total - counts.pending - counts.running;
    const columns = [`wave ${index + 1}`];
    if (bars) columns.push(paint(counts.failed > 0 ? "red" : "green", bar(done / total)));
    columns.push(`${done}/${total}`, describeCounts(counts));
    return columns.join("  ");
  });
  const waits = rollout.waitingFor.map((sentence) => `Waiting: ${plain(sentence)}`);
  if (rollout.override)
    waits.push(plain(`${rollout.override.by} let it pass windows and freezes: ${rollout.override.reason}`));
  const warnings = rollout.warnings.map((warning) => paint("yellow", plain(warning)));
  return [plain(rollout.title), title, ...indent([...waves, ...waits, ...warnings])];
}

/** The report of a rollout. `groups` are the changes that a dry run or a drift check found. */
export function rolloutReportLines(
  rollout: Rollout,
  { failed, skipped }: Record<"failed" | "skipped", RolloutMember[]>,
  groups: ChangeGroup[],
  violations: ViolationGroup[],
  checks: RolloutCheck[] = [],
): string[] {
  const explained = skipped.filter(({ error }) => error !== null);
  return [
    ...waveLines(rollout, { bars: process.stdout.isTTY }),
    ...Object.entries(rollout.versions).map(([program, version]) => `Version of ${program}: ${version}`),
    ...valueLines(rollout),
    ...rollout.approvals.map(({ wave, by, at }) => `Wave ${wave} was approved by ${plain(by)} at ${at}.`),
    ...groups.flatMap(groupLines),
    ...violations.map(violationLine),
    ...rolloutCheckLines(checks),
    ...section("Failed:", errorTable(failed)),
    ...section("Skipped:", errorTable(explained)),
    ...nextStepLines(rollout),
  ];
}

function errorTable(members: RolloutMember[]): string[] {
  return table(members.slice(0, failuresShown).map((member) => [stackIdOf(member), member.error ?? ""]));
}

function valueLines({ change, plan }: Rollout): string[] {
  const { profiles, ...parts } = change ?? { profiles: null };
  const lines = Object.entries<JsonObject>(parts).flatMap(([part, values]) =>
    Object.entries(values).map(([key, value]) =>
      value === null
        ? `Removes ${part}.${key}`
        : `Sets ${part}.${key} to ${shorten(JSON.stringify(value), longestValue)}`,
    ),
  );
  if (profiles) lines.push(`Sets the profiles to: ${profiles.join(", ") || "none"}`);
  if (plan.promote) lines.push("Gives its version to new stacks too, if it succeeds");
  return lines.map(plain);
}

function nextStepLines({ id, plan, status, warnings, offers, rolledBackBy }: Rollout): string[] {
  const lines = rolledBackBy ? [`Its rollback is ${rolledBackBy}.`] : [];
  if (plan.dryRun && status === "succeeded" && warnings.length === 0)
    lines.push(`To ship it: stackyard rollout --from ${id}`);
  const needsPerson = !["running", "soaking", "succeeded", "cancelled"].includes(status);
  const rows = offers
    .filter(({ action }) => action !== "pause")
    .map(({ action, effect }) => [`stackyard rollout ${action} ${id}`, effect]);
  return needsPerson ? [...lines, ...section("Next:", table(rows))] : lines;
}

export function nameSome(stacks: string[]): string {
  const names = stacks.slice(0, stacksNamedInGroup);
  if (stacks.length > names.length) names.push("…");
  return `${countOf(stacks.length, "stack")} (${names.join(", ")})`;
}

function violationLine({ level, policy, message, stacks }: ViolationGroup): string {
  return plain(`Policy ${policy} (${level}) on ${nameSome(stacks)}: ${message}`);
}

function groupLines({ stacks, diff, hooks, changingUpstreams }: ChangeGroup): string[] {
  const changes = diffLines(diff);
  if (changingUpstreams.length > 0) {
    const which = diff.length > 0 ? "more changes" : "changes";
    changes.push(`  ${which} may follow from new outputs of ${nameSome(changingUpstreams)}`);
  }
  return [`${nameSome(stacks)}:`, ...(changes.length > 0 ? changes : ["  no changes"]), ...plannedHookLines(hooks)];
}

/** Such as "8 succeeded, 2 failed". */
function describeCounts(counts: MemberCounts): string {
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([status, count]) => `${count} ${status}`)
    .join(", ");
}
