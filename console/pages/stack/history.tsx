import type { ReactNode } from "react";
import type { Deployment, Stack } from "stackyard/client";
import { idOf, nameOf, useParams } from "../../data/address.js";
import { useQueue } from "../../data/deployments.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Note } from "../../ui/status.js";
import { Table } from "../../ui/table.js";
import { Cancel } from "../deployments/actions.js";
import { deploymentColumns, DeploymentList } from "../deployments/list.js";
import { isWayBack, RollBack } from "./roll-back.js";

/** `stack` is absent if it has been destroyed. Its history is still shown, with no way to roll back. */
export function StackHistory({ id, stack }: { id: string; stack?: Stack }): ReactNode {
  const [{ cursor }] = useParams();
  const rollBack = (deployment: Deployment): ReactNode =>
    stack && isWayBack(deployment, stack) && <RollBack stack={stack} to={deployment} isQuiet />;
  return (
    <Card title="Deployments">
      <DeploymentList filter={{ ...nameOf(id), cursor }} action={rollBack} />
    </Card>
  );
}

const holds = {
  paused: "The stack is paused. Resume it to go on.",
  "all-paused": "All queues are paused.",
  orphans: "A create was cut off. Adopt or dismiss each possible orphan on the stack's overview.",
};

export function StackQueue({ stack }: { stack: Stack }): ReactNode {
  const query = useQueue(idOf(stack));
  const action = (deployment: Deployment): ReactNode => <Cancel deployment={deployment} stack={stack} />;
  const columns = deploymentColumns({ ofOneStack: true, action });
  const empty = "Nothing is queued. A new deployment would be next.";
  return (
    <>
      {stack.held && (
        <Note tone="waiting" title="Nothing new starts">
          <p>{holds[stack.held]}</p>
        </Note>
      )}
      <Card title="Queue">
        <Loaded query={query}>
          {(rows) => <Table rows={rows} columns={columns} keyOf={({ id }) => id} perPage={100} empty={empty} />}
        </Loaded>
      </Card>
    </>
  );
}
