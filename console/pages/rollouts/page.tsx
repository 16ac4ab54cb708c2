import type { ReactNode } from "react";
import type { MemberStatus, Rollout, RolloutMember } from "stackyard/client";
import { Link } from "wouter";
import { ChangeGroups, RolloutViolations } from "../../changes/groups.js";
import { idOf, useParams } from "../../data/address.js";
import { shownDataOf } from "../../data/live.js";
import { useRollout, useRolloutStacks } from "../../data/rollouts.js";
import { ChoiceFilter, choicesOf } from "../../ui/filters.js";
import { Card, Facts, Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { StackLink, Time } from "../../ui/text.js";
import { Checks } from "./checks.js";
import { memberStatuses } from "./counts.js";
import { RolloutNotes } from "./notes.js";
import { Sentence } from "./sentence.js";
import { Steering } from "./steering.js";
import { Waves } from "./waves.js";
import { describePace, describeScope, factsOfWork } from "./work.js";

export function RolloutPage({ id }: { id: string }): ReactNode {
  const query = useRollout(id);
  const rollout = shownDataOf(query);
  return (
    <Page
      title={rollout?.title ?? "Rollout"}
      parent={{ href: "/rollouts", name: "Rollouts" }}
      badges={rollout && <Status of={rollout.status} />}
      actions={rollout && <Steering rollout={rollout} />}
    >
      <Loaded query={query}>
        {(found) => (
          <>
            <RolloutNotes rollout={found} />
            <Facts looks="card in-row" facts={factsOf(found)} />
            <Waves rollout={found} />
            <Checks rollout={found} />
            <RolloutViolations rollout={found} />
            {(found.plan.dryRun || found.plan.operation === "detect-drift") && <ChangeGroups rollout={found} />}
            <Members rollout={found} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function factsOf(rollout: Rollout): Record<string, ReactNode> {
  const { plan, requestedBy, createdAt, rollbackOf, from, after, override } = rollout;
  return {
    "Asked by": requestedBy,
    When: <Time at={createdAt} />,
    Why: !rollbackOf && plan.message,
    Undoes: rollbackOf && <RolloutLink id={rollbackOf} />,
    "Previewed by": from && <RolloutLink id={from} />,
    "Goes after": after && <RolloutLink id={after} />,
    ...factsOfWork(rollout),
    Stacks: !rollbackOf && describeScope(plan),
    Pace: describePace(plan),
    "Passes windows and freezes": override && `${override.by}: ${override.reason}`,
  };
}

function RolloutLink({ id }: { id: string }): ReactNode {
  return <Link href={`/rollouts/${id}`}>{useRollout(id).data?.title ?? "Another rollout"}</Link>;
}

const memberColumns: Column<RolloutMember>[] = [
  { name: "Stack", looks: "lead", cell: (member) => <StackLink id={idOf(member)} /> },
  { name: "Status", cell: ({ status }) => <Status of={status} /> },
  { name: "Wave", looks: "wide", cell: ({ wave }) => wave },
  {
    name: "Why",
    looks: "under grow wraps muted",
    cell: ({ error, notBefore }) => {
      if (!error)
        return (
          notBefore && (
            <>
              Its window opens <Time at={notBefore} />
            </>
          )
        );
      return (
        <div className="few-lines" title={error}>
          <Sentence text={error} />
        </div>
      );
    },
  },
  actionsColumn(
    (member) =>
      member.deploymentId && (
        <Link href={`/deployments/${member.deploymentId}`} aria-label={`Deployment of ${idOf(member)}`}>
          Deployment
        </Link>
      ),
  ),
];

function Members({ rollout }: { rollout: Rollout }): ReactNode {
  const [{ status, cursor }] = useParams();
  const filter = { status: status as MemberStatus | undefined, cursor };
  const query = useRolloutStacks(rollout, filter);
  return (
    <Card
      title="Stacks"
      actions={<ChoiceFilter param="status" label="Any status" choices={choicesOf(memberStatuses)} />}
    >
      <PagedTable query={query} columns={memberColumns} keyOf={idOf} empty="No stack has that status." />
    </Card>
  );
}
