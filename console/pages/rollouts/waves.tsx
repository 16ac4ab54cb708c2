// Draws a cell for each stack of a rollout. The table below it has the same facts, for a keyboard or a screen reader.
import { memo, useState, type MouseEvent, type ReactNode } from "react";
import type { MemberStatus, Rollout } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { noteSignedOut } from "../../data/live.js";
import { findDeploymentOf, useRolloutMap, useRolloutStackIds } from "../../data/rollouts.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { count } from "../../ui/text.js";
import { describeCounts, memberStatuses } from "./counts.js";

const statusOfLetter: Record<string, MemberStatus> = {
  p: "pending",
  r: "running",
  s: "succeeded",
  f: "failed",
  k: "skipped",
};
/** Cells are rendered in chunks, so that a change to one does not render all the others again. */
const CHUNK_CELLS = 250;
const MANY_CELLS = 600;

export function Waves({ rollout }: { rollout: Rollout }): ReactNode {
  const { id, counts, approvals } = rollout;
  const [pointedAt, setPointedAt] = useState<number>();
  const query = useRolloutMap(rollout);
  const names = useRolloutStackIds(id).data;

  const positionOf = ({ target }: MouseEvent): number | undefined => {
    const { at } = (target as HTMLElement).dataset;
    return at === undefined ? undefined : Number(at);
  };
  async function open(event: MouseEvent): Promise<void> {
    const stack = names?.[positionOf(event) ?? -1];
    if (!stack) return;
    const own = await findDeploymentOf(id, stack);
    navigate(own ? `/deployments/${own}` : `/stacks/${stack}`);
  }
  const pointed =
    pointedAt === undefined
      ? undefined
      : `${names?.[pointedAt] ?? ""}: ${statusOfLetter[query.data?.waves.join("")[pointedAt] ?? ""]}`;
  const legend = memberStatuses
    .filter((status) => counts[status] > 0)
    .map((status) => (
      <span key={status} className="legend">
        <i className={`is-${status}`} />
        {counts[status].toLocaleString("en")} {status}
      </span>
    ));

  return (
    <Card title="Waves" actions={pointed ? <span className="name">{pointed}</span> : legend}>
      <Loaded query={query}>
        {({ waves }) =>
          waves.map((letters, index) => {
            const start = waves.slice(0, index).join("").length;
            const approval = approvals.find(({ wave }) => wave === index + 1);
            const waveCounts = rollout.waves[index];
            return (
              letters &&
              waveCounts && (
                <div key={index} className="wave">
                  <div>
                    <strong>Wave {index + 1}</strong>
                    <p className="muted">{count(letters.length, "stack")}</p>
                    {approval && <p className="muted">Approved by {approval.by}</p>}
                  </div>
                  <div
                    className={waves.join("").length > MANY_CELLS ? "cells many" : "cells"}
                    role="img"
                    aria-label={describeCounts(waveCounts)}
                    onMouseOver={(event) => setPointedAt(positionOf(event))}
                    onMouseLeave={() => setPointedAt(undefined)}
                    onClick={(event) => void open(event).catch(noteSignedOut)}
                  >
                    {Array.from({ length: Math.ceil(letters.length / CHUNK_CELLS) }, (_, chunk) => (
                      <Cells
                        key={chunk}
                        start={start + chunk * CHUNK_CELLS}
                        letters={letters.slice(chunk * CHUNK_CELLS, (chunk + 1) * CHUNK_CELLS)}
                      />
                    ))}
                  </div>
                </div>
              )
            );
          })
        }
      </Loaded>
    </Card>
  );
}

const Cells = memo(function Cells({ start, letters }: { start: number; letters: string }): ReactNode {
  return [...letters].map((letter, index) => (
    <i key={index} className={`is-${statusOfLetter[letter]}`} data-at={start + index} />
  ));
});
