// Shows what the service says that a rollout would do, and starts exactly that.
import type { ReactNode } from "react";
import type { RolloutProposal } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { useProposeRollout, useStartRollout, type StartRequest } from "../../data/rollouts.js";
import { TextField } from "../../form/fields.js";
import { fieldError, textOf, type Once } from "../../form/form.js";
import { ActionButton } from "../../ui/action-button.js";
import type { ButtonProps } from "../../ui/button.js";
import { Confirmation } from "../../ui/confirmation.js";
import { Dialog } from "../../ui/dialog.js";
import { Facts } from "../../ui/page.js";
import { Note } from "../../ui/status.js";
import { count, Time } from "../../ui/text.js";
import { LeftOut, ProposedStacks } from "./proposed-stacks.js";
import { describePace, factsOfWork } from "./work.js";

interface StartDialogProps {
  request: StartRequest;
  proposal: RolloutProposal;
  onClose: () => void;
  onStarted?: () => void;
}

export function StartDialog({ request, proposal, onClose, onStarted }: StartDialogProps): ReactNode {
  const { title, plan, stacks, leftOut, warnings, wait, confirmation } = proposal;
  const start = useStartRollout();
  const destroys = plan.operation === "destroy";
  const refused = stacks.filter(({ refusal }) => refusal !== null).length;

  async function confirm(data: FormData, once: Once): Promise<void> {
    if (destroys && textOf(data, "confirm") !== String(stacks.length))
      throw fieldError("confirm", `Type ${stacks.length} to go ahead.`);
    const { id } = await start.mutateAsync({ request: { ...request, ...confirmation }, ...once() });
    navigate(`/rollouts/${id}`);
    onStarted?.();
  }
  return (
    <Dialog title={`${title}?`} onClose={onClose}>
      <Confirmation confirm={destroys ? title : "Start the rollout"} isDestructive={destroys} onSubmit={confirm}>
        <div className="proposal">
          {warnings.map((warning) => (
            <Note key={warning} tone="bad" title={warning} />
          ))}
          {destroys && (
            <Note tone="bad" title="This deletes their resources, and cannot be undone">
              <p>
                Open a stack to see what it has.{" "}
                {refused > 0 && `${count(refused, "stack")} cannot be destroyed, and will fail.`}
              </p>
            </Note>
          )}
          {wait && (
            <Note tone="waiting" title="It will not start yet">
              <p>
                It waits for {wait.reason}, which ends <Time at={wait.until} />.
              </p>
            </Note>
          )}
          <Facts facts={{ ...factsOfWork(proposal), Pace: describePace(plan) }} />
          <ProposedStacks proposal={proposal} />
          <LeftOut stacks={leftOut} how="left out" />
        </div>
        {destroys && <TextField name="confirm" label="Type the number of stacks to confirm" inputMode="numeric" />}
      </Confirmation>
    </Dialog>
  );
}

/** A button that proposes a rollout which needs no form. */
export function StartButton({ request, ...button }: ButtonProps & { request: StartRequest }): ReactNode {
  const propose = useProposeRollout();
  return (
    <>
      <ActionButton {...button} act={() => propose.mutateAsync(request)} />
      {propose.isSuccess && <StartDialog request={propose.variables} proposal={propose.data} onClose={propose.reset} />}
    </>
  );
}
