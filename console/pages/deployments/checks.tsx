// How each of a deployment's checks stands, with what it measured and what it asked.
import type { ReactNode } from "react";
import type { CheckState, CheckStatus, Deployment, Measurement } from "stackyard/client";
import { useMeasurements } from "../../data/checks.js";
import { Status } from "../../ui/status.js";
import { Table, type Column } from "../../ui/table.js";
import { Time } from "../../ui/text.js";

/** The worst comes first. Each has its own name, and the colour of another status. */
export const checkStatuses: Record<CheckStatus, { name: string; looksLike: string }> = {
  failed: { name: "Failed", looksLike: "failed" },
  inconclusive: { name: "Inconclusive", looksLike: "warn" },
  retrying: { name: "Trying again", looksLike: "running" },
  pending: { name: "Not run", looksLike: "pending" },
  passed: { name: "Passed", looksLike: "succeeded" },
};

export function CheckOutcome({ of, children }: { of: CheckStatus; children?: ReactNode }): ReactNode {
  const { name, looksLike } = checkStatuses[of];
  return (
    <Status of={looksLike}>
      {name}
      {children}
    </Status>
  );
}

export function CheckList({ deployment: { id, checks } }: { deployment: Deployment }): ReactNode {
  return (
    <ul className="rows checks">
      {checks.map((check) => (
        <li key={check.name}>
          <CheckOutcome of={check.status} />
          <div className="grow">
            <div className="between">
              <strong>{check.name}</strong>
              <span className="muted">{check.measuredAt && <Time at={check.measuredAt} />}</span>
            </div>
            <p className="message">{check.message}</p>
            {check.measuredAt && <Measured deploymentId={id} check={check} />}
          </div>
        </li>
      ))}
    </ul>
  );
}

const columns: Column<Measurement>[] = [
  { name: "When", cell: ({ startedAt }) => <Time at={startedAt} /> },
  { name: "Result", cell: ({ outcome }) => <CheckOutcome of={outcome} /> },
  { name: "Value", looks: "end", cell: ({ value }) => value },
];

function Measured({ deploymentId, check }: { deploymentId: string; check: CheckState }): ReactNode {
  const measurements = useMeasurements(deploymentId, check).data?.items ?? [];
  const [last] = measurements;
  if (!last) return null;
  const limits = [last.min !== null && `at least ${last.min}`, last.max !== null && `at most ${last.max}`].filter(
    Boolean,
  );
  return (
    <>
      {last.value !== null && (
        <p className="muted">
          Value: {last.value}
          {limits.length > 0 && `, and it must be ${limits.join(" and ")}`}
        </p>
      )}
      {last.sent && <code>{last.sent}</code>}
      {measurements.length > 1 && (
        <details>
          <summary>The last {measurements.length} measurements</summary>
          <Table rows={measurements} columns={columns} keyOf={({ id }) => String(id)} />
        </details>
      )}
    </>
  );
}
