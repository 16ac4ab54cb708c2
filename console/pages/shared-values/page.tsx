import type { ReactNode } from "react";
import type { SharedSet, SharedUse } from "stackyard/client";
import { idOf, useParams } from "../../data/address.js";
import { useSharedSet, useSharedUses, useStacksBehindSet } from "../../data/shared-values.js";
import { Button } from "../../ui/button.js";
import { Card, Facts, Page } from "../../ui/page.js";
import { Empty, Loaded } from "../../ui/states.js";
import { Note, Status } from "../../ui/status.js";
import { PagedTable, type Column } from "../../ui/table.js";
import { count, StackLink, Time, words } from "../../ui/text.js";
import { Values } from "../../ui/values.js";
import { describeScope } from "../rollouts/work.js";
import { RemoveSet, RollOutTo } from "./removal.js";
import { useSetValues } from "./values.js";

const statusNames: Record<SharedUse["status"], string> = {
  current: "Up to date",
  outdated: "Has older values",
  missing: "Not given yet",
  leftover: "No longer matches",
};

const columns: Column<SharedUse>[] = [
  { name: "Stack", looks: "lead", cell: (use) => <StackLink id={idOf(use)} /> },
  {
    name: "Status",
    cell: ({ status }) => <Status of={status === "current" ? "succeeded" : "warn"}>{statusNames[status]}</Status>,
  },
  {
    name: "Its own values",
    looks: "under grow wraps muted",
    cell: ({ overrides }) =>
      overrides.length > 0 && `Keeps its own ${overrides.map((path) => path.replace(/^\w+\./, "")).join(", ")}`,
  },
];

export function SharedSetPage({ name }: { name: string }): ReactNode {
  const query = useSharedSet(name);
  const actions = query.isSuccess && (
    <>
      <RemoveSet name={name} />
      <Button href={`/shared-values/${name}/change`} needs="share">
        Change
      </Button>
    </>
  );
  return (
    <Page title={name} parent={{ href: "/shared-values", name: "Shared values" }} actions={actions}>
      <Loaded query={query}>{(set) => <SetDetails set={set} />}</Loaded>
    </Page>
  );
}

function SetDetails({ set }: { set: SharedSet }): ReactNode {
  const [{ cursor }] = useParams();
  const behind = useStacksBehindSet(set.name).data ?? [];
  const { values, button } = useSetValues(set);
  const parts = Object.entries(values).filter(([, own]) => Object.keys(own).length > 0);
  const changed = (
    <>
      <Time at={set.updatedAt} /> by {set.updatedBy}
    </>
  );
  return (
    <>
      {behind.length > 0 && (
        <Note
          tone="waiting"
          title={`${count(behind.length, "stack")} ${behind.length === 1 ? "is" : "are"} not up to date`}
        >
          <p>A stack gets a change of shared values when it is next deployed.</p>
          <RollOutTo stacks={behind} />
        </Note>
      )}
      <Facts looks="card in-row" facts={{ "For the stacks": describeScope(set), Changed: changed }} />
      <Card title="Values" actions={parts.length > 0 && button}>
        {parts.length === 0 && <Empty>It has no values.</Empty>}
        {parts.map(([part, own]) => (
          <div key={part} className="value-part">
            <h3>{words(part)}</h3>
            <Values values={own} />
          </div>
        ))}
      </Card>
      <Card title="Stacks">
        <PagedTable
          query={useSharedUses(set.name, cursor)}
          columns={columns}
          keyOf={idOf}
          empty="No deployed stack matches."
        />
      </Card>
    </>
  );
}
