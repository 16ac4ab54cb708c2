// Dialogs that ask before they act. `Ask` is the usual one. Use its parts, `DialogButton` and `Confirmation`, for a dialog
// that first has to ask the server what would happen.
import type { UseQueryResult } from "@tanstack/react-query";
import { use, useState, type ReactNode } from "react";
import { ApiError } from "stackyard/client";
import { Form, Submit, type Once, type OnSubmit } from "../form/form.js";
import { Button, type ButtonProps } from "./button.js";
import { CloseContext, Dialog } from "./dialog.js";
import { ErrorNote, Loaded, type LoadedProps } from "./states.js";

interface OpenerProps extends Pick<ButtonProps, "look" | "needs" | "on" | "refusal" | "label"> {
  /** The text of the button that opens it. */
  button: string;
  title: string;
  /** Mounted only while the dialog is open, so its queries start then. */
  children: ReactNode;
}

export function DialogButton({ button, title, children, ...props }: OpenerProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...props} onClick={() => setOpen(true)}>
        {button}
      </Button>
      {isOpen && (
        <Dialog title={title} onClose={() => setOpen(false)}>
          {children}
        </Dialog>
      )}
    </>
  );
}

interface ConfirmationProps {
  /** The text of the button that confirms. */
  confirm: string;
  /** Marks an action that cannot be undone. */
  isDestructive?: boolean;
  /** Absent while there is nothing that could be confirmed. The button is then left out. */
  onSubmit?: OnSubmit;
  /** Without this the dialog stays open after `onSubmit`, which then has to lead to another page or step. */
  closesWhenDone?: boolean;
  children: ReactNode;
}

/** The form in a dialog. */
export function Confirmation({
  confirm,
  isDestructive,
  onSubmit,
  closesWhenDone,
  children,
}: ConfirmationProps): ReactNode {
  const close = use(CloseContext);
  async function submit(data: FormData, once: Once): Promise<void> {
    await onSubmit?.(data, once);
    if (closesWhenDone) close?.();
  }
  return (
    <Form onSubmit={submit}>
      {children}
      <div className="actions end">
        <Button onClick={close}>Go back</Button>
        {onSubmit && <Submit look={isDestructive ? "danger" : "primary"}>{confirm}</Submit>}
      </div>
    </Form>
  );
}

interface AskProps extends OpenerProps, Pick<ConfirmationProps, "isDestructive"> {
  /** The text of the button that confirms. By default it is the same as `button`. */
  confirm?: string;
  onSubmit: OnSubmit;
}

/** A button that opens a dialog, which asks before it acts. The children say what it will affect, and may have fields. */
export function Ask({ confirm, isDestructive, onSubmit, children, ...opener }: AskProps): ReactNode {
  return (
    <DialogButton {...opener}>
      <Confirmation confirm={confirm ?? opener.button} isDestructive={isDestructive} onSubmit={onSubmit} closesWhenDone>
        {children}
      </Confirmation>
    </DialogButton>
  );
}

/** Shows a plan, or the server's reason why there is none. */
export function PlanOf<T>({ query, children }: LoadedProps<T>): ReactNode {
  return query.error ? <ErrorNote error={query.error} /> : <Loaded query={query}>{children}</Loaded>;
}

/** If the server refuses the request because its plan is out of date, this shows the new plan, and says so. */
export async function boundTo<T>(plan: UseQueryResult<unknown>, sending: Promise<T>): Promise<T> {
  try {
    return await sending;
  } catch (error) {
    if (!(error instanceof ApiError) || error.code !== "superseded") throw error;
    await plan.refetch();
    throw new Error("The stack has changed since you opened this, so nothing was done. Here is how it stands now.", {
      cause: error,
    });
  }
}
