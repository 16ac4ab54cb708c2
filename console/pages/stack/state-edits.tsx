// An edit changes what Stackyard knows of a resource, and nothing in its cloud.
import { useState, type ReactNode } from "react";
import type { Resource, Stack, StateEdit } from "stackyard/client";
import { idOf } from "../../data/address.js";
import { openDeployment } from "../../data/deployments.js";
import { useEditState } from "../../data/stack.js";
import { CheckField, TextField } from "../../form/fields.js";
import { textOf, type Once, type OnSubmit } from "../../form/form.js";
import { Ask, Confirmation, DialogButton } from "../../ui/confirmation.js";
import { PlannedEdit } from "./planned-edit.js";

const choices = { protect: "Protect", unprotect: "Unprotect", rename: "Rename", remove: "Forget" };
type Action = keyof typeof choices;

function useSendEdit(stack: Stack): (edit: StateEdit, data: FormData, once: Once) => Promise<void> {
  const editState = useEditState(idOf(stack));
  return (edit, data, once) =>
    openDeployment(
      editState.mutateAsync({ request: { edits: [edit], requireApproval: data.has("review") }, ...once() }),
    );
}

export function EditResource({ stack, resource }: { stack: Stack; resource: Resource }): ReactNode {
  return (
    <DialogButton
      button="Edit"
      label={`Edit ${resource.name}`}
      look="quiet"
      title={`Edit ${resource.name} in the state`}
      needs="deploy"
      on={stack}
    >
      <EditForm stack={stack} resource={resource} />
    </DialogButton>
  );
}

function EditForm({ stack, resource }: { stack: Stack; resource: Resource }): ReactNode {
  const { urn, name, type, protect } = resource;
  const offered: Action[] = [protect ? "unprotect" : "protect", "rename", "remove"];
  const [action, setAction] = useState(offered[0] as Action);
  const [removal, setRemoval] = useState<StateEdit>();
  const sendEdit = useSendEdit(stack);
  if (removal) return <PlannedEdit id={idOf(stack)} request={{ edits: [removal] }} confirm="Forget" />;

  const id = resource.id ?? undefined;
  const submit: OnSubmit = async (data, once) => {
    if (action === "remove") return setRemoval({ action, urn, id, dependents: data.has("dependents") });
    const newName = textOf(data, "edits.0.name") ?? "";
    await sendEdit(action === "rename" ? { action, urn, name: newName } : { action, urn, id }, data, once);
  };
  return (
    <Confirmation confirm={action === "remove" ? "Show what is forgotten" : choices[action]} onSubmit={submit}>
      <p className="muted">{type}. An edit changes nothing in its cloud.</p>
      <fieldset className="inline">
        <legend>What to do</legend>
        {offered.map((choice) => (
          <CheckField
            key={choice}
            type="radio"
            name="action"
            value={choice}
            label={choices[choice]}
            checked={action === choice}
            onChange={() => setAction(choice)}
          />
        ))}
      </fieldset>
      {action === "rename" && (
        <TextField
          name="edits.0.name"
          label="New name"
          defaultValue={name}
          required
          hint="Rename it in the program too."
        />
      )}
      {action === "remove" ? (
        <CheckField name="dependents" label="Also forget its children, and all that depends on it" />
      ) : (
        <CheckField name="review" label="Wait for approval before it changes anything" />
      )}
    </Confirmation>
  );
}

export function ImportResource({ stack }: { stack: Stack }): ReactNode {
  const sendEdit = useSendEdit(stack);
  const submit: OnSubmit = (data, once) => {
    const urn = `urn:pulumi:${stack.stack}::${stack.project}::${textOf(data, "type")}::${textOf(data, "name")}`;
    return sendEdit({ action: "import", urn, id: textOf(data, "edits.0.id") ?? "" }, data, once);
  };
  return (
    <Ask button="Import" title={`Import a resource into ${idOf(stack)}`} needs="deploy" on={stack} onSubmit={submit}>
      <p>
        The stack takes over a resource that already exists. Add it to the program too, or the next deploy deletes it.
      </p>
      <TextField name="type" label="Type" placeholder="aws:s3/bucket:Bucket" required />
      <TextField name="name" label="Its name in the program" required />
      <TextField name="edits.0.id" label="Its ID in its cloud" required />
      <CheckField name="review" label="Wait for approval before it changes anything" />
    </Ask>
  );
}
