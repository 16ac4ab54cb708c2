// Removing a set. Its stacks keep the values until they are deployed, so the list then offers that rollout.
import { useState, type ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { findStacksWithSet, useUnshare } from "../../data/shared-values.js";
import { ActionButton } from "../../ui/action-button.js";
import { Confirmation } from "../../ui/confirmation.js";
import { Dialog } from "../../ui/dialog.js";
import { NewRolloutButton } from "../../ui/new-buttons.js";
import { StackNames } from "../../ui/stack-names.js";
import { Note } from "../../ui/status.js";
import { count } from "../../ui/text.js";

interface Removed {
  name: string;
  stacks: string[];
}

export function RemoveSet({ name }: { name: string }): ReactNode {
  const [stacks, setStacks] = useState<string[]>();
  const unshare = useUnshare(name);
  async function remove(): Promise<void> {
    await unshare.mutateAsync();
    navigate("/shared-values", { state: { removed: { name, stacks } } });
  }
  return (
    <>
      <ActionButton act={async () => setStacks(await findStacksWithSet(name))} needs="share">
        Remove
      </ActionButton>
      {stacks && (
        <Dialog title={`Remove ${name}?`} onClose={() => setStacks(undefined)}>
          <Confirmation confirm="Remove" isDestructive onSubmit={remove}>
            <p>
              This cannot be undone.{" "}
              {stacks.length === 0
                ? "No stack has these values."
                : `${count(stacks.length, "stack")} will lose these values when next deployed:`}
            </p>
            <StackNames stacks={stacks} />
          </Confirmation>
        </Dialog>
      )}
    </>
  );
}

export function RemovedNote(): ReactNode {
  const removed = (history.state as { removed?: Removed } | null)?.removed;
  if (!removed) return null;
  return (
    <Note tone="good" title={`You removed ${removed.name}`}>
      {removed.stacks.length > 0 && (
        <>
          <p>Its stacks keep the values until they are deployed.</p>
          <RollOutTo stacks={removed.stacks} />
        </>
      )}
    </Note>
  );
}

/** A rollout gives the change its dry run and its waves. */
export function RollOutTo({ stacks }: { stacks: string[] }): ReactNode {
  return (
    <NewRolloutButton look="primary" stacks={stacks}>
      Roll out to {count(stacks.length, "stack")}
    </NewRolloutButton>
  );
}
