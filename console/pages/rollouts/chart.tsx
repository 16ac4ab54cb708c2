// Draws one check's measurements over time, against its limits. Positions across are percentages, so it fits any width.
import type { ReactNode } from "react";
import type { Measurement } from "stackyard/client";
import { idOf } from "../../data/address.js";
import { count } from "../../ui/text.js";

/** In pixels. Measurements that gave no value have a row of their own below the others. */
const MARGIN = 12;
const PLOT_HEIGHT = 120;
const NO_VALUE_GAP = 28;
const HALF_DAY_MS = 43_200_000;

type Outcome = Measurement["outcome"];

/** Each outcome has its own shape, so that colour alone never carries the meaning. The later are drawn on top. */
const shapes: Record<Outcome, string> = {
  passed: "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
  inconclusive: "M0-5 5 0 0 5-5 0z",
  failed: "M-4-4 4 4M4-4-4 4",
};
const outcomes = Object.keys(shapes) as Outcome[];

export function formatValue(value: number): string {
  const size = Math.abs(value);
  const notation = size !== 0 && (size < 1e-4 || size >= 1e9) ? "scientific" : "standard";
  return value.toLocaleString("en", { notation, maximumSignificantDigits: size < 1e4 || size >= 1e9 ? 4 : undefined });
}

/** `measurements` has at least one, and the newest comes first. */
export function Chart({ name, measurements }: { name: string; measurements: Measurement[] }): ReactNode {
  const limits = limitsOf(measurements);
  const values = measurements.flatMap(({ value }) => value ?? []);
  const drawn = [...values, ...limits.map(({ value }) => value)];
  // A check that has always given the same value, as one of HTTP mostly does, needs only one row.
  const bottom = MARGIN + (new Set(drawn).size > 1 ? PLOT_HEIGHT : 0);
  const noValue = drawn.length > 0 ? bottom + NO_VALUE_GAP : MARGIN;
  const down = scaleOf(drawn, bottom, MARGIN);
  const across = scaleOf(measurements.map(timeOf), 2, 98);
  const placeOf = (one: Measurement): { x: string; y: number } => ({
    x: `${across.place(timeOf(one))}%`,
    y: one.value === null ? noValue : down.place(one.value),
  });
  const lacksValues = values.length < measurements.length;
  const height = (lacksValues ? noValue : bottom) + MARGIN;
  const marks = drawn.length === 0 ? [] : [...new Set([down.most, down.least])];
  const rows = marks.map((value) => ({ label: formatValue(value), y: down.place(value) }));
  if (lacksValues) rows.push({ label: "No value", y: noValue });

  return (
    <div className="chart" role="img" aria-label={summaryOf(name, measurements, limits)}>
      <svg height={height} width="100%">
        {rows.map(({ label, y }) => (
          <g key={y} className="grid">
            <line x1="0" x2="100%" y1={y} y2={y} />
            <text x={-8} y={y}>
              {label}
            </text>
          </g>
        ))}
        {limits.map(({ label, value }) => (
          <line key={label} className="limit" x1="0" x2="100%" y1={down.place(value)} y2={down.place(value)} />
        ))}
        {stepsOf(measurements).map(([earlier, later]) => {
          const [from, to] = [placeOf(earlier), placeOf(later)];
          return <line key={later.id} className="trend" x1={from.x} y1={from.y} x2={to.x} y2={to.y} />;
        })}
        {outcomes.flatMap((outcome) =>
          measurements
            .filter((one) => one.outcome === outcome)
            .map((one) => (
              <svg key={one.id} {...placeOf(one)}>
                <path className={`mark-${outcome}`} d={shapes[outcome]}>
                  <title>{`${idOf(one)}: ${one.message}`}</title>
                </path>
              </svg>
            )),
        )}
      </svg>
      <div className="between muted">
        {[...new Set([across.least, across.most])].map((time) => (
          <span key={time}>{formatTime(time, across.least)}</span>
        ))}
      </div>
      <Legend measurements={measurements} limits={limits} />
    </div>
  );
}

interface Limit {
  label: string;
  value: number;
}

/** The stacks of one rollout can run different versions, which may set different limits. */
function limitsOf(measurements: Measurement[]): Limit[] {
  const limits = new Map<string, number>();
  for (const { min, max } of measurements) {
    if (min !== null) limits.set(`at least ${formatValue(min)}`, min);
    if (max !== null) limits.set(`at most ${formatValue(max)}`, max);
  }
  return [...limits].map(([label, value]) => ({ label, value }));
}

interface Scale {
  least: number;
  most: number;
  place: (value: number) => number;
}

/** Places the least value at `start` and the greatest at `end`. If all are equal, they go in the middle. */
function scaleOf(values: number[], start: number, end: number): Scale {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const shareOf = (value: number): number => (most === least ? 0.5 : (value - least) / (most - least));
  return { least, most, place: (value) => start + shareOf(value) * (end - start) };
}

function timeOf({ startedAt }: Measurement): number {
  return Date.parse(startedAt);
}

/** The day is left out of a chart that began only a few hours ago. */
function formatTime(time: number, first: number): string {
  const dateStyle = Date.now() - first > HALF_DAY_MS ? "medium" : undefined;
  return new Date(time).toLocaleString(undefined, { dateStyle, timeStyle: "medium" });
}

/** The pairs of one stack's measurements that follow each other, where both have a value. */
function stepsOf(newestFirst: Measurement[]): [earlier: Measurement, later: Measurement][] {
  const laterOf = new Map<string, Measurement>();
  const steps: [Measurement, Measurement][] = [];
  for (const one of newestFirst) {
    const later = laterOf.get(idOf(one));
    if (later && later.value !== null && one.value !== null) steps.push([one, later]);
    laterOf.set(idOf(one), one);
  }
  return steps;
}

function countsOf(measurements: Measurement[]): [Outcome, number][] {
  return outcomes
    .map((outcome): [Outcome, number] => [outcome, measurements.filter((one) => one.outcome === outcome).length])
    .filter(([, amount]) => amount > 0);
}

function summaryOf(name: string, measurements: Measurement[], limits: Limit[]): string {
  const results = countsOf(measurements).map(([outcome, amount]) => `${amount} ${outcome}`);
  const bounds = limits.length > 0 ? ` It must be ${limits.map(({ label }) => label).join(" and ")}.` : "";
  return `${count(measurements.length, "measurement")} of ${name}: ${results.join(", ")}.${bounds}`;
}

function Legend({ measurements, limits }: { measurements: Measurement[]; limits: Limit[] }): ReactNode {
  return (
    <div>
      {countsOf(measurements).map(([outcome, amount]) => (
        <span key={outcome} className="legend">
          <svg width="12" height="12" viewBox="-6 -6 12 12">
            <path className={`mark-${outcome}`} d={shapes[outcome]} />
          </svg>
          {amount} {outcome}
        </span>
      ))}
      {limits.map(({ label }) => (
        <span key={label} className="legend">
          <svg width="20" height="12">
            <line className="limit" x1="0" x2="20" y1="6" y2="6" />
          </svg>
          Limit: {label}
        </span>
      ))}
    </div>
  );
}
