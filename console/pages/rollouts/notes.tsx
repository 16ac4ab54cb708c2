// What a person needs to know first about a rollout: why it has stopped or waits, and whether it was rolled back.
import type { ReactNode } from "react";
import type { Rollout } from "stackyard/client";
import { Link } from "wouter";
import { useOverrideRollout, useRollout } from "../../data/rollouts.js";
import { Note, toneOf } from "../../ui/status.js";
import { asSentence, Time, words } from "../../ui/text.js";
import { LetPass } from "../deployments/actions.js";
import { describeCounts } from "./counts.js";
import { Sentence } from "./sentence.js";

export function RolloutNotes({ rollout }: { rollout: Rollout }): ReactNode {
  const { id, status, reason, waitingFor, wait, soakUntil, rolledBackBy, rollbackDue } = rollout;
  const override = useOverrideRollout(id);
  return (
    <>
      {rolledBackBy && <RollbackNote id={rolledBackBy} />}
      <Warnings rollout={rollout} />
      {reason && status !== "running" && (
        <Note tone={toneOf(status) === "good" ? "waiting" : toneOf(status)} title={words(status)}>
          <Sentence text={asSentence(reason)} />
          {rollbackDue && <p>It may roll itself back once its running deployments have ended.</p>}
        </Note>
      )}
      {soakUntil && (
        <Note tone="busy" title="Soaking">
          <p>
            The wait after this wave ends <Time at={soakUntil} />.
          </p>
        </Note>
      )}
      {waitingFor.length > 0 && (
        <Note tone="waiting" title="What holds it up">
          {waitingFor.map((sentence) => (
            <Sentence key={sentence} text={asSentence(sentence)} />
          ))}
          {wait && <LetPass what="the rest of this rollout" override={override.mutateAsync} />}
        </Note>
      )}
    </>
  );
}

export function Warnings({ rollout }: { rollout: Rollout }): ReactNode {
  return rollout.warnings.map((warning) => (
    <Note key={warning} tone="bad" title="Its version is blocked">
      <p>{warning}</p>
    </Note>
  ));
}

const rollbackTitles: Partial<Record<Rollout["status"], string>> = {
  succeeded: "This rollout was rolled back",
  failed: "Its rollback has failed",
  halted: "Its rollback has halted",
  paused: "Its rollback is paused",
  cancelled: "Its rollback was cancelled",
};

function RollbackNote({ id }: { id: string }): ReactNode {
  const rollback = useRollout(id).data;
  const title = rollback ? (rollbackTitles[rollback.status] ?? "This rollout is being rolled back") : "Rollback";
  return (
    <Note tone={rollback && toneOf(rollback.status) === "bad" ? "bad" : "waiting"} title={title}>
      <p>
        <Link href={`/rollouts/${id}`}>See the rollback</Link>
        {rollback && `: ${describeCounts(rollback.counts)}.`}
      </p>
    </Note>
  );
}
