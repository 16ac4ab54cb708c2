import type { ReactNode } from "react";
import { titleOf, type Deployment, type Operation } from "stackyard/client";
import { Link } from "wouter";
import { ChangeCounts } from "../../changes/counts.js";
import { useParams } from "../../data/address.js";
import { useDeployments } from "../../data/deployments.js";
import { ChoiceFilter, choicesOf, TextFilter, TimeFilter } from "../../ui/filters.js";
import { Page } from "../../ui/page.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { NameLink, Time } from "../../ui/text.js";
import { VersionTag } from "../programs/version-name.js";
import { DeploymentStatus, describeDeployment } from "./status.js";

const statuses = ["queued", "running", "awaiting_approval", "succeeded", "failed", "cancelled", "rejected", "skipped"];
const operations: Operation[] = ["up", "preview", "refresh", "destroy", "detect-drift", "edit-state", "move-state"];
const operationChoices = Object.fromEntries(operations.map((operation) => [operation, titleOf({ operation })]));

type Filter = NonNullable<Parameters<typeof useDeployments>[0]>;

export function DeploymentsPage(): ReactNode {
  const [{ status, operation, project, actor, error, cause, since, until, cursor }] = useParams();
  return (
    <Page title="Deployments">
      <div className="card">
        <div className="toolbar">
          <TextFilter param="project" label="Project" onEnter />
          <ChoiceFilter param="status" label="Any status" choices={choicesOf(statuses)} />
          <ChoiceFilter param="operation" label="Any kind" choices={operationChoices} />
        </div>
        <div className="toolbar">
          <TextFilter param="actor" label="Requested by" onEnter />
          <TextFilter param="error" label="Error text" />
          <TimeFilter param="since" label="From" />
          <TimeFilter param="until" label="Until" />
          {/* Nobody types a cause. It comes with a link, and this shows it and takes it off. */}
          {cause && <ChoiceFilter param="cause" label="Any cause" choices={{ [cause]: `Cause ${cause}` }} />}
        </div>
        <DeploymentList filter={{ status, operation, project, actor, error, cause, since, until, cursor } as Filter} />
      </div>
    </Page>
  );
}

interface Layout {
  ofOneStack: boolean;
  /** Shows fewer columns, and only the first page. */
  isBrief?: boolean;
  action?: (deployment: Deployment) => ReactNode;
}

type ListProps = Omit<Layout, "ofOneStack"> & { filter: Filter };

export function DeploymentList({ filter, isBrief, action }: ListProps): ReactNode {
  const query = useDeployments(filter);
  const { actor, error, cause, since, until } = filter;
  const isSearch = [actor, error, cause, since, until].some(Boolean);
  const empty = isSearch ? (
    "No deployment matches these filters."
  ) : (
    <>
      No deployment was found. <Link href="/stacks">Deploy a stack</Link>
    </>
  );
  const columns = deploymentColumns({ ofOneStack: filter.stack !== undefined, isBrief, action });
  return <PagedTable query={query} columns={columns} keyOf={({ id }) => id} empty={empty} hidesPager={isBrief} />;
}

export function deploymentColumns({ ofOneStack, isBrief, action }: Layout): Column<Deployment>[] {
  const nameOf = (found: Deployment): string =>
    ofOneStack ? `${found.title} #${found.sequence}` : describeDeployment(found);
  const details: Column<Deployment>[] = [
    {
      name: "Version",
      looks: "wide",
      cell: ({ program, version }) => program && version && <VersionTag program={program} id={version} />,
    },
    { name: "By", looks: "wide", cell: ({ requestedBy }) => requestedBy },
  ];
  return [
    {
      name: "Deployment",
      looks: "lead",
      cell: (found) => <NameLink href={`/deployments/${found.id}`} name={nameOf(found)} />,
    },
    { name: "Status", looks: action && "under", cell: (found) => <DeploymentStatus deployment={found} /> },
    { name: "Changes", looks: "under", cell: ({ counts }) => <ChangeCounts counts={counts} /> },
    {
      name: "Why",
      looks: "wide grow muted",
      cell: ({ message, error, wait }) => (
        <div className="clip">{wait ? `Waits for ${wait.reason}` : (error?.message ?? message)}</div>
      ),
    },
    ...(isBrief ? [] : details),
    { name: "When", looks: "under end muted", cell: ({ createdAt }) => <Time at={createdAt} /> },
    ...(action ? [actionsColumn(action)] : []),
  ];
}
