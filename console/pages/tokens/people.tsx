import type { ReactNode } from "react";
import type { Person } from "stackyard/client";
import { useParams } from "../../data/address.js";
import { usePeople, usePersonWork, useRemovePerson } from "../../data/tokens.js";
import { Ask } from "../../ui/confirmation.js";
import { Loaded } from "../../ui/states.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { someOf, Time } from "../../ui/text.js";
import { removalOf, WorkThatStops } from "./removal.js";

const columns: Column<Person>[] = [
  { name: "Name", looks: "lead", cell: ({ name }) => <span className="name">{name}</span> },
  { name: "Groups", looks: "under grow muted", cell: ({ groups }) => <div className="clip">{someOf(groups, 20)}</div> },
  { name: "Signed in", looks: "muted", cell: ({ signedInAt }) => <Time at={signedInAt} /> },
  actionsColumn((person) => <Remove person={person} />),
];

export function People(): ReactNode {
  const [{ cursor }] = useParams();
  const empty = "Nobody has signed in with an account. That needs an identity provider in the service's settings.";
  return <PagedTable query={usePeople(cursor)} columns={columns} keyOf={({ id }) => id} empty={empty} />;
}

function Remove({ person: { id, name } }: { person: Person }): ReactNode {
  const remove = useRemovePerson(id);
  return (
    <Ask
      button="Remove"
      label={`Remove ${name}`}
      look="quiet"
      title={`Remove ${name}?`}
      isDestructive
      onSubmit={(data) => remove.mutateAsync(removalOf(data))}
    >
      <p>
        Their sessions and tokens end, and the service accounts that they made stay. They can sign in again for as long
        as your identity provider lets them.
      </p>
      <TheirWork id={id} />
    </Ask>
  );
}

function TheirWork({ id }: { id: string }): ReactNode {
  return <Loaded query={usePersonWork(id)}>{({ items }) => <WorkThatStops work={items} />}</Loaded>;
}
