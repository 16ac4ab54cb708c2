// The list that a destructive action shows before it is confirmed: every resource, its type, and what becomes of it.
import { sortBy } from "es-toolkit";
import type { ReactNode } from "react";
import { effectOf, type Effect, type ResourceDiff } from "stackyard/client";
import { Table, type Column } from "../ui/table.js";

const PER_PAGE = 100;

type Affected = ResourceDiff & { id?: string | null; protect?: boolean };

const fates: Record<Effect, string> = {
  create: "Will be created",
  import: "Will be managed",
  update: "Will be updated",
  rename: "Will be renamed",
  protect: "Will be protected",
  unprotect: "Will be unprotected",
  replace: "Will be replaced",
  delete: "Will be deleted",
  retain: "Retained: stays in its cloud",
  forget: "Forgotten: stays in its cloud",
};

function Fate({ resource }: { resource: Affected }): ReactNode {
  if (resource.protect) return <strong className="waiting">Protected: cannot be deleted</strong>;
  const effect = effectOf(resource);
  const remark = effect === "replace" && resource.retained ? ", and the old one retained" : "";
  return <span className={`op-${effect}`}>{fates[effect] + remark}</span>;
}

const columns: Column<Affected>[] = [
  {
    name: "Resource",
    looks: "lead",
    cell: ({ name, type, urn }) => (
      <div title={urn}>
        <strong>{name}</strong>
        <div className="muted">{type}</div>
      </div>
    ),
  },
  { name: "What happens", cell: (resource) => <Fate resource={resource} /> },
];

/** The exceptions come first, so that they are on the first page. */
export function AffectedResources({ diff }: { diff: Affected[] }): ReactNode {
  const rows = sortBy(diff, [
    ({ protect }) => Number(!protect),
    ({ retained }) => Number(!retained),
    ({ destructive }) => Number(!destructive),
  ]);
  return (
    <div className="card affected" role="group" aria-label="Affected resources" tabIndex={0}>
      <Table
        rows={rows}
        columns={columns}
        keyOf={({ op, urn, id }) => `${op} ${urn} ${id}`}
        perPage={PER_PAGE}
        empty="No resource is affected."
      />
    </div>
  );
}
