import type { ReactNode } from "react";
import type { Deployment } from "stackyard/client";
import { Status } from "../../ui/status.js";
import { duration, words } from "../../ui/text.js";

export function Steps({ deployment: { steps, progress, status } }: { deployment: Deployment }): ReactNode {
  const { percent, done, total, current } = progress;
  return (
    <div className="steps">
      {steps.length === 0 ? (
        <p className="muted">No step has started.</p>
      ) : (
        <ol aria-label="Steps">
          {steps.map(({ name, status: outcome, attempts, startedAt, finishedAt }) => (
            <li key={name}>
              <Status of={outcome}>
                {words(name)}
                <span className="unseen">: {outcome}</span>
              </Status>
              <span className="muted">
                {finishedAt && duration(Date.parse(finishedAt) - Date.parse(startedAt))}
                {attempts > 1 && ` · ${attempts} tries`}
              </span>
            </li>
          ))}
        </ol>
      )}
      {status === "running" && (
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
