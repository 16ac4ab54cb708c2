// How each of a deployment's checks stands, with what it measured and what it asked.
import type { ReactNode } from "react";
import type { CheckState, CheckStatus, Deployment, Measurement } from "stackyard/client";
import { useMeasurements } from "../../data/stack-checks.js";
import { Status } from "../../ui/status.js";
import { Table, type Column } from "../../ui/table.js";
import { Time } from "../../ui/text.js";

/** Each has the colour of another status, and its own name. */
const looks: Record<CheckStatus, [status: string, name: string]> = {
  pending: ["none", "Not run"],
  retrying: ["running", "Trying again"],
  passed: ["succeeded", "Passed"],
  failed: ["failed", "Failed"],
  inconclusive: ["warn", "Inconclusive"],
};

function Outcome({ of }: { of: CheckStatus }): ReactNode {
  const [status, name] = looks[of];
  return <Status of={status}>{name}</Status>;
}

export function CheckList({ deployment: { id, checks } }: { deployment: Deployment }): ReactNode {
  return (
    <ul className="rows checks">
      {checks.map((check) => (
        <li key={check.name}>
          <Outcome of={check.status} />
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
  { name: "Result", cell: ({ outcome }) => <Outcome of={outcome} /> },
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
          <Table rows={measurements} columns={columns} keyOf={({ id }) => String(id)} empty="" />
        </details>
      )}
    </>
  );
}
