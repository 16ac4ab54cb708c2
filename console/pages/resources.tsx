import type { ReactNode } from "react";
import type { Resource } from "stackyard/client";
import { Link } from "wouter";
import { idOf, useParams } from "../data/address.js";
import { pathOfResource, useResourceSearch } from "../data/search.js";
import { TextFilter } from "../ui/filters.js";
import { Page } from "../ui/page.js";
import { PagedTable, type Column } from "../ui/table.js";
import { CloudId, NameLink } from "../ui/text.js";

const columns: Column<Resource>[] = [
  { name: "Name", looks: "lead", cell: (found) => <NameLink href={pathOfResource(found)} name={found.name} /> },
  { name: "Stack", looks: "lead", cell: (found) => <Link href={`/stacks/${idOf(found)}`}>{idOf(found)}</Link> },
  { name: "Type", looks: "under muted", cell: ({ type }) => type },
  { name: "ID", looks: "under grow", cell: ({ id }) => <CloudId id={id} /> },
];

export function ResourcesPage(): ReactNode {
  const [{ q, type, project, cursor }] = useParams();
  const query = useResourceSearch({ q, type, project, cursor });
  const empty =
    (q ?? type ?? project) ? (
      <>
        No resource matches. <Link href="/resources">Clear the filters</Link>
      </>
    ) : (
      <>
        There are no resources yet. <Link href="/new">Deploy a stack</Link>
      </>
    );
  return (
    <Page title="Resources">
      <div className="card">
        <div className="toolbar">
          <TextFilter param="q" label="Search by name, cloud ID or URN" />
          <TextFilter param="type" label="Exact type, such as aws:s3/bucket:Bucket" onEnter />
          <TextFilter param="project" label="Exact project" onEnter />
        </div>
        <PagedTable query={query} columns={columns} keyOf={({ urn, id }) => urn + id} empty={empty} />
      </div>
    </Page>
  );
}
