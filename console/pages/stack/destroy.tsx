import type { ReactNode } from "react";
import type { DestroyPlan, Stack } from "stackyard/client";
import { Link } from "wouter";
import { AffectedResources } from "../../changes/affected.js";
import { idOf } from "../../data/address.js";
import { openDeployment, useDeploy } from "../../data/deployments.js";
import { useDestroyPlan } from "../../data/stack.js";
import { CheckField, TextField } from "../../form/fields.js";
import { fieldError, textOf, type OnSubmit } from "../../form/form.js";
import { boundTo, Confirmation, DialogButton, PlanOf } from "../../ui/confirmation.js";
import { Note } from "../../ui/status.js";
import { count } from "../../ui/text.js";
import { HookCommand } from "../deployments/hooks.js";

export function Destroy({ stack, button = "Destroy" }: { stack: Stack; button?: string }): ReactNode {
  const id = idOf(stack);
  const refusal = stack.settings.protected ? "The stack is protected. Turn that off in its settings first." : undefined;
  return (
    <DialogButton button={button} look="danger" title={`Destroy ${id}?`} needs="deploy" on={stack} refusal={refusal}>
      <ConfirmDestroy id={id} />
    </DialogButton>
  );
}

function ConfirmDestroy({ id }: { id: string }): ReactNode {
  const query = useDestroyPlan(id);
  const deploy = useDeploy();
  const plan = query.data;
  const submit: OnSubmit = async (data, once) => {
    if (textOf(data, "name") !== id) throw fieldError("name", `Type exactly ${id}.`);
    const skipHooks = data.has("skipHooks") ? (data.getAll("skipHooks") as string[]) : undefined;
    const request = { operation: "destroy", skipHooks, ifRevision: plan?.revision, ifPlan: plan?.digest } as const;
    await openDeployment(boundTo(query, deploy.mutateAsync({ stack: id, request, ...once() })));
  };
  const canGoOn = plan && !plan.refusal && !query.error;
  return (
    <Confirmation confirm="Destroy" isDestructive onSubmit={canGoOn ? submit : undefined}>
      <PlanOf query={query}>{(found) => <Plan id={id} plan={found} />}</PlanOf>
      {canGoOn && <TextField name="name" label={`Type ${id} to confirm`} autoFocus />}
    </Confirmation>
  );
}

function Plan({ id, plan }: { id: string; plan: DestroyPlan }): ReactNode {
  const { resources, counts, hooks, outdated, refusal } = plan;
  const { delete: deleted = 0, retain: retained = 0 } = counts.resources;
  return (
    <>
      {refusal ? (
        <Note tone="waiting" title="It cannot be destroyed yet">
          <p>{refusal.message}</p>
          {resources.some(({ protect }) => protect) && (
            <Link href={`/stacks/${id}/resources`}>Go to its resources</Link>
          )}
        </Note>
      ) : (
        <Note tone="bad" title={`This deletes ${count(deleted, "resource")}, and cannot be undone`}>
          {retained > 0 && (
            <p>
              {retained === 1
                ? "1 more is retained. It stays in its"
                : `${retained} more are retained. They stay in their`}{" "}
              cloud, with nothing to manage {retained === 1 ? "it" : "them"}.
            </p>
          )}
        </Note>
      )}
      {outdated && <p className="muted">Its state is being read again, so this list may be out of date.</p>}
      <AffectedResources diff={resources} />
      {hooks.map((hook) => (
        <div key={hook.name}>
          <HookCommand hook={hook} />
          {!refusal && <CheckField name="skipHooks" value={hook.name} label={`Skip ${hook.name}`} />}
        </div>
      ))}
    </>
  );
}
