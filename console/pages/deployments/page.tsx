// A deployment's page: who asked for it, what it changes, how far it is, and why it failed.
import { omit } from "es-toolkit";
import type { ReactNode } from "react";
import type { Deployment, Stack } from "stackyard/client";
import { Link } from "wouter";
import { ChangeCounts } from "../../changes/counts.js";
import { Diff } from "../../changes/diff.js";
import { ViolationsOf } from "../../changes/violations.js";
import { idOf } from "../../data/address.js";
import { useDeployment, useOverrideDeployment } from "../../data/deployments.js";
import { shownDataOf } from "../../data/live.js";
import { useMay } from "../../data/rights.js";
import { useStack } from "../../data/stack.js";
import { Log } from "../../log/log.js";
import { Card, Facts, Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Note, Status } from "../../ui/status.js";
import { Time, timeBetween } from "../../ui/text.js";
import { Values, ValuesCard } from "../../ui/values.js";
import { VersionName } from "../programs/version-name.js";
import { DeploymentActions, LetPass } from "./actions.js";
import { Cause } from "./cause.js";
import { CheckList } from "./checks.js";
import { Decision } from "./decision.js";
import { HookList } from "./hooks.js";
import { DeploymentStatus, thisDeployment } from "./status.js";
import { Steps } from "./steps.js";

export function DeploymentPage({ id }: { id: string }): ReactNode {
  const query = useDeployment(id);
  const deployment = shownDataOf(query);
  if (!deployment)
    return (
      <Page title="Deployment" parent={{ href: "/deployments", name: "Deployments" }}>
        <Loaded query={query}>{() => null}</Loaded>
      </Page>
    );
  return <DeploymentView deployment={deployment} />;
}

function DeploymentView({ deployment }: { deployment: Deployment }): ReactNode {
  const stackId = idOf(deployment);
  const { status, stopping, title, sequence, outputs } = deployment;
  // The stack's labels and profiles decide what the caller may do. A destroyed stack cannot be read.
  const stack = shownDataOf(useStack(stackId, { enabled: useMay("read") }));
  // These only bind the request to what a dialog showed.
  const request = omit(deployment.request ?? {}, ["ifRevision", "ifPlan", "from"]);
  return (
    <Page
      title={`${title} #${sequence}`}
      parent={{ href: `/stacks/${stackId}`, name: stackId }}
      badges={<DeploymentStatus deployment={deployment} />}
      actions={<DeploymentActions deployment={deployment} stack={stack} />}
    >
      {stopping && (
        <Note tone="busy" title="It has been told to stop">
          <p role="status">
            {stopping === "force" ? "It is being stopped at once." : "Changes that are under way finish first."}
          </p>
        </Note>
      )}
      <Cause deployment={deployment} />
      <Waiting deployment={deployment} stack={stack} />
      <Facts looks="card in-row" facts={factsOf(deployment)} />
      <div className="card">
        <Steps deployment={deployment} />
      </div>
      <ViolationsOf deployment={deployment} />
      {deployment.hooks.length > 0 && (
        <Card title="Hooks">
          <HookList deployment={deployment} />
        </Card>
      )}
      <ResourceChanges deployment={deployment} />
      {status === "awaiting_approval" && !stopping && <Decision deployment={deployment} stack={stack} />}
      {deployment.checks.length > 0 && (
        <Card title="Checks">
          <CheckList deployment={deployment} />
        </Card>
      )}
      <Health deployment={deployment} />
      <ValuesCard title="Outputs" values={outputs ?? {}} />
      <Log deployment={deployment} />
      {Object.keys(request).length > 0 && (
        <details className="card request">
          <summary>What was asked for</summary>
          <Values values={request} />
        </details>
      )}
    </Page>
  );
}

function ResourceChanges({ deployment }: { deployment: Deployment }): ReactNode {
  const { operation, status, diff, drift, counts, finishedAt } = deployment;
  const changes = drift?.resources ?? diff;
  // An empty list would claim too much here. There may have been no plan, and a step that fails can still change its resource.
  if (!changes || (changes.length === 0 && finishedAt && status !== "succeeded")) return null;
  const isDropped = finishedAt && !operation.startsWith("preview");
  const titles = {
    planned: isDropped ? "Planned, and not applied" : "Planned changes",
    applied: "Changes",
    found: "Found in the cloud",
  };
  return (
    <Card title={titles[counts.kind]} actions={<ChangeCounts counts={counts} />}>
      <Diff diff={changes} kind={counts.kind} />
    </Card>
  );
}

function Health({ deployment: { health } }: { deployment: Deployment }): ReactNode {
  if (!health?.objects.length) return null;
  return (
    <Card title="Kubernetes objects">
      <ul className="rows">
        {health.objects.map(({ kind, namespace, name, status, message }) => (
          <li key={`${kind} ${namespace} ${name}`}>
            <Status of={status} />
            <div className="grow">
              <strong>
                {kind} {name}
              </strong>
              <p className="muted message">{message}</p>
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function factsOf(deployment: Deployment): Record<string, ReactNode> {
  const { requestedBy, message, program, version, createdAt, startedAt, finishedAt, rolloutId, approval, override } =
    deployment;
  return {
    "Asked by": (
      <>
        {requestedBy}
        {rolloutId && (
          <>
            , in <Link href={`/rollouts/${rolloutId}`}>a rollout</Link>
          </>
        )}
      </>
    ),
    Why: message,
    Code: program && version && <VersionName program={program} id={version} />,
    Worker: deployment.worker && `${deployment.worker}, in the pool ${deployment.pool}`,
    When: <Time at={createdAt} />,
    Took: startedAt && finishedAt && timeBetween(startedAt, finishedAt),
    "Approved by": approval?.approvedBy.map(({ name, comment }) => (comment ? `${name}: ${comment}` : name)).join("; "),
    "Let past its window": override && `${override.by}: ${override.reason}`,
  };
}

function Waiting({ deployment, stack }: { deployment: Deployment; stack?: Stack }): ReactNode {
  const { id, status, wait } = deployment;
  const override = useOverrideDeployment(id);
  if (status !== "queued") return null;
  if (!wait) {
    return (
      <Note
        tone="idle"
        title={stack?.held ? "The stack's queue is held" : "It is waiting for its turn, or for a worker"}
      >
        <Link href={`/stacks/${idOf(deployment)}/queue`}>See the queue</Link>
      </Note>
    );
  }
  return (
    <Note tone="waiting" title={`It is waiting for ${wait.reason}`}>
      <p>
        It can start <Time at={wait.until} />.
      </p>
      <LetPass what={thisDeployment(deployment)} stack={stack} override={override.mutateAsync} />
    </Note>
  );
}
