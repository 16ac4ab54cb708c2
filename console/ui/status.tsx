import type { ReactNode } from "react";
import { Icon } from "./icons.js";
import { words } from "./text.js";

/** Each has a colour and a shape, so that colour alone never carries the meaning. */
export type Tone = "good" | "bad" | "busy" | "waiting" | "idle";

const tones: Record<Exclude<Tone, "idle">, string[]> = {
  good: ["succeeded", "healthy", "alive", "allowed", "synced", "deployed"],
  bad: [
    "failed",
    "halted",
    "rejected",
    "degraded",
    "silent",
    "refused",
    "blocked",
    "deny",
    "missing",
    "partly-updated",
    "drift-check-failed",
  ],
  busy: ["running", "soaking", "progressing"],
  waiting: ["awaiting_approval", "paused", "drifted", "approve", "warn", "held", "stale", "suspended"],
};

export function toneOf(status: string): Tone {
  const found = Object.entries(tones).find(([, statuses]) => statuses.includes(status.toLowerCase()));
  return (found?.[0] ?? "idle") as Tone;
}

export function Status({ of, children }: { of: string; children?: ReactNode }): ReactNode {
  const tone = toneOf(of);
  return (
    <span className={`status ${tone}`}>
      <Icon name={tone} />
      {children ?? words(of)}
    </span>
  );
}

export function Note({ tone, title, children }: { tone: Tone; title: string; children?: ReactNode }): ReactNode {
  return (
    <div className={`note ${tone}`}>
      <strong>{title}</strong>
      {children}
    </div>
  );
}
