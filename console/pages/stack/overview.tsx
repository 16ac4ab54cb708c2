import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { Link } from "wouter";
import { nameInUrn } from "../../changes/violations.js";
import { idOf, nameOf } from "../../data/address.js";
import { client } from "../../data/live.js";
import { useRefusal } from "../../data/rights.js";
import { TextField } from "../../form/fields.js";
import { textOf } from "../../form/form.js";
import { ActionButton } from "../../ui/action-button.js";
import { Ask } from "../../ui/dialog.js";
import { Card, Facts } from "../../ui/page.js";
import { Note } from "../../ui/status.js";
import { Labels, StackLink, Time } from "../../ui/text.js";
import { Values } from "../../ui/values.js";
import { DeploymentList } from "../deployments/list.js";
import { VersionName } from "../programs/version-name.js";
import { useOpenDeployment } from "./hooks.js";
import { hasMask, useRevealed } from "./secrets.js";

export function StackOverview({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  const { lastDeployment, lastUpdate, settings, labels } = stack;
  const refusal = useRefusal();
  const open = useOpenDeployment();
  const [revealed, revealButton] = useRevealed(stack, "outputs");
  const facts = {
    Program: stack.program && <Link href={`/programs/${stack.program}`}>{stack.program}</Link>,
    Version: stack.program && stack.version && (
      <>
        <VersionName program={stack.program} id={stack.version} />{" "}
        {stack.behind && <span className="tag">not current</span>}
      </>
    ),
    Resources: stack.resources,
    Labels: Object.keys(labels).length > 0 && <Labels labels={labels} />,
    Profiles: stack.profiles.join(", "),
    "Depends on":
      stack.dependsOn.length > 0 &&
      stack.dependsOn.map((other) => (
        <div key={other}>
          <StackLink id={other} />
        </div>
      )),
    "Drift checks": settings.drift && <code>{settings.drift.cron}</code>,
    Expires: stack.expiresAt && <Time at={stack.expiresAt} />,
  };
  const checkDrift = (
    <ActionButton act={() => open(client.deploy(id, { operation: "detect-drift" }))} refusal={refusal("deploy", stack)}>
      Check for drift
    </ActionButton>
  );
  return (
    <>
      {lastDeployment?.status === "awaiting_approval" && (
        <Note tone="waiting" title={`Its ${lastDeployment.operation} waits for approval`}>
          <Link href={`/deployments/${lastDeployment.id}`}>Review the changes</Link>
        </Note>
      )}
      {lastUpdate?.status === "failed" && (
        <Note tone="bad" title={`Its last ${lastUpdate.operation} failed`}>
          <Link href={`/deployments/${lastUpdate.id}`}>See why</Link>
        </Note>
      )}
      {stack.lastDriftCheck?.status === "failed" && (
        <Note tone="bad" title="Its last drift check failed">
          <Link href={`/deployments/${stack.lastDriftCheck.id}`}>See why</Link>
        </Note>
      )}
      {stack.drifted && (
        <Note tone="waiting" title="It has drifted">
          <p>
            Its cloud differs from its state. The last drift check in its history shows how, and deploying it again
            undoes that.
          </p>
        </Note>
      )}
      <Orphans stack={stack} />
      <div className="columns">
        <div className="pile">
          <Card title="Outputs" actions={hasMask(stack.outputs) && revealButton}>
            <Values values={revealed ?? stack.outputs} empty="It has no outputs." />
          </Card>
          <Card title="Latest deployments" actions={<Link href={`/stacks/${id}/history`}>History</Link>}>
            <DeploymentList filter={{ ...nameOf(id), limit: 5 }} isBrief />
          </Card>
        </div>
        <Card title="About" actions={stack.program && checkDrift}>
          <Facts facts={facts} />
        </Card>
      </div>
    </>
  );
}

function Orphans({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  const refusal = useRefusal();
  const open = useOpenDeployment();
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
              refusal={refusal("deploy", stack)}
              onSubmit={(data) => open(client.adopt(id, urn, textOf(data, "id") ?? ""))}
            >
              <TextField name="id" label="Its ID in its cloud" required />
            </Ask>
            <Ask
              button="Dismiss"
              title={`Dismiss ${nameInUrn(urn)}?`}
              isDestructive
              refusal={refusal("manage", stack)}
              onSubmit={() => client.dismiss(id, urn)}
            >
              <p>This drops the report. If the resource does exist, nothing will manage it.</p>
            </Ask>
          </li>
        ))}
      </ul>
    </Card>
  );
}
