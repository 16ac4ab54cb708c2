import { sumBy } from "es-toolkit";
import type { ReactNode } from "react";
import type { ProgramInfo } from "stackyard/client";
import { useOverview } from "../../data/overview.js";
import { usePrograms } from "../../data/programs.js";
import { Page } from "../../ui/page.js";
import { Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { Table, type Column } from "../../ui/table.js";
import { NameLink } from "../../ui/text.js";

export function ProgramsPage(): ReactNode {
  const spread = useOverview().data?.versions ?? [];
  const stacksOf = (name: string): number => sumBy(spread, ({ program, stacks }) => (program === name ? stacks : 0));
  const columns: Column<ProgramInfo>[] = [
    { name: "Program", looks: "lead", cell: ({ name }) => <NameLink href={`/programs/${name}`} name={name} /> },
    {
      name: "Kind",
      cell: ({ kind, error }) => (error ? <Status of="failed">Broken</Status> : <span className="tag">{kind}</span>),
    },
    {
      name: "What it makes",
      looks: "under grow wraps muted",
      cell: ({ description, error }) => <div className="few-lines">{error ?? description}</div>,
    },
    { name: "Stacks", looks: "end", cell: ({ name }) => stacksOf(name).toLocaleString("en") },
  ];
  return (
    <Page title="Programs">
      <div className="card">
        <Loaded query={usePrograms()}>
          {(programs) => (
            <Table
              rows={programs}
              columns={columns}
              keyOf={({ name }) => name}
              empty="There are none. Add a source to the settings."
            />
          )}
        </Loaded>
      </div>
    </Page>
  );
}
