import type { ReactNode } from "react";
import { shownSteps, stepTitleOf, type Deployment } from "stackyard/client";
import { Status } from "../../ui/status.js";
import { timeBetween } from "../../ui/text.js";

export function Steps({ deployment }: { deployment: Deployment }): ReactNode {
  const { percent, done, total, current } = deployment.progress;
  const steps = shownSteps(deployment.steps);
  return (
    <div className="steps">
      {steps.length === 0 ? (
        <p className="muted">
          {deployment.finishedAt ? "It ended before its first step." : "No step has started yet."}
        </p>
      ) : (
        <ol aria-label="Steps">
          {steps.map(({ name, status, retries, note, startedAt, finishedAt }) => (
            <li key={name}>
              <Status of={status}>
                {stepTitleOf(name)}
                <span className="unseen">: {status}</span>
              </Status>
              <span className="muted">
                {finishedAt && timeBetween(startedAt, finishedAt)}
                {retries && ` · ${retries + 1} tries`}
                {note && ` · ${note}`}
              </span>
            </li>
          ))}
        </ol>
      )}
      {deployment.status === "running" && (
        <>
          <div className="meter" role="progressbar" aria-label="Progress" aria-valuenow={percent}>
            <span className="current" style={{ width: `${percent}%` }} />
          </div>
          <p className="muted clip">
            {percent}%{total !== null && ` · ${done} of ${total}`}
            {current && ` · ${current}`}
          </p>
        </>
      )}
    </div>
  );
}
