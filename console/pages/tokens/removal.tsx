// Lists the work that stops when a person or a token is removed, and offers to take it over.
import { useState, type ReactNode } from "react";
import type { Removal, Work } from "stackyard/client";
import { Link } from "wouter";
import { CheckField } from "../../form/fields.js";
import { Table, type Column } from "../../ui/table.js";

const WORK_PER_PAGE = 10;

export function removalOf(data: FormData): Removal {
  return { handOverTo: data.has("handOver") ? "me" : undefined };
}

export function WorkThatStops({ work }: { work: Work[] }): ReactNode {
  const [handsOver, setHandsOver] = useState(false);
  if (work.length === 0) return <p className="muted">No work runs in this name.</p>;
  const columns: Column<Work>[] = [
    { name: "Work in this name", looks: "lead", cell: describeWork },
    {
      name: "Afterwards",
      looks: "end",
      cell: ({ canHandOver }) => (handsOver && canHandOver ? "Goes on" : <span className="bad">Stops</span>),
    },
  ];
  return (
    <>
      <div className="card">
        <Table
          rows={work}
          columns={columns}
          keyOf={({ kind, target }) => `${kind} ${target}`}
          perPage={WORK_PER_PAGE}
        />
      </div>
      {work.some(({ canHandOver }) => canHandOver) && (
        <CheckField
          name="handOver"
          label="Keep its schedules and rollouts going in my name"
          onChange={(event) => setHandsOver(event.target.checked)}
        />
      )}
    </>
  );
}

function describeWork({ kind, target }: Work): ReactNode {
  const stack = <Link href={`/stacks/${target}`}>{target}</Link>;
  switch (kind) {
    case "drift":
      return <>Checking {stack} for drift</>;
    case "expiry":
      return <>Destroying {stack} when it expires</>;
    case "stale":
      return <>Deploying {stack} when it is stale</>;
    case "rollout":
      return <Link href={`/rollouts/${target}`}>An unfinished rollout</Link>;
    case "deployment":
      return <Link href={`/deployments/${target}`}>An unfinished deployment</Link>;
  }
}
