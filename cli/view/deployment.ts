import type { Deployment, ResourceDiff } from "../../model/deployment.js";
import type { Json, JsonObject } from "../../model/json.js";
import { parseUrn, stackIdOf } from "../../model/names.js";
import { describeChanges, describeProgress } from "../../model/progress.js";
import { isFinal } from "../../model/status.js";
import { exitCodes } from "../exit-codes.js";
import { paint, plain, table } from "./text.js";

export const orphanAdvice: string[] = [
  "Each may exist in its cloud without being in the stack's state, and an up that goes on past one may make it twice.",
  "If it exists: stackyard adopt URN ID (or delete it). Otherwise, or after that: stackyard dismiss URN",
];

export function signOf(op: string): string {
  if (op.startsWith("create") || op === "import") return paint("green", "+");
  return op.startsWith("delete") ? paint("red", "-") : op === "replace" ? paint("red", "±") : paint("yellow", "~");
}

/** What a refresh or a drift check found. Its operation is one on the state, and not on the resource. */
export const findingOf = (op: string): string => (op === "delete" ? "missing" : "changed");

const planned = ({ op, destructive }: ResourceDiff): string =>
  destructive ? paint("red", paint("bold", op.toUpperCase())) : op;

export function diffLines(diff: ResourceDiff[], label: (resource: ResourceDiff) => string = planned): string[] {
  const show = (value: Json | undefined): string =>
    plain(JSON.stringify(value) ?? "(none)").replace(/^(.{200}).+/, "$1…");
  // Deletes and replaces come last, where the eye ends up.
  return [
    ...diff.filter((resource) => !resource.destructive),
    ...diff.filter((resource) => resource.destructive),
  ].flatMap((resource) => [
    `  ${signOf(resource.op)} ${label(resource)} ${plain(`${resource.type} ${resource.name}`)}`,
    ...resource.properties.map(({ path, before, after, replaces }) => {
      const change = resource.op === "create" ? show(after) : `${show(before)} → ${show(after)}`;
      return `      ${plain(path)}: ${change}${replaces ? paint("red", "  (forces the replacement)") : ""}`;
    }),
  ]);
}

export function outputLines(outputs: JsonObject): string[] {
  const rows = Object.entries(outputs).map(([name, value]) => [
    name,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return table(rows).map((line) => `  ${line}`);
}

export function approvalLines({ id, diff, approval }: Deployment): string[] {
  const destructive = (diff ?? []).filter((resource) => resource.destructive).length;
  return [
    (approval?.round ?? 1) > 1
      ? "The changes differ from those approved, and need approval again:"
      : "These changes need approval:",
    ...(diff?.length ? diffLines(diff) : ["  none"]),
    ...(destructive > 0
      ? [
          paint(
            "red",
            `${destructive} of them delete${destructive > 1 ? "" : "s"} or replace${destructive > 1 ? "" : "s"} a resource.`,
          ),
        ]
      : []),
    `By ${approval?.expiresAt}: stackyard approve ${id} --digest ${approval?.digest}, or stackyard reject ${id}`,
  ];
}

export function reportLines(deployment: Deployment): string[] {
  const { id, operation, status, error, outputs, drift, diff, possibleOrphans, startedAt, finishedAt, health } =
    deployment;
  const time =
    startedAt && finishedAt ? ` in ${((Date.parse(finishedAt) - Date.parse(startedAt)) / 1000).toFixed(1)} s` : "";
  const colour = status === "succeeded" ? "green" : status === "failed" ? "red" : "yellow";
  const lines = [`${stackIdOf(deployment)}: ${operation} ${paint(colour, status.replace("_", " "))}${time} (${id})`];
  if (status === "running") lines.push(`Progress: ${plain(describeProgress(deployment.progress))}`);
  if (status === "awaiting_approval") lines.push(...approvalLines(deployment));
  if (operation === "preview" && diff) lines.push(...diffLines(diff));
  if (drift)
    lines.push(drift.detected ? "Drift:" : "No drift.", ...diffLines(drift.resources, ({ op }) => findingOf(op)));
  else if (isFinal(status) && Object.keys(deployment.changes).length > 0)
    lines.push(`Changes: ${describeChanges(deployment.changes)}`);
  if (health?.objects.length && health.verdict !== "watching") {
    const unwell = health.objects.filter((object) => object.status !== "Healthy");
    lines.push(
      `Health: ${health.verdict}`,
      ...table(unwell.map((o) => [`${o.kind}/${o.name}`, o.status, o.message])).map((line) => `  ${line}`),
    );
  }
  if (outputs && Object.keys(outputs).length > 0) lines.push("Outputs:", ...outputLines(outputs));
  if (error) {
    lines.push(`${status === "failed" ? "Error" : "Reason"} (${error.code}): ${plain(error.message)}`);
    for (const { urn, message } of error.resources.slice(1))
      lines.push(`  ${plain(`${Object.values(parseUrn(urn)).join(" ")}: ${message}`)}`);
    if (status === "failed" && deployment.steps.length > 0) lines.push(`The whole log: stackyard logs ${id}`);
  }
  if (possibleOrphans.length > 0) {
    lines.push(
      paint("yellow", "Possible orphans:"),
      ...possibleOrphans.map(({ urn }) => `  ${plain(urn)}`),
      ...orphanAdvice,
    );
  }
  if (deployment.rollbackId) lines.push(`It is rolled back by ${deployment.rollbackId}.`);
  if (deployment.repairId) lines.push(`It is repaired by ${deployment.repairId}.`);
  return lines;
}

export function exitCodeOf({ status, drift }: Deployment): number {
  if (status === "succeeded") return drift?.detected ? exitCodes.drifted : exitCodes.succeeded;
  return status === "failed" ? exitCodes.failed : exitCodes.stopped;
}
