import { createContext, useId, useLayoutEffect, useRef, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { Button } from "./button.js";

/** Closes the dialog that a component is in. */
export const CloseContext = createContext<(() => void) | undefined>(undefined);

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
      <CloseContext value={onClose}>{children}</CloseContext>
    </dialog>,
    document.body,
  );
}

/** A dialog that only tells something. */
export function InfoDialog({ title, onClose, children }: Required<DialogProps>): ReactNode {
  return (
    <Dialog title={title} onClose={onClose}>
      {children}
      <div className="actions end">
        <Button onClick={onClose}>Close</Button>
      </div>
    </Dialog>
  );
}
