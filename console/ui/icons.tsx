import type { ReactNode } from "react";

/** Strokes on a grid of 16 by 16. */
const paths = {
  home: "M2.5 7.5 8 2.5l5.5 5v6h-4V10h-3v3.5h-4z",
  layers: "M8 2.5 14 5.5 8 8.5 2 5.5zM2 8.25l6 3 6-3M2 11l6 3 6-3",
  play: "M4.5 2.75v10.5L13 8z",
  waves: "M2.5 3.5h3M2.5 8h7M2.5 12.5h11",
  code: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  branch: "M4.5 2v12M11.5 3v2.5c0 2.5-7 1.5-7 5",
  box: "M8 2 13.5 5v6L8 14l-5.5-3V5zM2.5 5 8 8l5.5-3M8 8v6",
  server: "M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.01M5 11h.01",
  list: "M3.5 2h9v12h-9zM6 5.5h4M6 8h4M6 10.5h2",
  key: "M7.5 8.5 13.5 2.5M11.5 4.5l2 2M8.3 10.7a2.9 2.9 0 1 1-5.8 0 2.9 2.9 0 0 1 5.8 0",
  graph: "M6 2h4v3.5H6zM2 10.5h4V14H2zM10 10.5h4V14h-4zM8 5.5V8M4 10.5V8h8v2.5",
  calendar: "M2.5 3.5h11v10h-11zM2.5 7h11M5.5 2v3M10.5 2v3",
  sliders: "M2.5 5h11M2.5 11h11M6 3v4M10 9v4",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3 14 14",
  good: "M3.5 8.5l3 3 6-7",
  bad: "M4 4l8 8M12 4l-8 8",
  busy: "M13 8a5 5 0 1 1-5-5",
  waiting: "M13.5 8a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0M8 5v3l2 1.5",
  idle: "M4.5 8h7",
} as const;

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden>
      <path d={paths[name]} />
    </svg>
  );
}

export function Logo(): ReactNode {
  return (
    <svg className="logo" viewBox="0 0 24 24" aria-hidden>
      <rect x="2" y="13" width="9.5" height="8" rx="1.5" />
      <rect x="12.5" y="13" width="9.5" height="8" rx="1.5" />
      <rect x="7.25" y="4" width="9.5" height="8" rx="1.5" opacity=".55" />
    </svg>
  );
}
