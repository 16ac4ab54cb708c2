import type { ReactNode } from "react";
import type { Deployment, Difference, RollbackPlan, Stack } from "stackyard/client";
import { Link } from "wouter";
import { Diff } from "../../changes/diff.js";
import { PropertyChange } from "../../changes/property.js";
import { idOf } from "../../data/address.js";
import { openDeployment, useDeployment } from "../../data/deployments.js";
import { useRollBack, useRollbackPlan } from "../../data/stack.js";
import { CheckField } from "../../form/fields.js";
import type { OnSubmit } from "../../form/form.js";
import { ActionButton } from "../../ui/action-button.js";
import { boundTo, Confirmation, DialogButton, PlanOf } from "../../ui/confirmation.js";
import { Facts } from "../../ui/page.js";
import { Note } from "../../ui/status.js";
import { shortVersion, Time } from "../../ui/text.js";
import { VersionName } from "../programs/version-name.js";
import { DryRun } from "./dry-run.js";

/** Whether the deployment is a good `up` that the stack has since left. */
export function isWayBack(deployment: Deployment, { lastUpdate, partialUpdate, activeDeployment }: Stack): boolean {
  // The stack may have been read just before this deployment ended.
  if (deployment.id === activeDeployment?.id) return false;
  const isPresent = deployment.id === lastUpdate?.id && !partialUpdate;
  return deployment.operation === "up" && deployment.status === "succeeded" && !isPresent;
}

/** Without `to`, it goes back to the last good `up` before the present one. */
export function RollBack({ stack, to, isQuiet }: { stack: Stack; to?: Deployment; isQuiet?: boolean }): ReactNode {
  const id = idOf(stack);
  return (
    <DialogButton
      button={to ? "Roll back to this" : "Roll back"}
      label={to && `Roll back to this, number ${to.sequence}`}
      look={isQuiet ? "quiet" : undefined}
      title={`Roll back ${id}?`}
      needs="deploy"
      on={stack}
    >
      <ConfirmRollback id={id} to={to?.id} />
    </DialogButton>
  );
}

function ConfirmRollback({ id, to }: { id: string; to?: string }): ReactNode {
  const query = useRollbackPlan(id, to);
  const rollBack = useRollBack(id);
  const plan = query.data;
  const submit: OnSubmit = (data, once) => {
    const request = { to, requireApproval: data.has("review"), ifRevision: plan?.revision };
    return openDeployment(boundTo(query, rollBack.mutateAsync({ request, ...once() })));
  };
  const canGoOn = plan && !plan.refusal && !query.error;
  return (
    <Confirmation confirm="Roll back" onSubmit={canGoOn ? submit : undefined}>
      <PlanOf query={query}>{(found) => <Plan plan={found} />}</PlanOf>
      {canGoOn && (
        <>
          <ResourceChanges key={plan.revision} id={id} to={to} />
          <CheckField name="review" label="Wait for approval before it changes anything" />
        </>
      )}
    </Confirmation>
  );
}

function Plan({ plan: { target, program, version, differences, refusal } }: { plan: RollbackPlan }): ReactNode {
  const facts = {
    "Back to": target ? (
      <>
        <Link href={`/deployments/${target.id}`}>
          {target.title} #{target.sequence}
        </Link>
        , by {target.requestedBy}, <Time at={target.createdAt} />
      </>
    ) : (
      "Its last good deploy before the present one"
    ),
    "Its message": target?.message,
    Code: program && version && <VersionName program={program} id={version} />,
  };
  return (
    <>
      {refusal && (
        <Note tone="waiting" title="It cannot be rolled back to that">
          <p>{refusal.message}</p>
        </Note>
      )}
      <div className="card">
        <Facts facts={facts} />
      </div>
      {differences.length > 0 ? (
        <div className="card differences" role="group" aria-label="What changes" tabIndex={0}>
          {differences.map((difference) => (
            <PropertyChange key={difference.path} {...withShortVersions(difference)} />
          ))}
        </div>
      ) : (
        <p>It has the same code, inputs and config now, so this deploys them again.</p>
      )}
      <p className="muted">Its secrets and profiles stay as they are.</p>
    </>
  );
}

function withShortVersions(difference: Difference): Difference {
  const { path, before, after } = difference;
  if (path !== "version" || typeof before !== "string" || typeof after !== "string") return difference;
  return { path, before: shortVersion(before), after: shortVersion(after) };
}

/** A preview takes a while and holds the stack's queue, so it runs only on request. */
function ResourceChanges({ id, to }: { id: string; to?: string }): ReactNode {
  const { data: preview, mutateAsync: rollBack } = useRollBack(id);
  const { data } = useDeployment(preview?.id);
  if (preview) {
    return (
      <DryRun deployment={data}>
        <div className="card">
          <Diff diff={data?.diff ?? []} />
        </div>
      </DryRun>
    );
  }
  return (
    <div>
      <ActionButton act={() => rollBack({ request: { to, dryRun: true } })}>Preview the resource changes</ActionButton>
    </div>
  );
}
