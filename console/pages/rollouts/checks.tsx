// How each check stands on the stacks that a rollout has deployed, and what it has measured.
import { useState, type ReactNode } from "react";
import type { CheckStatus, Measurement, Rollout, RolloutCheck } from "stackyard/client";
import { Link } from "wouter";
import { idOf } from "../../data/address.js";
import { useRolloutChecks, useRolloutMeasurements } from "../../data/checks.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Table, type Column } from "../../ui/table.js";
import { count, StackLink } from "../../ui/text.js";
import { CheckOutcome, checkStatuses } from "../deployments/checks.js";
import { Chart, formatValue } from "./chart.js";

const sentNames: Record<RolloutCheck["kind"], string> = {
  http: "The address",
  prometheus: "The query",
  run: "The command",
  kubernetes: "The request",
};

/** Those in trouble come first. */
export function Checks({ rollout }: { rollout: Rollout }): ReactNode {
  const checks = useRolloutChecks(rollout).data?.items ?? [];
  return checks
    .toSorted((one, other) => Number(other.troubles.length > 0) - Number(one.troubles.length > 0))
    .map((check) => <Check key={check.name} rollout={rollout} check={check} />);
}

function Check({ rollout, check }: { rollout: Rollout; check: RolloutCheck }): ReactNode {
  const { name, counts, troubles } = check;
  const query = useRolloutMeasurements(rollout, check);
  const verdicts = (Object.keys(checkStatuses) as CheckStatus[])
    .filter((status) => counts[status] > 0)
    .map((status) => <CheckOutcome key={status} of={status}>{` on ${count(counts[status], "stack")}`}</CheckOutcome>);
  return (
    <Card title={`Check: ${name}`} actions={verdicts} padded>
      {troubles.map((trouble) => (
        <p key={idOf(trouble)} className="message">
          <Link href={`/deployments/${trouble.deploymentId}`}>{idOf(trouble)}</Link>: {trouble.message}
        </p>
      ))}
      <Loaded query={query}>
        {({ items, next }) =>
          items.length === 0 ? (
            <p className="muted">There are no measurements to show.</p>
          ) : (
            <>
              <Chart name={name} measurements={items} />
              <Sent check={check} measurements={items} />
              <Measurements measurements={items} areAll={next === null} />
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

/** Each stack has its own values filled in, so this shows that of the stack which is doing worst. */
function Sent({ check, measurements }: { check: RolloutCheck; measurements: Measurement[] }): ReactNode {
  const withSent = measurements.filter(({ sent }) => sent !== null);
  const shown = withSent.find(({ deploymentId }) => deploymentId === check.troubles[0]?.deploymentId) ?? withSent[0];
  if (!shown) return null;
  return (
    <div>
      <p className="hint">
        {sentNames[check.kind]}, as it was sent for {idOf(shown)}
      </p>
      <pre>{shown.sent}</pre>
    </div>
  );
}

const columns: Column<Measurement>[] = [
  { name: "Stack", looks: "lead", cell: (one) => <StackLink id={idOf(one)} /> },
  { name: "Result", cell: ({ outcome }) => <CheckOutcome of={outcome} /> },
  { name: "Value", looks: "end", cell: ({ value }) => value !== null && formatValue(value) },
  { name: "When", looks: "under muted", cell: ({ startedAt }) => new Date(startedAt).toLocaleString() },
  {
    name: "Details",
    looks: "under grow wraps muted",
    cell: ({ message, sent }) => (
      <>
        {message} {sent && <pre>{sent}</pre>}
      </>
    ),
  },
];

/** The chart's facts, for a keyboard or a screen reader too. */
function Measurements({ measurements, areAll }: { measurements: Measurement[]; areAll: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {areAll ? "List the measurements" : `List these measurements, the newest ${measurements.length}`}
      </summary>
      {isOpen && <Table rows={measurements} columns={columns} keyOf={({ id }) => String(id)} perPage={20} />}
    </details>
  );
}
