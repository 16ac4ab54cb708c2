import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { Link } from "wouter";
import { idOf, nameOf } from "../../data/address.js";
import { openDeployment, useDeploy } from "../../data/deployments.js";
import { ActionButton } from "../../ui/action-button.js";
import { Card, Facts } from "../../ui/page.js";
import { Labels, Time } from "../../ui/text.js";
import { Values } from "../../ui/values.js";
import { DeploymentList } from "../deployments/list.js";
import { VersionName } from "../programs/version-name.js";
import { StackChecks } from "./checks.js";
import { StackNotes } from "./notes.js";
import { Orphans } from "./orphans.js";
import { RelatedStacks } from "./related.js";
import { hasMask, useRevealed } from "./secrets.js";

export function StackOverview({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  return (
    <>
      <StackNotes stack={stack} />
      <Orphans stack={stack} />
      <div className="columns">
        <div className="pile">
          <StackChecks stack={stack} />
          <Outputs stack={stack} />
          <Card title="Latest deployments" actions={<Link href={`/stacks/${id}/history`}>History</Link>}>
            <DeploymentList filter={{ ...nameOf(id), limit: 5 }} isBrief />
          </Card>
        </div>
        <div className="pile">
          <About stack={stack} />
          <RelatedStacks stack={stack} />
        </div>
      </div>
    </>
  );
}

function Outputs({ stack }: { stack: Stack }): ReactNode {
  const [revealed, revealButton] = useRevealed(stack, "outputs");
  return (
    <Card title="Outputs" actions={hasMask(stack.outputs) && revealButton}>
      <Values values={revealed ?? stack.outputs} empty="It has no outputs." />
    </Card>
  );
}

function About({ stack }: { stack: Stack }): ReactNode {
  const { settings, labels } = stack;
  const deploy = useDeploy();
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
    "Drift checks": settings.drift && <code>{settings.drift.cron}</code>,
    Expires: stack.expiresAt && <Time at={stack.expiresAt} />,
  };
  const checkDrift = (
    <ActionButton
      act={() => openDeployment(deploy.mutateAsync({ stack: idOf(stack), request: { operation: "detect-drift" } }))}
      needs="deploy"
      on={stack}
    >
      Check for drift
    </ActionButton>
  );
  return (
    <Card title="About" actions={stack.program && checkDrift}>
      <Facts facts={facts} />
    </Card>
  );
}
