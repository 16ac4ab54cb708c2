export const quantile = (samples: number[], share: number): number =>
  samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))] ?? NaN;

export const median = (samples: number[]): number => quantile(samples, 0.5);

/** The median, with the lowest and the highest sample. */
export function spread(samples: number[]): string {
  const show = (ms: number): string => (median(samples) >= 1000 ? (ms / 1000).toFixed(2) : ms.toFixed(ms < 10 ? 1 : 0));
  return `${show(median(samples))} ${median(samples) >= 1000 ? "s" : "ms"} (${show(quantile(samples, 0))}–${show(quantile(samples, 1))})`;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function sample(count: number, measure: (index: number) => Promise<number>): Promise<number[]> {
  const samples: number[] = [];
  for (let index = 0; index < count; index++) samples.push(await measure(index));
  return samples;
}

/** Prints a row of a Markdown table, with whether it meets its target. */
export function report(measure: string, figure: string, target?: string, met?: boolean): void {
  console.log(`| ${measure} | ${figure} | ${target ? `${target}: ${met ? "met" : "MISSED"}` : ""} |`);
}
