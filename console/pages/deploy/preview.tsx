import type { ReactNode } from "react";
import type { Deployment } from "stackyard/client";
import { Diff } from "../../changes/diff.js";
import { ViolationsOf } from "../../changes/violations.js";
import { useDeployment } from "../../data/deployments.js";
import { hasTypedSecret } from "../../form/value-field.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { Trial } from "../../ui/trial.js";
import { Cause } from "../deployments/cause.js";
import { Steps } from "../deployments/steps.js";

export interface Preview {
  id: string;
  /** While the preview is not stale, this version is the one that is deployed. */
  version: string | null;
  /** A reload loses the secrets that were typed, so the form then differs from the preview. */
  hasSecrets: boolean;
}

/** These fields change nothing that a preview shows. */
const unpreviewed = ["intent", "message", "review", "allowDeletes"];

export function describeWork(data: FormData): string {
  return JSON.stringify([...data].filter(([name]) => !unpreviewed.includes(name)));
}

export function previewOf({ id, version }: Deployment, data: FormData): Preview {
  return { id, version, hasSecrets: ["inputs", "secrets", "config"].some((name) => hasTypedSecret(data, name)) };
}

export function PreviewResult({ id, isStale }: { id: string; isStale: boolean }): ReactNode {
  return (
    <Trial name="preview" isStale={isStale}>
      <Loaded query={useDeployment(id)}>
        {(deployment) => (
          <>
            <Cause deployment={deployment} />
            <ViolationsOf deployment={deployment} />
            <Card
              title="Preview"
              actions={
                <>
                  <Status of={deployment.status} />
                  <a href={`/deployments/${id}`} target="_blank">
                    Open its log
                  </a>
                </>
              }
            >
              {deployment.finishedAt && deployment.diff ? (
                <Diff diff={deployment.diff} />
              ) : (
                <Steps deployment={deployment} />
              )}
            </Card>
          </>
        )}
      </Loaded>
    </Trial>
  );
}
