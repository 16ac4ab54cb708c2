import type { ReactNode } from "react";
import type { SharedSet } from "stackyard/client";
import { useSharedSets } from "../../data/shared-values.js";
import { Button } from "../../ui/button.js";
import { Page } from "../../ui/page.js";
import { PagedTable, type Column } from "../../ui/table.js";
import { NameLink, someOf, Time } from "../../ui/text.js";
import { describeScope } from "../rollouts/work.js";
import { RemovedNote } from "./removal.js";

const columns: Column<SharedSet>[] = [
  { name: "Name", looks: "lead", cell: ({ name }) => <NameLink href={`/shared-values/${name}`} name={name} /> },
  { name: "For the stacks", looks: "under", cell: describeScope },
  {
    name: "Values",
    looks: "wide grow muted",
    cell: ({ keys }) => <div className="clip">{someOf(Object.values(keys).flat())}</div>,
  },
  { name: "Changed", looks: "end muted", cell: ({ updatedAt }) => <Time at={updatedAt} /> },
];

export function SharedSetsPage(): ReactNode {
  const create = (
    // No set's name starts with an underscore.
    <Button look="primary" href="/shared-values/_new" needs="share">
      New shared values
    </Button>
  );
  return (
    <Page title="Shared values" actions={create}>
      <RemovedNote />
      <div className="card">
        <PagedTable
          query={useSharedSets()}
          columns={columns}
          keyOf={({ name }) => name}
          empty="There are none yet. They give many stacks the same inputs, config and secrets."
        />
      </div>
    </Page>
  );
}
