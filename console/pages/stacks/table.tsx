import type { ReactNode } from "react";
import { conditionNames, type StackSummary } from "stackyard/client";
import { idOf, useParams } from "../../data/address.js";
import { Status } from "../../ui/status.js";
import { Table, type Column } from "../../ui/table.js";
import { Labels, StackLink, Time } from "../../ui/text.js";
import { VersionTag } from "../programs/version-name.js";

interface StackTableProps {
  stacks: StackSummary[];
  selected: ReadonlySet<string>;
  /** Without it, nothing can be ticked. */
  onSelect?: (selected: ReadonlySet<string>) => void;
  empty: ReactNode;
}

export function StackTable({ stacks, selected, onSelect, empty }: StackTableProps): ReactNode {
  const [{ sort = "name" }, change] = useParams();
  const sortable = (
    name: string,
    key: string,
    first: string = key,
  ): Pick<Column<StackSummary>, "name" | "head" | "sort"> => {
    const direction = { [key]: "ascending", [`-${key}`]: "descending" }[sort] as Column<StackSummary>["sort"];
    const turned = direction === "ascending" ? `-${key}` : key;
    return {
      name,
      sort: direction,
      head: <button onClick={() => change({ sort: direction ? turned : first })}>{name}</button>,
    };
  };
  const checkbox = (label: string, ids: string[]): ReactNode => {
    const isChecked = ids.length > 0 && ids.every((id) => selected.has(id));
    const next = (): string[] => (isChecked ? [...selected].filter((id) => !ids.includes(id)) : [...selected, ...ids]);
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={isChecked}
        disabled={ids.length === 0 || !onSelect}
        onChange={() => onSelect?.(new Set(next()))}
      />
    );
  };
  // A rollout takes only stacks that are deployed.
  const deployed = (some: StackSummary[]): string[] => some.filter(({ program }) => program).map(idOf);

  const columns: Column<StackSummary>[] = [
    {
      name: "Select",
      head: (
        <>
          <span className="unseen">Select</span>
          {checkbox("Select this page", deployed(stacks))}
        </>
      ),
      cell: (stack) => checkbox(`Select ${idOf(stack)}`, deployed([stack])),
    },
    { ...sortable("Stack", "name"), looks: "lead", cell: (stack) => <StackLink id={idOf(stack)} /> },
    { name: "Condition", cell: (stack) => <StackStatus stack={stack} /> },
    { ...sortable("Program", "program"), looks: "wide", cell: ({ program }) => program },
    {
      name: "Version",
      looks: "under",
      cell: ({ program, version, behind }) =>
        program &&
        version && (
          <>
            <VersionTag program={program} id={version} /> {behind && <span className="tag">not current</span>}
          </>
        ),
    },
    {
      name: "Labels",
      looks: "wide grow",
      cell: ({ labels }) => (
        <div className="clip">
          <Labels labels={labels} />
        </div>
      ),
    },
    {
      ...sortable("Resources", "resources", "-resources"),
      looks: "wide end",
      cell: ({ resources }) => resources.toLocaleString("en"),
    },
    {
      ...sortable("Last deployed", "activity", "-activity"),
      looks: "wide end muted",
      cell: ({ lastDeploymentAt }) => <Time at={lastDeploymentAt} />,
    },
  ];
  return <Table rows={stacks} columns={columns} keyOf={idOf} empty={empty} />;
}

/** The stack's condition, and beside it what the stack is doing or waiting for. */
export function StackStatus({ stack }: { stack: StackSummary }): ReactNode {
  const { condition, activeDeployment, paused, stale } = stack;
  return (
    <span className="statuses">
      <Status of={condition}>{conditionNames[condition]}</Status>
      {activeDeployment && <Status of={activeDeployment.status} />}
      {paused && <Status of="paused" />}
      {stale.length > 0 && <Status of="stale" />}
    </span>
  );
}
