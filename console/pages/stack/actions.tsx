import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { idOf } from "../../data/address.js";
import { openDeployment, useDeploy } from "../../data/deployments.js";
import { useSetPaused } from "../../data/stack.js";
import { ActionButton } from "../../ui/action-button.js";
import { Button } from "../../ui/button.js";
import { RollBack } from "./roll-back.js";

export function StackActions({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  const setPaused = useSetPaused(id);
  const deploy = useDeploy();
  const notDeployed = stack.program ? undefined : "It has not been deployed yet.";
  return (
    <>
      <ActionButton act={() => setPaused.mutateAsync(!stack.paused)} needs="manage" on={stack}>
        {stack.paused ? "Resume" : "Pause"}
      </ActionButton>
      {stack.program && <RollBack stack={stack} />}
      <ActionButton
        act={() => openDeployment(deploy.mutateAsync({ stack: id, request: { operation: "preview" } }))}
        needs="preview"
        on={stack}
        refusal={notDeployed}
      >
        Preview
      </ActionButton>
      <Button look="primary" href={`/stacks/${id}/deploy`} needs={["deploy", "preview"]} on={stack}>
        Deploy
      </Button>
    </>
  );
}
