// What a person has to know of a stack before anything else on its page.
import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { Link } from "wouter";
import { idOf } from "../../data/address.js";
import { Note } from "../../ui/status.js";
import { someOf, StackLink } from "../../ui/text.js";

export function StackNotes({ stack }: { stack: Stack }): ReactNode {
  const { activeDeployment: active, partialUpdate, lastUpdate, lastDriftCheck, failure } = stack;
  const causeOf = ({ id }: { id: string }): ReactNode =>
    failure?.deploymentId === id && <p className="message few-lines">{failure.message}</p>;
  return (
    <>
      {active?.status === "awaiting_approval" && (
        <Note tone="waiting" title={`Its ${active.title.toLowerCase()} is waiting for approval`}>
          <Link href={`/deployments/${active.id}`}>Review the changes</Link>
        </Note>
      )}
      {partialUpdate && (
        <Note tone="bad" title={describePartialUpdate(partialUpdate)}>
          {causeOf(partialUpdate)}
          <p>
            {partialUpdate.operation === "destroy"
              ? "Some of its resources may be gone. Retry the destroy, or deploy the stack to bring them back."
              : "Its resources may be a mix of old and new. Deploy it again to finish, or roll back."}
          </p>
          <Link href={`/deployments/${partialUpdate.id}`}>See what it changed</Link>
        </Note>
      )}
      {lastUpdate?.status === "failed" && lastUpdate.id !== partialUpdate?.id && (
        <Note tone="bad" title={`Its last ${lastUpdate.title.toLowerCase()} failed`}>
          {causeOf(lastUpdate)}
          <Link href={`/deployments/${lastUpdate.id}`}>See why</Link>
        </Note>
      )}
      {lastDriftCheck?.status === "failed" && (
        <Note tone="bad" title="Its last drift check failed">
          {causeOf(lastDriftCheck)}
          <Link href={`/deployments/${lastDriftCheck.id}`}>See why</Link>
        </Note>
      )}
      {stack.drifted && (
        <Note tone="waiting" title="It has drifted">
          <p>Something was changed in its cloud, outside Stackyard. Deploying it again undoes that.</p>
          {lastDriftCheck?.status === "succeeded" && (
            <Link href={`/deployments/${lastDriftCheck.id}`}>See what changed</Link>
          )}
        </Note>
      )}
      <Stale stack={stack} />
    </>
  );
}

export function describePartialUpdate({ title, status }: NonNullable<Stack["partialUpdate"]>): string {
  return `A ${title.toLowerCase()} ${status === "failed" ? "failed" : "was stopped"} part way`;
}

function Stale({ stack }: { stack: Stack }): ReactNode {
  if (stack.stale.length === 0) return null;
  return (
    <Note tone="waiting" title="Outputs that it reads have changed">
      {stack.stale.map(({ stack: upstream, outputs }) => (
        <p key={upstream}>
          {upstream ? <StackLink id={upstream} /> : "A stack that you cannot see"}
          {outputs.length > 0 && `: ${someOf(outputs, 20)}`}
        </p>
      ))}
      <Link href={`/stacks/${idOf(stack)}/deploy`}>Deploy it to pick them up</Link>
    </Note>
  );
}
