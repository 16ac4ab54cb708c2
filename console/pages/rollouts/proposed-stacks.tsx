// The stacks that a rollout would take, and those that it would leave out.
import { partition } from "es-toolkit";
import { useState, type ReactNode } from "react";
import type { RolloutProposal } from "stackyard/client";
import { AffectedResources } from "../../changes/affected.js";
import { useDestroyPlan } from "../../data/stack.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Table, type Column } from "../../ui/table.js";
import { count } from "../../ui/text.js";
import { Sentence } from "./sentence.js";

type Proposed = RolloutProposal["stacks"][number];
type Left = RolloutProposal["leftOut"][number];

const PER_PAGE = 10;

export function ProposedStacks({ proposal: { plan, stacks } }: { proposal: RolloutProposal }): ReactNode {
  const unchanged = plan.stale ? "Only if it becomes stale" : "Keeps its code and values";
  const describe = (row: Proposed): ReactNode => (
    <>
      <span className="name">{row.stack}</span> {row.unchanged && <span className="muted">{unchanged}</span>}
    </>
  );
  const columns: Column<Proposed>[] = [
    {
      name: "Stack",
      looks: "grow wraps",
      cell: (row) => (plan.operation === "destroy" ? <StackToDestroy {...row} /> : describe(row)),
    },
    { name: "Wave", looks: "end", cell: ({ wave }) => wave },
  ];
  // The stacks that would stay, wholly or in part, come first, so that they are on the first page.
  const [exceptions, others] = partition(stacks, ({ refusal, retained }) => refusal !== null || retained > 0);
  const waves = stacks.at(-1)?.wave ?? 1;
  return (
    <Card title={count(stacks.length, "stack") + (waves > 1 ? `, in ${waves} waves` : "")}>
      <Table
        rows={[...exceptions, ...others]}
        columns={columns}
        keyOf={({ stack }) => stack}
        perPage={PER_PAGE}
        empty="There are none."
      />
    </Card>
  );
}

/** Its resources are read only when it is opened, since that takes its whole state. */
function StackToDestroy({ stack, resources, retained, refusal }: Proposed): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span className="name">{stack}</span>{" "}
        <span className="muted">
          {count(resources, "resource")}
          {retained > 0 && `, ${retained} retained`}
        </span>
        {refusal && <p className="bad">{refusal}</p>}
      </summary>
      {isOpen && <ResourcesToDestroy stack={stack} />}
    </details>
  );
}

function ResourcesToDestroy({ stack }: { stack: string }): ReactNode {
  return <Loaded query={useDestroyPlan(stack)}>{({ resources }) => <AffectedResources diff={resources} />}</Loaded>;
}

const leftOutColumns: Column<Left>[] = [
  { name: "Stack", looks: "lead", cell: ({ stack }) => <span className="name">{stack}</span> },
  { name: "Why", looks: "under grow wraps muted", cell: ({ reason }) => <Sentence text={reason} /> },
];

export function LeftOut({ stacks, how }: { stacks: Left[]; how: string }): ReactNode {
  if (stacks.length === 0) return null;
  return (
    <Card title={`${count(stacks.length, "stack")} ${how}`}>
      <Table rows={stacks} columns={leftOutColumns} keyOf={({ stack }) => stack} perPage={PER_PAGE} />
    </Card>
  );
}
