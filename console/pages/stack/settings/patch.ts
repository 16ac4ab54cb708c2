// Reads the settings form as the change that it asks for.
import { isEqual, mapKeys } from "es-toolkit";
import type { Json, JsonObject, Stack, StackPatch } from "stackyard/client";
import { fieldError, numberOf, textOf } from "../../../form/form.js";
import { patchOf, valueOf } from "../../../form/value-field.js";
import { describeValue } from "../../../form/value/names.js";

/** The stack as the form shows it. */
export type Shown = Pick<Stack, "settings" | "labels" | "dependsOn" | "expiresAt">;

export function shownOf({ settings, labels, dependsOn, expiresAt }: Stack): Shown {
  return { settings, labels, dependsOn: dependsOn.toSorted(), expiresAt };
}

export const switches = {
  protected: ["Protected", "Nobody can destroy it, and it cannot expire"],
  pinned: ["Pinned", "It keeps its version through rollouts"],
  rollbackOnFailure: ["Roll back on failure", "A failed deployment is followed by the last good version and inputs"],
  supersede: [
    "Skip to the newest deployment",
    "A deployment that is queued takes the place of older ones that still wait",
  ],
  holdOnOrphans: [
    "Wait after a cut-off create",
    "Nothing more runs until somebody has said whether the resource exists",
  ],
} as const;

const approvalDemands = { never: false, destructive: "destructive", always: true } as const;
type Demand = keyof typeof approvalDemands;

export const approvalNames: Record<Demand, string> = {
  never: "Only when asked for",
  destructive: "Before deleting or replacing anything",
  always: "Before every change",
};

export function demandOf(requireApproval: boolean | "destructive"): Demand {
  if (requireApproval === "destructive") return requireApproval;
  return requireApproval ? "always" : "never";
}

export const staleNames = { mark: "Mark it as stale", up: "Deploy it again" };

const DAY_SECONDS = 86_400;

/** Each value under the path that a patch and its errors have for it. */
function valuesByPath({ settings, labels, dependsOn, expiresAt }: Shown): JsonObject {
  return { ...settings, ...mapKeys(labels, (_value, name) => `labels.${name}`), dependsOn, expiresAt };
}

/** Only what differs from `shown`. Throws where a field would be dropped, since it cannot be saved alone. */
export function settingsPatchOf(data: FormData, shown: Shown): StackPatch {
  const settings = {
    ...Object.fromEntries(Object.keys(switches).map((name) => [name, data.has(name)])),
    requireApproval: approvalDemands[data.get("requireApproval") as Demand],
    approvers: numberOf(data, "approvers"),
    separateApprover: data.has("separateApprover"),
    pool: textOf(data, "pool") ?? "default",
    onStale: textOf(data, "onStale"),
    drift: driftOf(data, shown.settings.drift),
    window: windowOf(data),
    dependsOn: namesOf(data, "dependsOn"),
    readableBy: readersOf(data),
  } as JsonObject;
  const before = valuesByPath(shown);
  const changed = Object.entries(settings).filter(([name, value]) => !isEqual(value, before[name]));
  const labels = patchOf<StackPatch["labels"]>(data, "labels", shown.labels);
  const ttlSeconds = ttlOf(data);
  return { ...Object.fromEntries(changed), ...(labels && { labels }), ...(ttlSeconds !== undefined && { ttlSeconds }) };
}

/** What the form showed of each thing that the patch changes. The server refuses the patch if one has moved on. */
export function shownValuesOf({ labels, ttlSeconds, ...settings }: StackPatch, shown: Shown): JsonObject {
  const before = valuesByPath(shown);
  const paths = [...Object.keys(settings), ...Object.keys(labels ?? {}).map((name) => `labels.${name}`)];
  if (ttlSeconds !== undefined) paths.push("expiresAt");
  return Object.fromEntries(paths.map((path) => [path, before[path] ?? null]));
}

/** What was done to a setting, to follow "Somebody has". */
export function describeSetting(path: string, shown: Shown): string {
  const { settings, expiresAt } = shown;
  const values: JsonObject = {
    ...valuesByPath(shown),
    expiresAt: expiresAt && new Date(expiresAt).toLocaleString(),
    requireApproval: approvalNames[demandOf(settings.requireApproval)],
    onStale: staleNames[settings.onStale],
  };
  const value = values[path] ?? null;
  return value === null || isEqual(value, []) ? "removed this" : `set this to “${describeValue(value)}”`;
}

function namesOf(data: FormData, name: string): string[] {
  return valueOf<string[]>(data, name).map((item) => item.trim());
}

export const driftOptions = {
  repair: "Repair the drift that it finds",
  checks: "Run the stack's checks too",
} as const;

function driftOf(data: FormData, before: JsonObject | null): Json {
  const cron = textOf(data, "drift.cron");
  const names = Object.keys(driftOptions);
  if (cron === undefined) {
    // Clearing the schedule switches all of it off, but a box that has just been ticked would be lost.
    if (!names.some((name) => data.has(`drift.${name}`) && !before?.[name])) return null;
    throw fieldError("drift.cron", "Give a schedule, or nothing will be checked or repaired.");
  }
  const changed = names.filter((name) => data.has(`drift.${name}`) !== Boolean(before?.[name]));
  return { ...before, cron, ...Object.fromEntries(changed.map((name) => [name, data.has(`drift.${name}`)])) };
}

/** A window that is half filled in is sent as it is, and the server says what it lacks. */
function windowOf(data: FormData): object | null {
  const [cron, minutes, timezone] = [
    textOf(data, "window.cron"),
    numberOf(data, "window.minutes"),
    textOf(data, "window.timezone"),
  ];
  if (cron === undefined && minutes === undefined && timezone === undefined) return null;
  return { cron, minutes, timezone: timezone ?? "UTC" };
}

function readersOf(data: FormData): Json {
  const projects = namesOf(data, "readableBy.projects");
  const selector = textOf(data, "readableBy.selector");
  if (projects.length === 0 && selector === undefined) return null;
  return { ...(projects.length > 0 && { projects }), ...(selector && { selector }) };
}

function ttlOf(data: FormData): number | null | undefined {
  const days = numberOf(data, "ttlSeconds");
  if (!data.has("neverExpire")) return days === undefined ? undefined : days * DAY_SECONDS;
  if (days === undefined) return null;
  throw fieldError("ttlSeconds", "Give a number of days or tick “Never expire”, but not both.");
}
