import { useId, useLayoutEffect, useRef, useState, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { Form, Submit, type OnSubmit } from "../form/form.js";
import { Button, type ButtonProps } from "./button.js";

interface DialogProps {
  title: string;
  onClose?: () => void;
  children: ReactNode;
}

/** A modal dialog, which is open while it is rendered. Without `onClose`, it cannot be dismissed. */
export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Closing it gives the focus back to what had it before.
    return () => dialog?.close();
  }, []);
  return createPortal(
    <dialog
      ref={element}
      aria-labelledby={titleId}
      onClose={() => (onClose ? onClose() : element.current?.showModal())}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>,
    document.body,
  );
}

interface AskProps extends Pick<ButtonProps, "look" | "refusal" | "label"> {
  /** The text of the button that opens it. */
  button: string;
  title: string;
  /** The text of the button that confirms. By default it is the same as `button`. */
  confirm?: string;
  /** Marks an action that cannot be undone. */
  isDestructive?: boolean;
  onSubmit: OnSubmit;
  /** What it will affect, and any fields. */
  children: ReactNode;
}

/** A button that opens a dialog, which asks before it acts. */
export function Ask({ button, title, confirm, isDestructive, onSubmit, children, ...props }: AskProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <Button {...props} onClick={() => setOpen(true)}>
        {button}
      </Button>
      {isOpen && (
        <Dialog title={title} onClose={close}>
          <Form onSubmit={(data, once) => onSubmit(data, once).then(close)}>
            {children}
            <div className="actions end">
              <Button onClick={close}>Go back</Button>
              <Submit look={isDestructive ? "danger" : "primary"}>{confirm ?? button}</Submit>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  );
}
