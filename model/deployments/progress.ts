import type { Progress } from "./deployment.js";
import { traitsOf, type Operation } from "./operations.js";
import type { StepName } from "./plan.js";

/** The part of the progress bar, in percent, that one step fills. */
export type Band = readonly [from: number, to: number];

export const noProgress: Progress = { percent: 0, phase: "queued", done: 0, total: null, current: null };

export function bandOf(operation: Operation, step: StepName): Band {
  const isMainStep = step === traitsOf(operation).mainStep;
  switch (step) {
    case "refresh":
      // A refresh can come before or after a preview. Its band is the lower one, and `advance` keeps the bar from
      // falling.
      return isMainStep ? [0, 99] : [0, 20];
    case "preview":
      return isMainStep ? [0, 99] : [20, 30];
    case "beforeUp":
    case "beforeDestroy":
      return [0, 15];
    case "afterUp":
      return [95, 97];
    case "up":
    case "destroy":
      return [30, 95];
    case "verifyHealth":
      return [95, 99];
    default:
      return [0, 0];
  }
}

/** Without a total, the bar stays at the start of the band and does not guess. */
export function measure([from, to]: Band, counts: Omit<Progress, "percent">): Progress {
  const total = counts.total === null || counts.done > counts.total ? null : counts.total;
  const filled = total ? ((to - from) * counts.done) / total : 0;
  return { ...counts, total, percent: Math.floor(from + filled) };
}

/** The percentage never falls, and stays below 100 until the deployment has succeeded. */
export function advance(before: Progress, next: Progress): Progress {
  return { ...next, percent: Math.min(99, Math.max(before.percent, next.percent)) };
}

export function describeProgress(progress: Progress): string {
  const current = progress.current ? `: ${progress.current}` : "";
  return `${progress.percent}% ${progress.phase}${describeCount(progress)}${current}`;
}

function describeCount({ done, total }: Progress): string {
  if (total !== null) return ` ${done}/${total}`;
  return done > 0 ? ` ${done} done, total unknown` : "";
}
