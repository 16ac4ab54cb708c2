// One tenant's stacks, their links, and which of them have read outputs that have since changed.
import type { ReactNode } from "react";
import type { Diagram, StackSummary } from "stackyard/client";
import { idOf, useParams, withParams } from "../../data/address.js";
import { useDiagram, useStacks } from "../../data/stacks.js";
import { Card, Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Note } from "../../ui/status.js";
import { PagedTable, type Column } from "../../ui/table.js";
import { count, someOf, StackLink } from "../../ui/text.js";
import { StartButton } from "../rollouts/start-dialog.js";
import { StackStatus } from "../stacks/table.js";
import { FreezeNote } from "../windows/freeze-note.js";
import { StackDiagram } from "./diagram.js";
import { DEFAULT_LABEL } from "./list.js";

const columns: Column<StackSummary>[] = [
  { name: "Stack", looks: "lead", cell: (stack) => <StackLink id={idOf(stack)} /> },
  { name: "Status", cell: (stack) => <StackStatus stack={stack} /> },
  { name: "Program", looks: "wide", cell: ({ program }) => program },
  {
    name: "Changed since it was deployed",
    looks: "under grow wraps waiting",
    cell: ({ stale }) =>
      stale.map(({ stack, outputs }) => (
        <div key={stack}>
          {stack === null ? "Outputs of a stack that you may not see" : `Outputs of ${stack}`}
          {outputs.length > 0 && `: ${someOf(outputs)}`}
        </div>
      )),
  },
];

export function TenantPage(): ReactNode {
  const [{ name = "", by, cursor }] = useParams();
  const selector = `${by ?? DEFAULT_LABEL}=${name}`;
  const stacks = useStacks({ selector, cursor, limit: 50 });
  const diagram = useDiagram(selector);
  const stale = diagram.data?.stale ?? 0;
  const deployStale = (
    <StartButton
      look="primary"
      request={{ selector, stale: true }}
      needs="deploy"
      refusal={stale === 0 ? "None of its stacks is stale." : undefined}
    >
      Deploy the stale stacks
    </StartButton>
  );
  return (
    <Page
      title={name || "Tenant"}
      parent={{ href: withParams("/tenants", { by }), name: "Tenants" }}
      actions={deployStale}
    >
      {stale > 0 && <FreezeNote effect="Deploying the stale stacks waits until then." />}
      <Loaded query={diagram}>
        {(found) => (
          <>
            <StaleNote diagram={found} />
            {found.items.some(({ upstreams }) => upstreams.length > 0) && (
              <Card title="How they are linked">
                <StackDiagram diagram={found} />
              </Card>
            )}
            <Card title={count(found.stacks, "stack")}>
              <PagedTable query={stacks} columns={columns} keyOf={idOf} empty="This tenant has no stacks." />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function StaleNote({ diagram: { stale, items } }: { diagram: Diagram }): ReactNode {
  const above = items.filter((box) => box.stale && !box.matches).flatMap((box) => box.stacks);
  if (stale === 0 && above.length === 0) return null;
  const title =
    stale === 0 ? "A stack that it needs is stale" : `${count(stale, "stack")} ${stale === 1 ? "is" : "are"} stale`;
  return (
    <Note tone="waiting" title={title}>
      <p>A stale stack has read outputs that have changed since. Deploying it gives it the new ones.</p>
      {above.length > 0 && <p>Stale too, and not this tenant's own, so deploy first: {someOf(above)}.</p>}
    </Note>
  );
}
