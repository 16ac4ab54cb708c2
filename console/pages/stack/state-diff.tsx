import type { ReactNode } from "react";
import type { ResourceDiff, StateDifference } from "stackyard/client";
import { Diff } from "../../changes/diff.js";
import { nameInUrn } from "../../changes/violations.js";
import { useStateComparison } from "../../data/stack.js";
import { TextFilter } from "../../ui/filters.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";

const stepByDifference = { added: "create", removed: "remove", changed: "update" };
/** Two states do not say whether a resource was deleted or only forgotten. */
const labels = { create: "added", forget: "removed", update: "changed" };

export function StateDiff({ id, to, from }: { id: string; to: number; from?: number }): ReactNode {
  const query = useStateComparison(id, to, from);
  const title = query.data ? `From version ${query.data.from} to ${to}` : `Version ${to}`;
  return (
    <Card title={title} actions={<TextFilter param="from" label="Compare with version" onEnter />}>
      <Loaded query={query}>
        {({ resources }) => <Diff diff={resources.map(toDiff)} kind="applied" labels={labels} />}
      </Loaded>
    </Card>
  );
}

function toDiff({ urn, type, op, properties }: StateDifference): ResourceDiff {
  const changes = properties.map((property) => ({ ...property, replaces: false }));
  return { urn, type, name: nameInUrn(urn), op: stepByDifference[op], destructive: false, properties: changes };
}
