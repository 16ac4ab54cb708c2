import type { ReactNode } from "react";
import type { Worker } from "stackyard/client";
import { useOverview, useSetAllPaused, useWorkers } from "../data/overview.js";
import { ActionButton } from "../ui/action-button.js";
import { Ask } from "../ui/confirmation.js";
import { Page } from "../ui/page.js";
import { Status } from "../ui/status.js";
import { PagedTable, type Column } from "../ui/table.js";
import { count, Time } from "../ui/text.js";

const columns: Column<Worker>[] = [
  {
    name: "Worker",
    looks: "lead",
    cell: ({ hostname, pid }) => (
      <>
        <span className="name">{hostname}</span> <span className="muted">process {pid}</span>
      </>
    ),
  },
  { name: "Pool", looks: "under", cell: ({ pool }) => pool },
  {
    name: "Status",
    cell: ({ alive }) => <Status of={alive ? "alive" : "silent"}>{alive ? "Online" : "Not answering"}</Status>,
  },
  { name: "Slots in use", looks: "grow", cell: ({ running, slots }) => `${running} of ${slots}` },
  { name: "Stackyard", looks: "wide", cell: ({ version }) => version },
  { name: "Pulumi", looks: "wide", cell: ({ pulumi }) => pulumi },
  { name: "Sandbox", looks: "wide", cell: ({ sandbox }) => (sandbox ? "On" : "Off") },
  { name: "Started", looks: "wide end muted", cell: ({ startedAt }) => <Time at={startedAt} /> },
];

export function WorkersPage(): ReactNode {
  const query = useWorkers();
  const overview = useOverview().data;
  const setAllPaused = useSetAllPaused();
  const action = overview?.paused ? (
    <ActionButton act={() => setAllPaused.mutateAsync(false)} needs="manageAll">
      Resume all queues
    </ActionButton>
  ) : (
    <Ask
      button="Pause all queues"
      title="Pause all queues?"
      needs="manageAll"
      onSubmit={() => setAllPaused.mutateAsync(true)}
    >
      <p>Deployments that are running will finish. No other starts, on any stack, until somebody resumes the queues.</p>
    </Ask>
  );
  const empty = (
    <>
      No worker is running, so deployments wait. Start one with <code>stackyard worker</code>.
    </>
  );
  return (
    <Page title="Workers" badges={overview?.paused && <Status of="paused" />} actions={action}>
      {overview && (
        <p className="muted">
          {count(overview.deployments.running, "deployment")} running,{" "}
          {overview.deployments.queued.toLocaleString("en")} queued.
        </p>
      )}
      <div className="card">
        <PagedTable query={query} columns={columns} keyOf={({ hostname, pid }) => `${hostname} ${pid}`} empty={empty} />
      </div>
    </Page>
  );
}
