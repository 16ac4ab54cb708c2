// The commands that a deployment's program runs before or after its changes.
import type { ReactNode } from "react";
import type { Deployment, DeploymentHook } from "stackyard/client";
import { Status } from "../../ui/status.js";
import { timeBetween } from "../../ui/text.js";

const moments: Record<DeploymentHook["when"], string> = {
  "before-up": "before the changes",
  "after-up": "after the changes",
  "before-destroy": "before anything is deleted",
};

export function HookList({ deployment }: { deployment: Deployment }): ReactNode {
  return (
    <ul className="rows">
      {deployment.hooks.map((hook) => {
        const { name, reason, startedAt, finishedAt } = hook;
        return (
          <li key={name}>
            <HookStatus hook={hook} deployment={deployment} />
            <div className="grow">
              <HookCommand hook={hook} />
              {reason && <p className="muted message">{reason}</p>}
            </div>
            {startedAt && finishedAt && <span className="muted when">{timeBetween(startedAt, finishedAt)}</span>}
          </li>
        );
      })}
    </ul>
  );
}

export function HookCommand({ hook }: { hook: Pick<DeploymentHook, "name" | "when" | "run"> }): ReactNode {
  const { name, when, run } = hook;
  return (
    <>
      <strong>{name}</strong> <span className="muted">runs {moments[when]}</span>
      <p>
        <code>{run.map(quoted).join(" ")}</code>
      </p>
    </>
  );
}

function HookStatus({ hook: { status }, deployment }: { hook: DeploymentHook; deployment: Deployment }): ReactNode {
  if (status === "interrupted") return <Status of="failed">Cut off</Status>;
  if (status !== "planned") return <Status of={status} />;
  if (deployment.operation.startsWith("preview")) return <Status of={status}>Would run</Status>;
  return <Status of={status}>{deployment.finishedAt ? "Did not run" : "Will run"}</Status>;
}

/** No shell is involved, so an argument with a space in it is still one argument. */
function quoted(argument: string): string {
  return /^[\w@%+=:,./-]+$/.test(argument) ? argument : JSON.stringify(argument);
}
