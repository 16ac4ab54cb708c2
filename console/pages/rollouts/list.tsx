import type { ReactNode } from "react";
import type { Rollout } from "stackyard/client";
import { Link } from "wouter";
import { useParams } from "../../data/address.js";
import { useRollouts } from "../../data/rollouts.js";
import { ChoiceFilter, choicesOf } from "../../ui/filters.js";
import { NewRolloutButton } from "../../ui/new-buttons.js";
import { Page } from "../../ui/page.js";
import { Status } from "../../ui/status.js";
import { PagedTable, type Column } from "../../ui/table.js";
import { asSentence, NameLink, Time } from "../../ui/text.js";
import { FreezeNote } from "../windows/freeze-note.js";
import { CountsBar } from "./counts.js";

const statuses = ["running", "soaking", "awaiting_approval", "paused", "halted", "succeeded", "failed", "cancelled"];

const columns: Column<Rollout>[] = [
  {
    name: "Rollout",
    looks: "lead",
    cell: ({ id, title, rolledBackBy }) => (
      <>
        <NameLink href={`/rollouts/${id}`} name={title} /> {rolledBackBy && <span className="tag">has a rollback</span>}
      </>
    ),
  },
  { name: "Status", cell: ({ status }) => <Status of={status} /> },
  { name: "Progress", looks: "under", cell: ({ counts }) => <CountsBar counts={counts} /> },
  {
    name: "Why",
    looks: "wide grow muted",
    cell: ({ plan, reason, rollbackOf }) => (
      <div className="clip">{plan.message && !rollbackOf ? plan.message : reason && asSentence(reason)}</div>
    ),
  },
  { name: "By", looks: "wide", cell: ({ requestedBy }) => requestedBy },
  { name: "When", looks: "wide end muted", cell: ({ createdAt }) => <Time at={createdAt} /> },
];

export function RolloutsPage(): ReactNode {
  const [{ status, cursor }] = useParams();
  const filter = { status: status as Rollout["status"] | undefined, cursor, limit: 25 };
  const query = useRollouts(filter);
  const empty = (
    <>
      {status ? "No rollout has that status." : "There are no rollouts yet."}{" "}
      <Link href="/stacks">Select some stacks</Link> to start one.
    </>
  );
  return (
    <Page title="Rollouts" actions={<NewRolloutButton look="primary">New rollout</NewRolloutButton>}>
      <FreezeNote effect="Rollouts that deploy or destroy wait until then." />
      <div className="card">
        <div className="toolbar">
          <ChoiceFilter param="status" label="Any status" choices={choicesOf(statuses)} />
        </div>
        <PagedTable query={query} columns={columns} keyOf={({ id }) => id} empty={empty} />
      </div>
    </Page>
  );
}
