import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { Link } from "wouter";
import { nameInUrn } from "../../changes/violations.js";
import { idOf } from "../../data/address.js";
import { openDeployment } from "../../data/deployments.js";
import { useAdoptOrphan, useDismissOrphan } from "../../data/stack.js";
import { TextField } from "../../form/fields.js";
import { textOf } from "../../form/form.js";
import { Ask } from "../../ui/confirmation.js";
import { Card } from "../../ui/page.js";

export function Orphans({ stack }: { stack: Stack }): ReactNode {
  const adopt = useAdoptOrphan(idOf(stack));
  const dismiss = useDismissOrphan(idOf(stack));
  if (stack.orphans.length === 0) return null;
  return (
    <Card title="Possible orphans">
      <ul className="rows">
        {stack.orphans.map(({ urn, type, deploymentId }) => (
          <li key={urn + deploymentId}>
            <div className="grow">
              <strong>{nameInUrn(urn)}</strong>
              <p className="muted">
                {type}. <Link href={`/deployments/${deploymentId}`}>Its create was cut off</Link>, so look for it in its
                cloud.
              </p>
            </div>
            <Ask
              button="Adopt"
              title={`Adopt ${nameInUrn(urn)}`}
              needs="deploy"
              on={stack}
              onSubmit={(data, once) =>
                openDeployment(adopt.mutateAsync({ request: { urn, cloudId: textOf(data, "id") ?? "" }, ...once() }))
              }
            >
              <p>If you found it in its cloud, the stack can manage it from now on.</p>
              <TextField name="id" label="Its ID in its cloud" required />
            </Ask>
            <Ask
              button="Dismiss"
              title={`Dismiss ${nameInUrn(urn)}?`}
              isDestructive
              needs="manage"
              on={stack}
              onSubmit={() => dismiss.mutateAsync(urn)}
            >
              <p>
                Do this if it is not in its cloud. If it does exist, nothing will manage it, and the next deploy creates
                another.
              </p>
            </Ask>
          </li>
        ))}
      </ul>
    </Card>
  );
}
