// Rolling a rollout back. The service says first what each stack would go back to.
import { useState, type ReactNode } from "react";
import type { Difference, RolloutRollback } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { PropertyChange } from "../../changes/property.js";
import { useProposeRollback, useSteerRollout } from "../../data/rollouts.js";
import { ActionButton } from "../../ui/action-button.js";
import { Button, type ButtonProps } from "../../ui/button.js";
import { Confirmation } from "../../ui/confirmation.js";
import { Dialog } from "../../ui/dialog.js";
import { StackNames } from "../../ui/stack-names.js";
import { count } from "../../ui/text.js";
import { VersionName } from "../programs/version-name.js";
import { LeftOut } from "./proposed-stacks.js";

const GROUPS_AT_ONCE = 5;

export function RollBack({ id, needs }: { id: string } & Pick<ButtonProps, "needs">): ReactNode {
  const propose = useProposeRollback(id);
  return (
    <>
      <ActionButton act={() => propose.mutateAsync()} needs={needs}>
        Roll back
      </ActionButton>
      {propose.data && <RollbackDialog id={id} rollback={propose.data} onClose={propose.reset} />}
    </>
  );
}

interface RollbackDialogProps {
  id: string;
  rollback: RolloutRollback;
  onClose: () => void;
}

function RollbackDialog({ id, rollback, onClose }: RollbackDialogProps): ReactNode {
  const { title, groups, leftOut, promotes, confirmation } = rollback;
  const steer = useSteerRollout(id);
  const [shown, setShown] = useState(GROUPS_AT_ONCE);
  const isPossible = groups.length > 0;
  async function confirm(): Promise<void> {
    const started = await steer.mutateAsync({ action: "rollback", ...confirmation });
    navigate(`/rollouts/${started.id}`);
  }
  return (
    <Dialog title={isPossible ? `${title}?` : "No stack can be rolled back"} onClose={onClose}>
      <Confirmation confirm="Roll back" isDestructive onSubmit={isPossible ? confirm : undefined}>
        <div className="proposal">
          {isPossible && <p>They go back in one wave, whatever their windows. Other changes to them are kept.</p>}
          {groups.slice(0, shown).map((group) => (
            <Group key={group.stacks[0]} {...group} />
          ))}
          {groups.length > shown && <Button onClick={() => setShown(shown + GROUPS_AT_ONCE)}>Show more groups</Button>}
          {isPossible &&
            Object.entries(promotes).map(([program, version]) => (
              <p key={program}>
                New stacks of {program} will again get <VersionName program={program} id={version} />
              </p>
            ))}
          <LeftOut stacks={leftOut} how="cannot go back" />
        </div>
      </Confirmation>
    </Dialog>
  );
}

function Group({ program, stacks, differences }: RolloutRollback["groups"][number]): ReactNode {
  return (
    <div className="card padded">
      <strong>{count(stacks.length, "stack")}</strong>
      <StackNames stacks={stacks} />
      {differences.length === 0 && <p className="muted">Their code and values are back already.</p>}
      {differences.map((difference) => (
        <Change key={difference.path} program={program} {...difference} />
      ))}
    </div>
  );
}

function Change({ program, ...difference }: Difference & { program: string }): ReactNode {
  const { path, after } = difference;
  if (path !== "version" || typeof after !== "string") return <PropertyChange {...difference} />;
  return (
    <p>
      Back to <VersionName program={program} id={after} />
    </p>
  );
}
