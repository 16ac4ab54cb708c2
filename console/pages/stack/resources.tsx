// A stack's resources as a tree that can be searched, and the edits of its state.
import { useMemo, useState, type ReactNode } from "react";
import type { Resource, Stack } from "stackyard/client";
import { useParams } from "../../data/address.js";
import { useStackResources } from "../../data/stack.js";
import { TextFilter } from "../../ui/filters.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { actionsColumn, Table, type Column } from "../../ui/table.js";
import { CloudId } from "../../ui/text.js";
import { EditResource, ImportResource } from "./state-edits.js";

const PER_PAGE = 200;

interface Row {
  resource: Resource;
  depth: number;
  hasChildren: boolean;
}

/** The rows of the tree, depth first. A search shows the resources that match, and their ancestors. */
function rowsOf(resources: Resource[], closed: ReadonlySet<string>, search: string): Row[] {
  const known = new Set(resources.map(({ urn }) => urn));
  const children = Map.groupBy(resources, ({ parent }) => (parent !== null && known.has(parent) ? parent : ""));
  const matches = ({ urn, id }: Resource): boolean => `${urn} ${id ?? ""}`.toLowerCase().includes(search);
  const below = (urn: string, depth: number): Row[] =>
    (children.get(urn) ?? []).flatMap((resource) => {
      const inner = search || !closed.has(resource.urn) ? below(resource.urn, depth + 1) : [];
      return inner.length > 0 || matches(resource)
        ? [{ resource, depth, hasChildren: children.has(resource.urn) }, ...inner]
        : [];
    });
  return below("", 0);
}

export function ResourceTree({ stack }: { stack: Stack }): ReactNode {
  const query = useStackResources(stack);
  const [{ q = "", urn: linked }] = useParams();
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => rowsOf(query.data ?? [], closed, q.toLowerCase()), [query.data, closed, q]);
  const toggle = (urn: string): void =>
    setClosed(new Set(closed.has(urn) ? [...closed].filter((other) => other !== urn) : [...closed, urn]));

  const nameCell = ({ resource: { urn, name, protect, retain, external }, depth, hasChildren }: Row): ReactNode => (
    <div className="branch" style={{ paddingLeft: depth * 20 }} title={urn}>
      {hasChildren ? (
        <button
          className="twist"
          aria-label={`What ${name} holds`}
          aria-expanded={!closed.has(urn)}
          onClick={() => toggle(urn)}
        />
      ) : (
        <span className="twist" />
      )}
      <span className="name">{name}</span>
      {protect && <span className="tag">protected</span>}
      {retain && <span className="tag">retained on delete</span>}
      {external && <span className="tag">read only</span>}
    </div>
  );
  const columns: Column<Row>[] = [
    { name: "Name", looks: "lead", cell: nameCell },
    { name: "Type", looks: "under muted", cell: ({ resource }) => resource.type },
    { name: "ID", looks: "under grow", cell: ({ resource: { id } }) => <CloudId id={id} /> },
    actionsColumn(
      ({ resource }) => resource.type !== "pulumi:pulumi:Stack" && <EditResource stack={stack} resource={resource} />,
    ),
  ];
  return (
    <Card title="Resources" actions={<ImportResource stack={stack} />}>
      <div className="toolbar">
        <TextFilter param="q" label="Search by name, type, ID or URN" />
      </div>
      <Loaded query={query}>
        {() => (
          <Table
            rows={rows}
            perPage={PER_PAGE}
            isMarked={({ resource }) => resource.urn === linked}
            columns={columns}
            keyOf={({ resource }) => resource.urn + resource.id}
            empty={q ? "No resource matches. Clear the search." : "It has no resources. Deploy it to make some."}
          />
        )}
      </Loaded>
    </Card>
  );
}
