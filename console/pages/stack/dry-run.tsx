import type { ReactNode } from "react";
import type { Deployment } from "stackyard/client";
import { ErrorNote } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { Cause } from "../deployments/cause.js";

interface DryRunProps {
  deployment?: Deployment;
  /** Why it could not be queued. */
  error?: Error | null;
  children: ReactNode;
}

/** Shows how a dialog's preview is getting on, or why it failed. Once it has succeeded, it shows the children. */
export function DryRun({ deployment, error, children }: DryRunProps): ReactNode {
  if (error) return <ErrorNote error={error} />;
  if (deployment?.status === "succeeded") return children;
  if (deployment?.finishedAt) return <Cause deployment={deployment} />;
  return (
    <p className="loading" role="status">
      <Status of="running">
        {deployment?.status === "queued" ? "Waiting for its turn in the stack's queue…" : "Working out the changes…"}
      </Status>
    </p>
  );
}
