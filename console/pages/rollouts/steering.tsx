// The buttons of a rollout. The service says which actions make sense, and what each would do.
import type { ReactNode } from "react";
import { permissionForRolloutAction, type Rollout, type RolloutOffer } from "stackyard/client";
import { useRolloutMap, useRolloutStackIds, useSteerRollout } from "../../data/rollouts.js";
import { ActionButton } from "../../ui/action-button.js";
import { Ask } from "../../ui/confirmation.js";
import { Facts } from "../../ui/page.js";
import { StackNames } from "../../ui/stack-names.js";
import { Note } from "../../ui/status.js";
import { RollBack } from "./rollback.js";
import { StartButton } from "./start-dialog.js";
import { factsOfWork } from "./work.js";

export function Steering({ rollout }: { rollout: Rollout }): ReactNode {
  const { id, plan, status, offers, warnings } = rollout;
  return (
    <>
      {/* With the wave in its key, a dialog closes if somebody else approves that wave first. */}
      {offers.map((offer) => (
        <Action key={`${offer.action} ${offer.wave}`} rollout={rollout} offer={offer} />
      ))}
      {plan.dryRun && (status === "succeeded" || status === "failed") && (
        <StartButton look="primary" request={{ from: id }} needs="deploy" refusal={warnings[0]}>
          Start it for real
        </StartButton>
      )}
    </>
  );
}

function Action({ rollout, offer }: { rollout: Rollout; offer: RolloutOffer }): ReactNode {
  const { id, plan, warnings } = rollout;
  const { action, effect, wave } = offer;
  const steer = useSteerRollout(id);
  const needs = permissionForRolloutAction(action);
  const act = (): Promise<Rollout> => steer.mutateAsync({ action, wave });
  if (action === "rollback") return <RollBack id={id} needs={needs} />;
  if (action === "pause")
    return (
      <ActionButton act={act} needs={needs}>
        Pause
      </ActionButton>
    );

  const it = plan.dryRun ? "the dry run" : "the rollout";
  const { button, title, confirm } = {
    resume: { button: "Resume", title: `Resume ${it}?`, confirm: undefined },
    retry: { button: "Retry", title: "Retry the stacks that failed?", confirm: undefined },
    approve: { button: `Approve wave ${wave}`, title: `Approve wave ${wave}?`, confirm: undefined },
    cancel: { button: "Cancel", title: `Cancel ${it}?`, confirm: `Cancel ${it}` },
  }[action];
  const startsWork = action !== "cancel";
  return (
    <Ask
      {...{ button, title, confirm, needs }}
      look={action === "approve" ? "primary" : undefined}
      isDestructive={!startsWork || (plan.operation === "destroy" && !plan.dryRun)}
      onSubmit={act}
    >
      {startsWork && warnings.map((warning) => <Note key={warning} tone="bad" title={warning} />)}
      <p>{effect}</p>
      {wave !== undefined && (
        <Facts facts={{ Stacks: <PendingStacks rollout={rollout} wave={wave} />, ...factsOfWork(rollout) }} />
      )}
    </Ask>
  );
}

function PendingStacks({ rollout, wave }: { rollout: Rollout; wave: number }): ReactNode {
  const waves = useRolloutMap(rollout).data?.waves ?? [];
  const ids = useRolloutStackIds(rollout.id).data ?? [];
  const start = waves.slice(0, wave - 1).join("").length;
  const letters = waves[wave - 1] ?? "";
  return <StackNames stacks={ids.slice(start, start + letters.length).filter((_id, at) => letters[at] === "p")} />;
}
