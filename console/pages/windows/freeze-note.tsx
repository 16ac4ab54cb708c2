import type { ReactNode } from "react";
import type { Freeze } from "stackyard/client";
import { Link } from "wouter";
import { useMay } from "../../data/rights.js";
import { useFreezes } from "../../data/windows.js";
import { Note } from "../../ui/status.js";

export function isOn({ from }: Freeze): boolean {
  return Date.parse(from) <= Date.now();
}

/** A day and a time in the reader's own zone, which it names. */
export function dateAndTime(at: string): string {
  const parts = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit" } as const;
  return new Date(at).toLocaleString(undefined, { ...parts, timeZoneName: "short" });
}

/** The sign of a freeze, for a page on which people deploy. `effect` says what it means for the work on that page. */
export function FreezeNote({ effect }: { effect: string }): ReactNode {
  const freezes = useFreezes({ enabled: useMay("browse") }).data?.items.filter(isOn) ?? [];
  const longest = freezes.toSorted((one, other) => one.until.localeCompare(other.until)).at(-1);
  if (!longest) return null;
  return (
    <Note tone="waiting" title={`Changes are frozen until ${dateAndTime(longest.until)}`}>
      <p>
        {longest.createdBy}: {longest.reason}
      </p>
      <p>
        {effect} <Link href="/windows">See the freezes</Link>
      </p>
    </Note>
  );
}
