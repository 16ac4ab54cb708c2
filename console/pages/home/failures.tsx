// The stacks whose last deploy or destroy failed, by cause.
import type { ReactNode } from "react";
import type { FailureGroup } from "stackyard/client";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { idOf, withParams } from "../../data/address.js";
import { useFailures, useRetryProposal } from "../../data/overview.js";
import { useStartRollout } from "../../data/rollouts.js";
import type { OnSubmit } from "../../form/form.js";
import { Confirmation, DialogButton, PlanOf } from "../../ui/confirmation.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Note, Status } from "../../ui/status.js";
import { Table, type Column } from "../../ui/table.js";
import { count, NameLink, StackLink, Time } from "../../ui/text.js";

export function Failures(): ReactNode {
  const query = useFailures();
  const hasSeveral = (query.data?.items.filter(({ count: stacks, destroys }) => stacks > destroys).length ?? 0) > 1;
  const retryAll = hasSeveral && (
    <DialogButton button="Retry all" title="Retry every failed deploy?" needs="deploy">
      <ConfirmRetry />
    </DialogButton>
  );
  if (query.isPending || query.data?.items.length === 0) return null;
  return (
    <Card title="Failures by cause" actions={retryAll}>
      <Loaded query={query}>
        {({ items, next }) => (
          <ul className="rows inbox">
            {items.map((group) => (
              <Cause key={group.cause} group={group} />
            ))}
            {next && <li className="muted">There are more causes, each with fewer stacks.</li>}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

function Cause({ group }: { group: FailureGroup }): ReactNode {
  const { cause, message, count: stacks, destroys, since, example } = group;
  return (
    <li>
      <Status of="failed">{count(stacks, "stack")}</Status>
      <div className="grow">
        <p className="message few-lines">{message}</p>
        <p className="muted">
          <NameLink href={`/deployments/${example.deploymentId}`} name={idOf(example)} />
          {stacks > 1 && (
            <>
              {" and "}
              <Link href={withParams("/stacks", { cause })}>{(stacks - 1).toLocaleString("en")} more</Link>
            </>
          )}
          {stacks > 1 ? "; the first failed " : " failed "}
          <Time at={since} />
        </p>
      </div>
      {stacks > destroys && (
        <DialogButton button="Retry" title="Retry these failed deploys?" needs="deploy">
          <ConfirmRetry cause={cause} />
        </DialogButton>
      )}
    </li>
  );
}

interface Retried {
  stack: string;
  /** Why it is left out. */
  reason?: string;
}

const columns: Column<Retried>[] = [
  { name: "Stack", looks: "lead", cell: ({ stack }) => <StackLink id={stack} /> },
  {
    name: "What happens",
    cell: ({ reason }) => (reason ? <span className="waiting">Left out: {reason}</span> : "Will be retried"),
  },
];

/** It retries exactly the failures that it lists. A destroy is retried on its own page, which shows what it deletes. */
function ConfirmRetry({ cause }: { cause?: string }): ReactNode {
  const query = useRetryProposal(cause);
  const start = useStartRollout();
  const total = query.data?.stacks.length ?? 0;
  const submit: OnSubmit = async (_data, once) => {
    const request = { failed: true, cause, ...query.data?.confirmation } as const;
    const rollout = await start.mutateAsync({ request, ...once() });
    navigate(`/rollouts/${rollout.id}`);
  };
  return (
    <Confirmation confirm={`Retry ${count(total, "stack")}`} onSubmit={total > 0 ? submit : undefined}>
      <p>Each stack gets the request that failed once more, with the same version. They go out as a rollout.</p>
      <PlanOf query={query}>
        {({ stacks, leftOut, warnings, wait }) => (
          <>
            {wait && <Note tone="waiting" title={`It would wait for ${wait.reason}`} />}
            {warnings.map((warning) => (
              <Note key={warning} tone="waiting" title={warning} />
            ))}
            <div className="card affected" role="group" aria-label="Stacks to retry" tabIndex={0}>
              <Table<Retried>
                rows={[...leftOut, ...stacks]}
                columns={columns}
                keyOf={({ stack }) => stack}
                perPage={100}
                empty="None of them is failed any more."
              />
            </div>
          </>
        )}
      </PlanOf>
    </Confirmation>
  );
}
