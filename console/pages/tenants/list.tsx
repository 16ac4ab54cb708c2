import type { ReactNode } from "react";
import type { TenantSummary } from "stackyard/client";
import { useParams, withParams } from "../../data/address.js";
import { useDiagram, useTenants } from "../../data/stacks.js";
import { ChoiceFilter, TextFilter } from "../../ui/filters.js";
import { NewRolloutButton } from "../../ui/new-buttons.js";
import { Card, Page } from "../../ui/page.js";
import { Status } from "../../ui/status.js";
import { PagedTable, type Column } from "../../ui/table.js";
import { count, NameLink } from "../../ui/text.js";
import { StackDiagram } from "./diagram.js";

export const DEFAULT_LABEL = "tenant";

export function TenantsPage(): ReactNode {
  const [{ by, q, stale, cursor }] = useParams();
  const tenants = useTenants({ by, q, cursor, stale: stale ? stale === "true" : undefined, limit: 25 });
  const diagram = useDiagram().data;
  const label = by ?? DEFAULT_LABEL;
  const columns: Column<TenantSummary>[] = [
    {
      name: "Tenant",
      looks: "lead grow",
      // A label's value can have a slash, so it does not go into the path.
      cell: ({ name }) => <NameLink href={withParams("/tenants/stacks", { name, by })} name={name} />,
    },
    { name: "Status", cell: ({ stale: amount }) => amount > 0 && <Status of="warn">{amount} stale</Status> },
    { name: "Stacks", looks: "end", cell: ({ stacks }) => stacks.toLocaleString("en") },
  ];
  const empty =
    q || stale
      ? "No tenant matches."
      : `No stack has the label ${label}. Stacks with the same value for it make one tenant.`;
  const hasStaleTenant = tenants.data?.items.some((tenant) => tenant.stale > 0);
  const deployStale = diagram && diagram.stale > 0 && (
    <NewRolloutButton look="primary" params={{ stale: "true", by: hasStaleTenant ? label : undefined }}>
      Deploy {count(diagram.stale, "stale stack")}
    </NewRolloutButton>
  );
  return (
    <Page title="Tenants" actions={deployStale}>
      <div className="card">
        <div className="toolbar">
          <TextFilter param="q" label="Search" />
          <TextFilter param="by" label="Group by another label" onEnter />
          <ChoiceFilter
            param="stale"
            label="Stale or not"
            choices={{ true: "With stale stacks", false: "With none" }}
          />
        </div>
        <PagedTable query={tenants} columns={columns} keyOf={({ name }) => name} empty={empty} />
      </div>
      {diagram?.items.some(({ upstreams }) => upstreams.length > 0) && (
        <Card title="How all stacks are linked">
          <StackDiagram diagram={diagram} />
        </Card>
      )}
    </Page>
  );
}
