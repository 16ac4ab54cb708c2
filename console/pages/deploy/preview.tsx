import { useRef, type ReactNode } from "react";
import type { Deployment } from "stackyard/client";
import { Diff } from "../../changes/diff.js";
import { ViolationsOf } from "../../changes/violations.js";
import { useDeployment } from "../../data/deployments.js";
import { useDraftState } from "../../form/draft.js";
import { hasTypedSecret } from "../../form/value-field.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { Trial } from "../../ui/trial.js";
import { Cause } from "../deployments/cause.js";
import { Steps } from "../deployments/steps.js";

interface Preview {
  id: string;
  /** While the preview is not stale, this version is the one that is deployed. */
  version: string | null;
  isStale: boolean;
  /** A reload loses the secrets that were typed, so the form then differs from the preview. */
  hasSecrets: boolean;
}

interface LastPreview {
  preview: Preview | undefined;
  remember: (deployment: Deployment, data: FormData) => void;
  compareWith: (data: FormData) => void;
  /** The stack has changed under it. */
  outdate: () => void;
}

/** These fields change nothing that a preview shows. */
const unpreviewed = ["intent", "message", "review", "allowDeletes"];

function workOf(data: FormData): string {
  return JSON.stringify([...data].filter(([name]) => !unpreviewed.includes(name)));
}

export function useLastPreview(): LastPreview {
  const [preview, setPreview] = useDraftState<Preview | undefined>(
    "preview",
    undefined,
    (kept) => kept && { ...kept, isStale: kept.isStale || kept.hasSecrets },
  );
  // It holds secrets, so it is not in the draft.
  const previewed = useRef<string>(undefined);
  // The form may be changed while the request for a preview is under way.
  const latest = useRef<string>(undefined);
  return {
    preview,
    remember({ id, version }, data) {
      previewed.current = workOf(data);
      const hasSecrets = ["inputs", "secrets", "config"].some((name) => hasTypedSecret(data, name));
      setPreview({
        id,
        version,
        isStale: latest.current !== undefined && latest.current !== previewed.current,
        hasSecrets,
      });
    },
    compareWith(data) {
      latest.current = workOf(data);
      if (!preview) return;
      // After a reload, the first call has the form as it was restored.
      if (!preview.isStale) previewed.current ??= latest.current;
      const isStale = previewed.current !== latest.current;
      if (isStale !== preview.isStale) setPreview({ ...preview, isStale });
    },
    outdate() {
      previewed.current = undefined;
      latest.current = undefined;
      setPreview(preview && { ...preview, isStale: true });
    },
  };
}

export function PreviewResult({ id, isStale }: Pick<Preview, "id" | "isStale">): ReactNode {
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
