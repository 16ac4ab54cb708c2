// The lines that describe a deployment. A function that has nothing to show returns no lines.
import { partition } from "es-toolkit/array/partition";
import { takeWhile } from "es-toolkit/array/takeWhile";
import { describeCounts, describeEffect, effectOf, totalOf } from "../../model/deployments/counts.js";
import type { Deployment, ResourceDiff, Violation } from "../../model/deployments/deployment.js";
import { traitsOf } from "../../model/deployments/operations.js";
import { describeProgress } from "../../model/deployments/progress.js";
import { isFinal, type Status } from "../../model/deployments/status.js";
import { shownSteps, stepTitleOf } from "../../model/deployments/titles.js";
import type { Json, JsonObject } from "../../model/json.js";
import { parseUrn, stackIdOf } from "../../model/names.js";
import { describeViolation, describeWait } from "../../model/text/sentences.js";
import { adviceOnFailure } from "./advice.js";
import { checkLines } from "./checks.js";
import { hookLines } from "./hooks.js";
import { asText, indent, listTable, paint, plain, section, shorten, table, toTheSecond, type Style } from "./text.js";

const longestValue = 200;
const requestFields = [
  "program",
  "version",
  "inputs",
  "set",
  "secrets",
  "config",
  "setConfig",
  "profiles",
  "targets",
  "replace",
  "skipHooks",
  "labels",
  "edits",
  "restore",
];
const statusColours: Partial<Record<Status, Style>> = { succeeded: "green", failed: "red" };

export const orphanAdvice = [
  "Each may exist in its cloud without being in the stack's state, and an up that goes on past one may make it twice.",
  "If it exists: stackyard adopt URN ID (or delete it). Otherwise, or after that: stackyard dismiss URN",
];

export function deploymentTable(deployments: Deployment[]): string[] {
  const rows = deployments.map((deployment) => {
    const { id, title, status, progress, createdAt } = deployment;
    const state = status === "running" ? `${statusOf(deployment)} ${progress.percent}%` : statusOf(deployment);
    return [id, stackIdOf(deployment), title.toLowerCase(), state, toTheSecond(createdAt), describeResult(deployment)];
  });
  return listTable(["ID", "STACK", "OPERATION", "STATUS", "CREATED", "RESULT"], rows, "There are no deployments.");
}

function statusOf({ status, stopping }: Deployment): string {
  return stopping ? "stopping" : status.replace("_", " ");
}

/** A deployment that ended early is told by its error, and by what it had changed until then. */
function describeResult({ error, finishedAt, counts }: Deployment): string {
  if (!error) return finishedAt ? describeCounts(counts) : "";
  return counts.kind === "applied" && totalOf(counts) > 0
    ? `${error.code}, after ${describeCounts(counts)}`
    : error.code;
}

/** Such as "shop/acme: drift check". */
export function subjectOf(deployment: Deployment): string {
  return `${stackIdOf(deployment)}: ${deployment.title.toLowerCase()}`;
}

/** The report of a deployment: its progress so far, or how it ended. */
export function reportLines(deployment: Deployment): string[] {
  const { status, rollbackId, repairId } = deployment;
  const lines = [headline(deployment)];
  if (status === "running") lines.push(`Progress: ${plain(describeProgress(deployment.progress))}`);
  if (deployment.wait) lines.push(`It ${plain(describeWait(deployment.wait))}.`);
  if (status === "awaiting_approval") lines.push(...approvalLines(deployment));
  lines.push(
    ...(status === "succeeded" ? [] : requestLines(deployment)),
    ...changeLines(deployment),
    ...(status === "awaiting_approval" ? [] : hookLines(deployment.hooks)),
    ...violationLines(deployment.violations.filter((violation) => !isInError(violation, deployment))),
    ...healthLines(deployment),
    ...checkLines(deployment.checks),
    ...outputLines(deployment.outputs ?? {}),
    ...errorLines(deployment),
    ...orphanLines(deployment.possibleOrphans),
  );
  if (rollbackId) lines.push(`It is rolled back by ${rollbackId}.`);
  if (repairId) lines.push(`It is repaired by ${repairId}.`);
  return lines;
}

/** The report, and then who asked for the deployment and how it ran. */
export function detailLines(deployment: Deployment): string[] {
  const { status, version, worker, pool, temporalUrl } = deployment;
  const lines = [...reportLines(deployment), ...requesterLines(deployment), ...madeLines(deployment)];
  if (version) lines.push(`Version: ${version}`);
  if (worker) lines.push(`Worker: ${worker}, in the pool ${pool}`);
  // The report of a deployment that has not succeeded shows its request already.
  if (status === "succeeded") lines.push(...requestLines(deployment));
  lines.push(...stepLines(deployment));
  if (temporalUrl) lines.push(temporalUrl);
  return lines;
}

function isInError(violation: Violation, { error }: Deployment): boolean {
  return error?.code === "policy_denied" && error.message.includes(describeViolation(violation));
}

function headline(deployment: Deployment): string {
  const { id, status, startedAt, finishedAt } = deployment;
  let outcome = paint(statusColours[status] ?? "yellow", statusOf(deployment));
  if (startedAt && finishedAt) {
    const seconds = (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000;
    outcome += ` in ${seconds.toFixed(1)} s`;
  }
  return `${subjectOf(deployment)} ${outcome} (${id})`;
}

/** The changes that were asked for. Options such as `refresh` are left out. */
function requestLines({ operation, status, request, applied }: Deployment): string[] {
  const fields = Object.entries(request ?? {}).filter(([name]) => requestFields.includes(name));
  const dropped = traitsOf(operation).remembersRequest && isFinal(status) && !applied;
  const title = dropped ? "Requested, and not applied (the stack does not remember it):" : "Requested:";
  return section(title, table(fields.map(([name, value]) => [name, describeValue(value)])));
}

export function approvalLines({ id, diff, approval, hooks }: Deployment): string[] {
  const changes = diff ?? [];
  const isLaterRound = (approval?.round ?? 1) > 1;
  const lines = [
    isLaterRound ? "The changes differ from those approved, and need approval again:" : "These changes need approval:",
    ...(changes.length > 0 ? diffLines(changes) : ["  none"]),
  ];
  const destructive = changes.filter((resource) => ["delete", "replace"].includes(effectOf(resource))).length;
  if (destructive > 0) {
    const verbs = destructive === 1 ? "deletes or replaces" : "delete or replace";
    lines.push(paint("red", `${destructive} of them ${verbs} a resource.`));
  }
  lines.push(...hookLines(hooks));
  if (approval && approval.needed > 1) {
    const names = approval.approvedBy.map(({ name }) => plain(name)).join(", ") || "none";
    lines.push(`It takes ${approval.needed} approvers. So far: ${names}.`);
  }
  const approve = `stackyard approve ${id} --digest ${approval?.digest}`;
  lines.push(`By ${approval?.expiresAt}: ${approve}, or stackyard reject ${id}`);
  return lines;
}

/** What a preview would change, what a drift check found, or what any other operation changed. */
function changeLines(deployment: Deployment): string[] {
  const { operation, status, diff, drift } = deployment;
  const { previewOf, editsState } = traitsOf(operation);
  const showsDiff = previewOf || (editsState && status === "succeeded");
  const lines = showsDiff && diff ? diffLines(diff) : [];
  if (drift) {
    lines.push(drift.detected ? "Drift:" : "No drift.");
    lines.push(...diffLines(drift.resources, ({ op }) => findingOf(op)));
  } else if (isFinal(status)) {
    lines.push(...countLines(deployment));
  }
  return lines;
}

function countLines({ operation, status, counts }: Deployment): string[] {
  const { mainStep, previewOf } = traitsOf(operation);
  if (totalOf(counts) === 0) return status === "succeeded" && mainStep ? ["Changes: none"] : [];
  const labels = { applied: "Changes", found: "Found", planned: previewOf ? "Planned" : "Planned, and not applied" };
  return [`${labels[counts.kind]}: ${describeCounts(counts)}`];
}

function requesterLines({ requestedBy, source, rolloutId, createdAt, message, override }: Deployment): string[] {
  const lines = [`By: ${requestedBy}, through ${rolloutId ?? source}, at ${createdAt}`];
  if (message) lines.push(`Why: ${message}`);
  if (override) lines.push(`${override.by} let it pass windows and freezes: ${override.reason}`);
  return lines.map(plain);
}

/** What an up, a refresh or a destroy has really changed, by resource and property. */
function madeLines({ operation, status, counts, diff }: Deployment): string[] {
  const { previewOf, editsState } = traitsOf(operation);
  if (previewOf || editsState || !isFinal(status) || !diff?.length) return [];
  if (counts.kind === "planned") return ["It would have changed:", ...diffLines(diff)];
  return counts.kind === "found"
    ? ["It found:", ...diffLines(diff, ({ op }) => findingOf(op))]
    : ["It changed:", ...diffLines(diff)];
}

export function violationLines(violations: Violation[]): string[] {
  const lines = violations.map((violation) => {
    const level = paint(violation.level === "deny" ? "red" : "yellow", violation.level);
    return `${level}  ${plain(describeViolation(violation))}`;
  });
  return section("Policies:", lines);
}

function healthLines({ health }: Deployment): string[] {
  if (!health || health.objects.length === 0 || health.verdict === "watching") return [];
  const unwell = health.objects.filter((object) => object.status !== "Healthy");
  const rows = unwell.map(({ kind, name, status, message }) => [`${kind}/${name}`, status, message]);
  return [`Health: ${health.verdict}`, ...indent(table(rows))];
}

export function outputLines(outputs: JsonObject): string[] {
  return section("Outputs:", outputTable(outputs));
}

export function outputTable(outputs: JsonObject): string[] {
  return table(Object.entries(outputs).map(([name, value]) => [name, asText(value)]));
}

function errorLines(deployment: Deployment): string[] {
  const { id, status, error, steps } = deployment;
  if (!error) return [];
  const failed = status === "failed";
  const lines = [`${failed ? "Error" : "Reason"} (${error.code}): ${plain(error.message)}`];
  // The error's own message covers the first resource.
  for (const { urn, message } of error.resources.slice(1)) {
    const { type, name } = parseUrn(urn);
    lines.push(plain(`  ${type} ${name}: ${message}`));
  }
  lines.push(...adviceOnFailure(deployment));
  if (failed && steps.length > 0) lines.push(`The whole log: stackyard logs ${id}`);
  return lines;
}

export function orphanLines(orphans: { urn: string }[]): string[] {
  if (orphans.length === 0) return [];
  const urns = orphans.map(({ urn }) => plain(urn));
  return [paint("yellow", "Possible orphans:"), ...indent(urns), ...orphanAdvice];
}

export function stepLines({ steps }: Deployment): string[] {
  const rows = shownSteps(steps).map(({ name, status, retries, note = "" }) => [
    stepTitleOf(name),
    retries ? `${status}, on try ${retries + 1}` : status,
    note,
  ]);
  return section("Steps:", table(rows));
}

/** Each resource with its changed properties. `labelOf` gives the word that says what happens to it. */
export function diffLines(diff: ResourceDiff[], labelOf: (resource: ResourceDiff) => string = plannedLabel): string[] {
  // Deletes and replacements come last, since the end of the output is what stays in view.
  const [destructive, harmless] = partition(diff, (resource) => resource.destructive);
  return [...harmless, ...destructive].flatMap((resource) => {
    const name = plain(`${resource.type} ${resource.name}`);
    return [`  ${signOf(resource.op)} ${labelOf(resource)} ${name}${remarkOn(resource)}`, ...propertyLines(resource)];
  });
}

export function plannedLabel(resource: ResourceDiff): string {
  const effect = effectOf(resource);
  return resource.destructive ? paint("red", paint("bold", effect.toUpperCase())) : effect;
}

function remarkOn(resource: ResourceDiff): string {
  const effect = effectOf(resource);
  if (effect === "retain" || effect === "forget") return "  (stays in its cloud)";
  return resource.retained ? "  (the old one stays in its cloud)" : "";
}

function propertyLines({ op, properties }: ResourceDiff): string[] {
  return properties.flatMap(({ path, before, after, replaces }) => {
    const warning = replaces ? paint("red", "  (forces the replacement)") : "";
    if (typeof before === "string" && typeof after === "string" && (before + after).includes("\n")) {
      return [`      ${plain(path)}:${warning}`, ...changedLines(before, after).map((line) => `        ${line}`)];
    }
    const change =
      op === "create" || op === "import" ? describeValue(after) : `${describeValue(before)} → ${describeValue(after)}`;
    return `      ${plain(path)}: ${change}${warning}`;
  });
}

/** Two texts, without the lines at their start and their end that they have in common. */
function changedLines(before: string, after: string): string[] {
  const [old, now] = [before.split("\n"), after.split("\n")];
  while (old.length > 0 && old.at(-1) === now.at(-1)) {
    old.pop();
    now.pop();
  }
  const start = takeWhile(old, (line, index) => line === now[index]).length;
  const show = (lines: string[], sign: string): string[] =>
    lines.slice(start).map((line) => `${sign} ${shorten(plain(line), longestValue)}`);
  return [...show(old, paint("red", "-")), ...show(now, paint("green", "+"))];
}

export function describeValue(value: Json | undefined): string {
  return value === undefined ? "(none)" : shorten(plain(JSON.stringify(value)), longestValue);
}

/** The sign that stands before a resource, for one of Pulumi's step operations. */
export function signOf(op: string): string {
  if (op.startsWith("create") || op === "import") return paint("green", "+");
  if (op.startsWith("delete") || op === "remove") return paint("red", "-");
  if (op === "replace") return paint("red", "±");
  return paint("yellow", "~");
}

/**
 * The word for what a refresh or a drift check found. They change only the state, so a delete means that the resource
 * is gone from its cloud.
 */
export function findingOf(op: string): string {
  return describeEffect(effectOf({ op }), "found");
}
