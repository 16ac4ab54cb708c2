import type { ReactNode } from "react";
import type { Token } from "stackyard/client";
import { useParams } from "../../data/address.js";
import { useRevokeToken, useTokens, useTokenWork } from "../../data/tokens.js";
import { Rights } from "../../ui/access.js";
import { Ask } from "../../ui/confirmation.js";
import { ChoiceFilter } from "../../ui/filters.js";
import { Loaded } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { Time } from "../../ui/text.js";
import { removalOf, WorkThatStops } from "./removal.js";

const whenEmpty: Record<Token["kind"], string> = {
  token: "There are no tokens. Make one for a script or a service.",
  session: "There are no sessions.",
  job: "No CI job has a token now.",
};

const columns: Column<Token>[] = [
  {
    name: "Name",
    looks: "lead",
    cell: ({ name, id, service, status }) => (
      <>
        <span className="name" title={id}>
          {name}
        </span>{" "}
        {service && <span className="tag">service account</span>}
        {status !== "active" && <Status of={status} />}
      </>
    ),
  },
  {
    name: "Rights",
    looks: "under grow muted",
    cell: ({ status, statusReason, grants }) =>
      status === "active" ? <Rights grants={grants} /> : <div className="message">{statusReason}</div>,
  },
  { name: "Made by", looks: "wide", cell: ({ createdBy }) => createdBy },
  { name: "Last used", looks: "wide muted", cell: ({ lastUsedAt }) => <Time at={lastUsedAt} /> },
  { name: "Ends", looks: "muted", cell: ({ revokedAt, expiresAt }) => <Time at={revokedAt ?? expiresAt} /> },
  // What a session or a CI job has started outlasts it, so these can still be revoked after they have expired.
  actionsColumn((token) => token.status !== "revoked" && <Revoke token={token} />),
];

export function TokenList({ kind }: { kind: Token["kind"] }): ReactNode {
  const [{ cursor, show }] = useParams();
  const query = useTokens({ kind, cursor, ended: show === "all" });
  return (
    <>
      <div className="toolbar">
        <ChoiceFilter param="show" label="Current ones" choices={{ all: "Also ended ones" }} />
      </div>
      <PagedTable query={query} columns={columns} keyOf={({ id }) => id} empty={whenEmpty[kind]} />
    </>
  );
}

function Revoke({ token }: { token: Token }): ReactNode {
  const { id, kind, name, owner } = token;
  const revoke = useRevokeToken(id);
  return (
    <Ask
      button="Revoke"
      label={`Revoke ${name}`}
      look="quiet"
      title={kind === "session" ? `Revoke this session of ${name}?` : `Revoke the token ${name}?`}
      isDestructive
      onSubmit={(data) => revoke.mutateAsync(removalOf(data))}
    >
      <p>{owner !== name && `It belongs to ${owner}. `}It stops working at once, and for good.</p>
      <WhatElseEnds id={id} />
    </Ask>
  );
}

function WhatElseEnds({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useTokenWork(id)}>
      {({ items, tokens }) => (
        <>
          {tokens.length > 0 && <p>So do the tokens that were made with it: {tokens.join(", ")}.</p>}
          <WorkThatStops work={items} />
        </>
      )}
    </Loaded>
  );
}
