// For a dialog that has to ask the server what would happen, before it can ask the person.
import type { UseQueryResult } from "@tanstack/react-query";
import { createContext, use, useState, type ReactNode } from "react";
import { ApiError } from "stackyard/client";
import { Form, Submit, type OnSubmit } from "../form/form.js";
import { Button, type ButtonProps } from "./button.js";
import { Dialog } from "./dialog.js";
import { ErrorNote, Loaded } from "./states.js";

const CloseContext = createContext<() => void>(() => undefined);

interface OpenerProps extends Pick<ButtonProps, "look" | "refusal" | "label"> {
  button: string;
  title: string;
  /** Mounted only while the dialog is open, so its queries start then. */
  children: ReactNode;
}

export function DialogButton({ button, title, children, ...props }: OpenerProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <Button {...props} onClick={() => setOpen(true)}>
        {button}
      </Button>
      {isOpen && (
        <Dialog title={title} onClose={close}>
          <CloseContext value={close}>{children}</CloseContext>
        </Dialog>
      )}
    </>
  );
}

interface ConfirmationProps {
  /** The text of the button that confirms. */
  confirm: string;
  isDestructive?: boolean;
  /** Absent while there is nothing that could be confirmed. The button is then left out. */
  onSubmit?: OnSubmit;
  children: ReactNode;
}

/** The form in such a dialog. It stays open after `onSubmit`, which is expected to lead to another page or step. */
export function Confirmation({ confirm, isDestructive, onSubmit, children }: ConfirmationProps): ReactNode {
  return (
    <Form onSubmit={onSubmit ?? (() => Promise.resolve())}>
      {children}
      <div className="actions end">
        <Button onClick={use(CloseContext)}>Go back</Button>
        {onSubmit && <Submit look={isDestructive ? "danger" : "primary"}>{confirm}</Submit>}
      </div>
    </Form>
  );
}

/** Shows a plan, or the server's reason why there is none. */
export function PlanOf<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (plan: T) => ReactNode;
}): ReactNode {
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
