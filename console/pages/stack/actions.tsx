import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { idOf } from "../../data/address.js";
import { useRefusal } from "../../data/rights.js";
import { useQueueDeployment, useSetPaused } from "../../data/stack.js";
import { ActionButton } from "../../ui/action-button.js";
import { Button } from "../../ui/button.js";
import { useOpenDeployment } from "./hooks.js";
import { RollBack } from "./roll-back.js";

export function StackActions({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  const refusal = useRefusal();
  const open = useOpenDeployment();
  const setPaused = useSetPaused(id);
  const queue = useQueueDeployment(id);
  const notDeployed = stack.program ? undefined : "It has not been deployed yet.";
  return (
    <>
      <ActionButton act={() => setPaused.mutateAsync(!stack.paused)} refusal={refusal("manage", stack)}>
        {stack.paused ? "Resume" : "Pause"}
      </ActionButton>
      {stack.program && <RollBack stack={stack} />}
      <ActionButton
        act={() => open(queue.mutateAsync({ request: { operation: "preview" } }))}
        refusal={refusal("preview", stack) ?? notDeployed}
      >
        Preview
      </ActionButton>
      <Button look="primary" href={`/stacks/${id}/deploy`} refusal={refusal(["deploy", "preview"], stack)}>
        Deploy
      </Button>
    </>
  );
}
