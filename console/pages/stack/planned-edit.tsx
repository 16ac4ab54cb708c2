// Confirms a state edit that can forget resources. A dry run shows what it does, and the edit is bound to that.
import { useEffect, useEffectEvent, type ReactNode } from "react";
import type { Deployment, Stack, StateRequest } from "stackyard/client";
import { AffectedResources } from "../../changes/affected.js";
import { idOf } from "../../data/address.js";
import { openDeployment, useDeployment } from "../../data/deployments.js";
import { useEditState } from "../../data/stack.js";
import { CheckField } from "../../form/fields.js";
import type { OnSubmit } from "../../form/form.js";
import type { ButtonProps } from "../../ui/button.js";
import { Confirmation, DialogButton } from "../../ui/confirmation.js";
import { Note } from "../../ui/status.js";
import { count } from "../../ui/text.js";
import { DryRun } from "./dry-run.js";

interface RestoreProps extends Pick<ButtonProps, "look" | "label"> {
  stack: Stack;
  button: string;
  /** A state version, or the ID of the edit whose earlier state comes back. */
  to: number | string;
}

export function Restore({ stack, to, ...props }: RestoreProps): ReactNode {
  const id = idOf(stack);
  const isVersion = typeof to === "number";
  // The person sees what is forgotten before confirming, and that is what `allowDeletes` stands for.
  const request = { ...(isVersion ? { restoreVersion: to } : { restore: to }), allowDeletes: true };
  return (
    <DialogButton
      {...props}
      title={isVersion ? `Restore version ${to} of the state of ${id}?` : `Undo this edit of the state of ${id}?`}
      needs="deploy"
      on={stack}
    >
      <PlannedEdit id={id} request={request} confirm={isVersion ? "Restore" : "Undo"} />
    </DialogButton>
  );
}

interface EditProps {
  id: string;
  request: StateRequest;
  confirm: string;
}

export function PlannedEdit({ id, request, confirm }: EditProps): ReactNode {
  const planning = useEditState(id);
  const edit = useEditState(id);
  const plan = useEffectEvent(() => planning.mutate({ request: { ...request, dryRun: true } }));
  useEffect(() => plan(), []);
  const from = planning.data?.id;
  const { data: dryRun } = useDeployment(from);
  const submit: OnSubmit = (data, once) =>
    openDeployment(edit.mutateAsync({ request: { ...request, from, requireApproval: data.has("review") }, ...once() }));
  return (
    <Confirmation confirm={confirm} isDestructive onSubmit={dryRun?.status === "succeeded" ? submit : undefined}>
      <DryRun deployment={dryRun} error={planning.error}>
        {dryRun && <Forgotten dryRun={dryRun} />}
        <AffectedResources diff={dryRun?.diff ?? []} />
        <p className="muted">This changes only what Stackyard knows, and nothing in a cloud. It can be undone.</p>
        <CheckField name="review" label="Wait for approval before it changes anything" />
      </DryRun>
    </Confirmation>
  );
}

function Forgotten({ dryRun }: { dryRun: Deployment }): ReactNode {
  const { forget = 0 } = dryRun.counts.resources;
  if (forget === 0) return null;
  return (
    <Note tone="bad" title={`Stackyard will forget ${count(forget, "resource")}`}>
      <p>
        What is forgotten stays in its cloud, with nothing to manage it. If the program still has it, the next deploy
        tries to create it again.
      </p>
    </Note>
  );
}
