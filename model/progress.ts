import type { Progress } from "./deployment.js";
import type { StepName } from "./plan.js";
import type { Operation } from "./status.js";

/** The share of the whole bar, in percent, that one step fills. */
export type Band = readonly [from: number, to: number];

export const noProgress: Progress = { percent: 0, phase: "queued", done: 0, total: null, current: null };

export function bandOf(operation: Operation, step: StepName): Band {
  const applies = operation === "up" || operation === "destroy";
  switch (step) {
    case "refresh":
      return applies || operation === "preview" ? [0, 20] : [0, 99];
    case "preview":
      return applies ? [20, 30] : [20, 99];
    case "up":
    case "destroy":
      return [30, 95];
    case "verifyHealth":
      return [95, 99];
    default:
      return [0, 0];
  }
}

/** Without a total, the bar stays at the start of the band: a guess would not be true. */
export function measure([from, to]: Band, counts: Omit<Progress, "percent">): Progress {
  const total = counts.total === null || counts.done > counts.total ? null : counts.total;
  return { ...counts, total, percent: Math.floor(from + (total ? ((to - from) * counts.done) / total : 0)) };
}

export function advance(before: Progress, next: Progress): Progress {
  return { ...next, percent: Math.min(99, Math.max(before.percent, next.percent)) };
}

export function describeProgress({ percent, phase, done, total, current }: Progress): string {
  const count = total !== null ? ` ${done}/${total}` : done > 0 ? ` ${done} done, total unknown` : "";
  return `${percent}% ${phase}${count}${current ? `: ${current}` : ""}`;
}

export function describeChanges(changes: Record<string, number>): string {
  const counts = Object.entries(changes).map(([op, count]) => `${count} ${op}`);
  return counts.join(", ") || "none";
}
