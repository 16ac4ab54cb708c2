import type { ReactNode } from "react";
import type { ResourceDiff, StateDifference } from "stackyard/client";
import { Diff } from "../../changes/diff.js";
import { client, useLive } from "../../data/live.js";
import { TextFilter } from "../../ui/filters.js";
import { Card } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";

const stepByDifference = { added: "create", removed: "remove", changed: "update" };

/** It is read once, since each reading is recorded in the audit log. */
export function StateDiff({ id, version, from }: { id: string; version: number; from?: number }): ReactNode {
  const query = useLive(["state diff", id, version, from], () => client.compareState(id, version, { from }), {
    every: false,
  });
  const title = query.data ? `From version ${query.data.from} to ${version}` : `Version ${version}`;
  return (
    <Card title={title} actions={<TextFilter param="from" label="Compare with version" onEnter />}>
      <Loaded query={query}>{({ resources }) => <Diff diff={resources.map(toDiff)} />}</Loaded>
    </Card>
  );
}

function toDiff({ urn, type, op, properties }: StateDifference): ResourceDiff {
  const name = urn.split("::").slice(3).join("::");
  const changes = properties.map((property) => ({ ...property, replaces: false }));
  return { urn, type, name, op: stepByDifference[op], destructive: false, properties: changes };
}
