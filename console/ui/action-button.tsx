import type { ReactNode } from "react";
import { usePress } from "../data/change.js";
import { isSignedOut } from "../data/live.js";
import { Button, type ButtonProps } from "./button.js";
import { InfoDialog } from "./dialog.js";
import { ErrorNote } from "./states.js";

/** A button that acts at once, with no confirmation. An error is shown in a dialog. */
export function ActionButton({ act, ...props }: ButtonProps & { act: () => Promise<unknown> }): ReactNode {
  const { run, busy, error, clear } = usePress();
  return (
    <>
      <Button {...props} busy={busy} onClick={() => run(act)} />
      {error && !isSignedOut(error) && (
        <InfoDialog title="That did not work" onClose={clear}>
          <ErrorNote error={error} />
        </InfoDialog>
      )}
    </>
  );
}
