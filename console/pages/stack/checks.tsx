import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { idOf } from "../../data/address.js";
import { useLastAppliedUp, useRunChecks } from "../../data/checks.js";
import { ActionButton } from "../../ui/action-button.js";
import { Card } from "../../ui/page.js";
import { CheckList } from "../deployments/checks.js";

/** The checks of the stack's last `up`. A stack that has none gets no card. */
export function StackChecks({ stack }: { stack: Stack }): ReactNode {
  const { data: deployment } = useLastAppliedUp(stack);
  const run = useRunChecks(idOf(stack));
  if (!deployment?.checks.length) return null;
  const runButton = (
    <>
      <span role="status" className="muted">
        {run.isPending && "Running them…"}
        {run.data && `${run.data.filter(({ outcome }) => outcome === "passed").length} of ${run.data.length} passed`}
      </span>
      <ActionButton act={() => run.mutateAsync()} needs="deploy" on={stack}>
        Run checks
      </ActionButton>
    </>
  );
  return (
    <Card title="Checks" actions={runButton}>
      <CheckList deployment={deployment} />
    </Card>
  );
}
