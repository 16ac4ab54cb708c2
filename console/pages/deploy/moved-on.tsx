import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { Link } from "wouter";
import { idOf } from "../../data/address.js";
import { inSentence, labelOf } from "../../form/value/names.js";
import { patchBetween } from "../../form/value/read.js";
import { Button } from "../../ui/button.js";
import { Note } from "../../ui/status.js";
import { someOf } from "../../ui/text.js";
import type { Shown } from "./request.js";

interface MovedOnProps {
  stack: Stack;
  shown: Shown;
  onCatchUp: () => void;
}

/** Says that the stack is no longer as the form shows it, or may soon not be. */
export function MovedOn({ stack, shown, onCatchUp }: MovedOnProps): ReactNode {
  const id = idOf(stack);
  if (stack.revision === shown.revision) {
    if (stack.activeDeployment?.operation !== "up") return null;
    return (
      <Note tone="idle" title="Another deployment has not ended yet">
        <p>
          If it changes the stack, yours will stop before it does anything.{" "}
          <Link href={`/stacks/${id}/queue`}>See the queue</Link>
        </p>
      </Note>
    );
  }
  const inputs = Object.keys(patchBetween(shown.inputs, stack.inputs)).map((name) => inSentence(labelOf(name)));
  const changes = [...(stack.version === shown.version ? [] : ["its version"]), ...inputs];
  return (
    <Note tone="waiting" title={`${id} has been deployed since you opened this form`}>
      <p>
        {changes.length > 0 && `That changed ${someOf(changes)}. `}
        <Link href={`/stacks/${id}/history`}>See its history</Link>
      </p>
      <Button onClick={onCatchUp}>Load its new values, and keep my changes</Button>
    </Note>
  );
}
