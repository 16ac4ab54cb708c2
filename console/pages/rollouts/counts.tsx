// How many of a rollout's stacks have each status.
import type { ReactNode } from "react";
import type { MemberStatus, Rollout } from "stackyard/client";

export const memberStatuses: MemberStatus[] = ["succeeded", "failed", "running", "skipped", "pending"];

export function describeCounts(counts: Rollout["counts"]): string {
  return memberStatuses
    .filter((status) => counts[status] > 0)
    .map((status) => `${counts[status].toLocaleString("en")} ${status}`)
    .join(", ");
}

export function CountsBar({ counts }: { counts: Rollout["counts"] }): ReactNode {
  return (
    <span className="meter counts" role="img" aria-label={describeCounts(counts)} title={describeCounts(counts)}>
      {memberStatuses.map(
        (status) =>
          counts[status] > 0 && <span key={status} className={`is-${status}`} style={{ flexGrow: counts[status] }} />,
      )}
    </span>
  );
}
