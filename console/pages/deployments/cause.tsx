// Why a deployment ended as it did, and what came of that.
import type { ReactNode } from "react";
import { totalOf, type Deployment } from "stackyard/client";
import { Link } from "wouter";
import { nameInUrn } from "../../changes/violations.js";
import { idOf, withParams } from "../../data/address.js";
import { Note } from "../../ui/status.js";
import { count, someOf } from "../../ui/text.js";

const endings: Partial<Record<Deployment["status"], string>> = {
  cancelled: "It was cancelled",
  rejected: "It was not approved",
  skipped: "It was skipped",
};

function headline({ status, counts }: Deployment): string {
  const ending = endings[status] ?? "It failed";
  const changed = counts.kind === "applied" ? totalOf(counts) : 0;
  return changed > 0 ? `${ending} after changing ${count(changed, "resource")}` : ending;
}

export function Cause({ deployment }: { deployment: Deployment }): ReactNode {
  const { error, status, possibleOrphans, rollbackId, repairId } = deployment;
  const stackPage = `/stacks/${idOf(deployment)}`;
  return (
    <>
      {error && (
        <Note tone={status === "failed" ? "bad" : "idle"} title={headline(deployment)}>
          {error.resources.length === 0 && <pre>{error.message}</pre>}
          {error.resources.map(({ urn, message }) => (
            <pre key={urn + message}>
              <Link className="name" href={withParams(`${stackPage}/resources`, { urn })}>
                {nameInUrn(urn)}
              </Link>
              : {message}
            </pre>
          ))}
          {rollbackId && <Link href={`/deployments/${rollbackId}`}>See the rollback that followed</Link>}
        </Note>
      )}
      {possibleOrphans.length > 0 && (
        <Note
          tone="waiting"
          title={`A create was cut off: ${someOf(possibleOrphans.map(({ urn }) => nameInUrn(urn)))}`}
        >
          <Link href={stackPage}>Adopt or dismiss it on the stack's page</Link>
        </Note>
      )}
      {repairId && (
        <Note tone="idle" title="It found drift">
          <Link href={`/deployments/${repairId}`}>See the repair</Link>
        </Note>
      )}
    </>
  );
}
