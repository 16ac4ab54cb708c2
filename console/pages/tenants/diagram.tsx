// Draws which stacks need which. The service has folded those that are alike, so there are never many boxes.
import { useId, useState, type ReactNode } from "react";
import type { Diagram, DiagramBox } from "stackyard/client";
import { InfoDialog } from "../../ui/dialog.js";
import { StackNames } from "../../ui/stack-names.js";
import { Status } from "../../ui/status.js";
import { count, StackLink } from "../../ui/text.js";
import { BOX, layOut, lineBetween } from "./layout.js";

export function StackDiagram({ diagram: { items, total } }: { diagram: Diagram }): ReactNode {
  const arrow = useId();
  const { width, height, places } = layOut(items);
  const lines = items.flatMap(({ upstreams }, index) =>
    upstreams.map((upstream) => {
      const [from, to] = [places[upstream], places[index]];
      return (
        from &&
        to && <path key={`${upstream} ${index}`} d={lineBetween(from, to, width)} markerEnd={`url(#${arrow})`} />
      );
    }),
  );
  return (
    <>
      <div className="diagram" ref={scrollToMiddle}>
        <div style={{ width, height }}>
          <svg width={width} height={height} aria-hidden>
            <marker id={arrow} viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
              <polygon points="0,0 8,4 0,8" />
            </marker>
            {lines}
          </svg>
          <ol aria-label="Stacks, each after those that it needs">
            {items.map((box, index) => (
              <li
                key={box.stacks[0]}
                className="card"
                data-stale={box.stale}
                data-matches={box.matches}
                style={{ left: places[index]?.x, top: places[index]?.y, ...BOX }}
              >
                <Box box={box} needs={box.upstreams.flatMap((upstream) => items[upstream] ?? [])} />
              </li>
            ))}
          </ol>
        </div>
      </div>
      <p className="card-foot muted">
        An arrow leads from a stack to one that needs it.
        {items.some(({ matches }) => !matches) && " A dashed box is not this tenant's own."}
        {total > items.length && ` Only the first ${items.length} of ${total.toLocaleString("en")} boxes are drawn.`}
      </p>
    </>
  );
}

function scrollToMiddle(frame: HTMLElement | null): void {
  if (frame) frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
}

function nameOf({ stacks, count: amount }: DiagramBox): string {
  return amount === 1 ? (stacks[0] ?? "") : count(amount, "stack");
}

function Box({ box, needs }: { box: DiagramBox; needs: DiagramBox[] }): ReactNode {
  const name = nameOf(box);
  return (
    <>
      <div className="clip" title={name}>
        {box.count === 1 ? <StackLink id={name} /> : <FoldedStacks box={box} />}
      </div>
      <div className="between">
        <span className="muted clip">{box.program ?? "Not deployed"}</span>
        {box.stale && <Status of="warn">Stale</Status>}
      </div>
      {needs.length > 0 && <span className="unseen">Needs {needs.map(nameOf).join(", ")}</span>}
    </>
  );
}

function FoldedStacks({ box }: { box: DiagramBox }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" className="name" onClick={() => setOpen(true)}>
        {nameOf(box)}
      </button>
      {isOpen && (
        <InfoDialog title={`${nameOf(box)} with the same program and links`} onClose={() => setOpen(false)}>
          {box.count > box.stacks.length && <p className="muted">These are the first {box.stacks.length}.</p>}
          <StackNames stacks={box.stacks} />
        </InfoDialog>
      )}
    </>
  );
}
