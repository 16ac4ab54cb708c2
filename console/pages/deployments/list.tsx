import type { ReactNode } from "react";
import type { Deployment } from "stackyard/client";
import { Link } from "wouter";
import { idOf, useParams } from "../../data/address.js";
import { client, useLive } from "../../data/live.js";
import { ChoiceFilter, choicesOf, TextFilter } from "../../ui/filters.js";
import { Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { actionsColumn, Pager, Table, type Column } from "../../ui/table.js";
import { Changes, NameLink, shortVersion, Time } from "../../ui/text.js";
import { SearchFilters } from "./filters.js";

const statuses = ["queued", "running", "awaiting_approval", "succeeded", "failed", "cancelled", "rejected", "skipped"];
const operations = ["up", "preview", "refresh", "destroy", "detect-drift", "edit-state", "move-state"];

type Filter = NonNullable<Parameters<typeof client.deployments>[0]>;

export function DeploymentsPage(): ReactNode {
  const [{ status, operation, project, actor, error, cause, since, until, cursor }] = useParams();
  return (
    <Page title="Deployments">
      <div className="card">
        <div className="toolbar">
          <TextFilter param="project" label="Project" onEnter />
          <ChoiceFilter param="status" label="Any status" choices={choicesOf(statuses)} />
          <ChoiceFilter param="operation" label="Any operation" choices={choicesOf(operations, String)} />
        </div>
        <SearchFilters />
        <DeploymentList filter={{ status, operation, project, actor, error, cause, since, until, cursor } as Filter} />
      </div>
    </Page>
  );
}

interface ListProps {
  /** Shows fewer columns, and only the first page. */
  isBrief?: boolean;
  action?: (deployment: Deployment) => ReactNode;
}

export function DeploymentList({ filter, ...props }: ListProps & { filter: Filter }): ReactNode {
  const query = useLive(["deployments", filter], () => client.deployments(filter), { keepsLast: true });
  const { actor, error, cause, since, until } = filter;
  const isSearch = [actor, error, cause, since, until].some(Boolean);
  const empty = isSearch ? (
    "No deployment matches these filters."
  ) : (
    <>
      There are no such deployments. <Link href="/stacks">Deploy a stack</Link>
    </>
  );
  return (
    <Loaded query={query}>
      {({ items, next }) => (
        <>
          <DeploymentTable deployments={items} ofOneStack={filter.stack !== undefined} empty={empty} {...props} />
          {!props.isBrief && <Pager next={next} />}
        </>
      )}
    </Loaded>
  );
}

interface TableProps extends ListProps {
  deployments: Deployment[];
  ofOneStack: boolean;
  empty: ReactNode;
}

export function DeploymentTable({ deployments, ofOneStack, isBrief, action, empty }: TableProps): ReactNode {
  const title = (found: Deployment): string =>
    ofOneStack ? `#${found.sequence} ${found.operation}` : `${found.operation} ${idOf(found)}`;
  const details: Column<Deployment>[] = [
    { name: "Version", looks: "wide", cell: ({ version }) => version && <code>{shortVersion(version)}</code> },
    { name: "By", looks: "wide", cell: ({ requestedBy }) => requestedBy },
  ];
  const columns: Column<Deployment>[] = [
    {
      name: "Deployment",
      looks: "lead",
      cell: (found) => <NameLink href={`/deployments/${found.id}`} name={title(found)} />,
    },
    { name: "Status", cell: ({ status }) => <Status of={status} /> },
    { name: "Changes", looks: "wide", cell: ({ changes }) => <Changes changes={changes} /> },
    {
      name: "Why",
      looks: "wide grow muted",
      cell: ({ message, error, wait }) => (
        <div className="clip">{wait ? `Waits for ${wait.reason}` : (error?.message ?? message)}</div>
      ),
    },
    ...(isBrief ? [] : details),
    { name: "When", looks: action ? "wide end muted" : "end muted", cell: ({ createdAt }) => <Time at={createdAt} /> },
    ...(action ? [actionsColumn(action)] : []),
  ];
  return <Table rows={deployments} columns={columns} keyOf={({ id }) => id} empty={empty} />;
}
