import type { ReactNode } from "react";
import type { Overview } from "stackyard/client";
import { Link } from "wouter";
import { withParams } from "../../data/address.js";
import { useActivity, useOverview, useSetAllPaused, useWorkers } from "../../data/overview.js";
import { ActionButton } from "../../ui/action-button.js";
import { Logo } from "../../ui/icons.js";
import { NewStackButton } from "../../ui/new-buttons.js";
import { Card, Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Note, Status, type Tone } from "../../ui/status.js";
import { Time } from "../../ui/text.js";
import { DeploymentStatus, describeDeployment } from "../deployments/status.js";
import { CountsBar } from "../rollouts/counts.js";
import { FreezeNote } from "../windows/freeze-note.js";
import { Failures } from "./failures.js";
import { Inbox } from "./inbox.js";
import { Spread } from "./spread.js";

export function HomePage(): ReactNode {
  const overview = useOverview();
  return (
    <Page title="Home" actions={<NewStackButton />}>
      <Loaded query={overview}>
        {(found) => (found.stacks.all === 0 ? <FirstVisit /> : <Fleet overview={found} />)}
      </Loaded>
    </Page>
  );
}

function FirstVisit(): ReactNode {
  return (
    <div className="card first-visit">
      <Logo />
      <h2>Deploy your first stack</h2>
      <p className="muted">
        A stack is one program with its inputs, such as one tenant. Choose a program, fill in its form, and watch it
        deploy.
      </p>
      <NewStackButton text="Choose a program" />
      <p className="muted">
        Or in a terminal: <code>stackyard up shop/acme --program NAME</code>
      </p>
    </div>
  );
}

function Fleet({ overview }: { overview: Overview }): ReactNode {
  const { stacks, conditions } = overview;
  const figures: [name: string, amount: number, filter?: string, tone?: Tone][] = [
    ["Stacks", stacks.all],
    ["Await approval", stacks.awaitingApproval, "awaitingApproval", "waiting"],
    ["Failed", conditions.failed, "failed", "bad"],
    ["Partly updated", conditions["partly-updated"], "partly-updated", "bad"],
    ["Drifted", stacks.drifted, "drifted", "waiting"],
    ["Held", stacks.held, "held", "waiting"],
    ["Not current", stacks.behind, "behind"],
  ];
  return (
    <>
      <Holds overview={overview} />
      <div className="card figures">
        {figures.map(([name, amount, show, tone]) => (
          <Link key={name} href={withParams("/stacks", { show })}>
            <span className="muted">{name}</span>
            <strong className={amount > 0 ? tone : undefined}>{amount.toLocaleString("en")}</strong>
          </Link>
        ))}
      </div>
      <div className="columns">
        <div className="pile">
          <Failures />
          <Inbox />
          <Activity overview={overview} />
        </div>
        <Spread versions={overview.versions} />
      </div>
    </>
  );
}

/** Warns of what keeps work from starting anywhere: no worker, paused queues, or a freeze. */
function Holds({ overview }: { overview: Overview }): ReactNode {
  const workers = useWorkers().data?.items;
  const setAllPaused = useSetAllPaused();
  return (
    <>
      {workers?.every(({ alive }) => !alive) && (
        <Note tone="bad" title="No worker is running">
          <p>
            Deployments wait until one is. Start <code>stackyard worker</code>.
          </p>
        </Note>
      )}
      {overview.paused && (
        <Note tone="waiting" title="All queues are paused">
          <ActionButton act={() => setAllPaused.mutateAsync(false)} needs="manageAll">
            Resume all
          </ActionButton>
        </Note>
      )}
      <FreezeNote effect="Rollouts, drift repairs and expiry wait until then." />
    </>
  );
}

function Activity({ overview: { deployments } }: { overview: Overview }): ReactNode {
  const query = useActivity();
  const title =
    deployments.running > 0 ? `${deployments.running} running, ${deployments.queued} queued` : "Latest deployments";
  return (
    <Card title={title} actions={<Link href="/deployments">All deployments</Link>}>
      <Loaded query={query}>
        {(found) => (
          <ul className="rows">
            {found.rollouts.map((rollout) => (
              <li key={rollout.id}>
                <Link className="name grow clip" href={`/rollouts/${rollout.id}`}>
                  {rollout.title}
                </Link>
                <CountsBar counts={rollout.counts} />
                <Status of={rollout.status} />
              </li>
            ))}
            {found.deployments.map((deployment) => (
              <li key={deployment.id}>
                <Link className="name grow clip" href={`/deployments/${deployment.id}`}>
                  {describeDeployment(deployment)}
                </Link>
                <DeploymentStatus deployment={deployment} />
                <span className="muted when">
                  {deployment.status === "running" ? (
                    `${deployment.progress.percent}%`
                  ) : (
                    <Time at={deployment.createdAt} />
                  )}
                </span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
