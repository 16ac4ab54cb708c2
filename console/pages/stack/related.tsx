import type { ReactNode } from "react";
import type { Stack } from "stackyard/client";
import { Link } from "wouter";
import { withParams } from "../../data/address.js";
import { Card, Facts } from "../../ui/page.js";
import { StackLink } from "../../ui/text.js";

const SHOWN_AT_ONCE = 8;

/** What the stack reads or waits for, and what reads it or waits for it. */
export function RelatedStacks({ stack }: { stack: Stack }): ReactNode {
  const { references, dependsOn, dependents, totalDependents, stale } = stack;
  if (references.length + dependsOn.length + totalDependents === 0) return null;
  const linkTo = (id: string): ReactNode => (
    <div key={id}>
      <StackLink id={id} />{" "}
      {stale.some((upstream) => upstream.stack === id) && <span className="tag">has changed</span>}
    </div>
  );
  const { tenant } = stack.labels;
  const unlisted = totalDependents - dependents.length;
  const facts = {
    Reads: references.length > 0 && references.map(linkTo),
    "Deploys after": dependsOn.length > 0 && dependsOn.map(linkTo),
    "Needed by": totalDependents > 0 && (
      <>
        {dependents.slice(0, SHOWN_AT_ONCE).map(linkTo)}
        {totalDependents > SHOWN_AT_ONCE && (
          <details>
            <summary>{(totalDependents - SHOWN_AT_ONCE).toLocaleString("en")} more</summary>
            {dependents.slice(SHOWN_AT_ONCE).map(linkTo)}
            {unlisted > 0 && <div className="muted">and {unlisted.toLocaleString("en")} others</div>}
          </details>
        )}
      </>
    ),
  };
  return (
    <Card
      title="Related stacks"
      actions={tenant && <Link href={withParams("/tenants/stacks", { name: tenant })}>All of {tenant}</Link>}
    >
      <Facts facts={facts} />
    </Card>
  );
}
