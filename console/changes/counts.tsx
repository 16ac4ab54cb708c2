import type { ReactNode } from "react";
import { describeEffect, effects, type Counts, type Effect } from "stackyard/client";

const signs: Partial<Record<Effect, string>> = { create: "+", import: "+", update: "~", replace: "±", delete: "−" };

export function signOf(effect: Effect): string {
  return signs[effect] ?? "·";
}

/** Such as "3 created" or "1 to delete". What is only planned is not coloured, since it has not happened. */
export function ChangeCounts({ counts: { kind, resources } }: { counts: Counts }): ReactNode {
  const shown = effects.filter((effect) => resources[effect]);
  if (shown.length === 0) return null;
  return (
    <span className="change-counts">
      {shown.map((effect, index) => (
        <span key={effect} className={kind === "planned" ? "muted" : `op-${effect}`}>
          {resources[effect]?.toLocaleString("en")} {describeEffect(effect, kind)}
          {index < shown.length - 1 && ", "}
        </span>
      ))}
    </span>
  );
}
