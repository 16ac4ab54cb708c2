// The bar that approves or rejects a deployment. It stays in view while the changes are scrolled.
import type { ReactNode } from "react";
import { describeCounts, totalOf, type Deployment, type Stack, type Verdict } from "stackyard/client";
import { AffectedResources } from "../../changes/affected.js";
import { useDecide } from "../../data/deployments.js";
import { useMe } from "../../data/rights.js";
import { TextField } from "../../form/fields.js";
import { textOf } from "../../form/form.js";
import { Ask } from "../../ui/confirmation.js";
import { Time } from "../../ui/text.js";
import { HookList } from "./hooks.js";
import { thisDeployment } from "./status.js";

export function Decision({ deployment, stack }: { deployment: Deployment; stack?: Stack }): ReactNode {
  const { id, approval, diff, counts, hooks } = deployment;
  const me = useMe();
  const approve = useDecide(id, "approve");
  const reject = useDecide(id, "reject");
  if (!approval) return null;
  const { digest, round, needed, approvedBy, expiresAt } = approval;
  const destructive = (diff ?? []).filter((resource) => resource.destructive);
  const isOwn = stack?.settings.separateApprover && deployment.requestedBy === me.name;
  const hasApproved =
    approvedBy.some(({ name }) => name === me.name) && approvedBy.length < (stack?.settings.approvers ?? needed);
  const reason =
    (isOwn ? "You asked for this, so somebody else has to approve it." : undefined) ??
    (hasApproved ? "You have approved this. Somebody else has to as well." : undefined);
  // With the digest, a decision counts only for the changes that were on the page.
  const verdict = (data: FormData): Verdict => ({ comment: textOf(data, "comment"), digest });
  return (
    <section key={digest} className="card decision" aria-label="Approval">
      <div className="grow">
        <strong>{round > 1 ? "This needs approval again" : "These changes need approval"}</strong>
        <p className="muted">
          {needed > 1 && `${approvedBy.length} of ${needed} approvers so far. `}It expires <Time at={expiresAt} />.
        </p>
      </div>
      <Ask
        button="Reject"
        title={`Reject ${thisDeployment(deployment)}?`}
        isDestructive
        needs="reject"
        on={stack}
        onSubmit={(data) => reject.mutateAsync(verdict(data))}
      >
        <p>Nothing is changed, and the request is dropped.</p>
        <TextField name="comment" label="Comment" maxLength={1000} />
      </Ask>
      <Ask
        button="Approve"
        look="primary"
        title={`Approve ${thisDeployment(deployment)}?`}
        isDestructive={destructive.length > 0}
        needs="approve"
        on={stack}
        refusal={reason}
        onSubmit={(data) => approve.mutateAsync(verdict(data))}
      >
        <p>{totalOf(counts) > 0 ? `Resources: ${describeCounts(counts)}.` : "It changes no resource."}</p>
        {destructive.length > 0 && <AffectedResources diff={destructive} />}
        {hooks.length > 0 && (
          <div className="card" role="group" aria-label="Hooks">
            <HookList deployment={deployment} />
          </div>
        )}
        <TextField name="comment" label="Comment" maxLength={1000} />
      </Ask>
    </section>
  );
}
