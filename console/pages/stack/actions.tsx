import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { idOf } from "../../data/address.js";
import { openDeployment } from "../../data/deployments.js";
import { client } from "../../data/live.js";
import { changeStack } from "../../data/stack.js";
import { ActionButton } from "../../ui/action-button.js";
import { Button } from "../../ui/button.js";
import { RollBack } from "./roll-back.js";

export function StackActions({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  const togglePause = (): Promise<Stack> => changeStack(id, stack.paused ? client.resume(id) : client.pause(id));
  const notDeployed = stack.program ? undefined : "It has not been deployed yet.";
  return (
    <>
      <ActionButton act={togglePause} needs="manage" on={stack}>
        {stack.paused ? "Resume" : "Pause"}
      </ActionButton>
      {stack.program && <RollBack stack={stack} />}
      <ActionButton
        act={() => openDeployment(client.deploy(id, { operation: "preview" }))}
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
