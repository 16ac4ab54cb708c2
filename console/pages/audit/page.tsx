import { mapKeys, pickBy } from "es-toolkit";
import { useState, type ReactNode } from "react";
import type { AuditEntry, AuditFilter, JsonObject } from "stackyard/client";
import { Link } from "wouter";
import { useParams } from "../../data/address.js";
import { useAuditEntries } from "../../data/audit.js";
import { useRefusal } from "../../data/rights.js";
import { Button } from "../../ui/button.js";
import { InfoDialog } from "../../ui/dialog.js";
import { ChoiceFilter, choicesOf, TextFilter } from "../../ui/filters.js";
import { Page } from "../../ui/page.js";
import { Forbidden } from "../../ui/states.js";
import { Status } from "../../ui/status.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { words } from "../../ui/text.js";
import { Values } from "../../ui/values.js";
import { actionChoices } from "./actions.js";

const periods = { 1: "Last day", 7: "Last 7 days", 30: "Last 30 days" };

export function AuditPage(): ReactNode {
  const refusal = useRefusal()("readAudit");
  return (
    <Page title="Audit log">
      <div className="card">{refusal ? <Forbidden reason={refusal} /> : <Entries />}</div>
    </Page>
  );
}

function Entries(): ReactNode {
  const [{ actor, action, target, outcome, days = "", cursor }] = useParams();
  const filter = { actor, action, target, outcome: outcome as AuditFilter["outcome"], cursor };
  const query = useAuditEntries(filter, days in periods ? Number(days) : undefined);
  // The dialog is not part of its row, since new entries push that off the page.
  const [opened, setOpened] = useState<AuditEntry>();

  const columns: Column<AuditEntry>[] = [
    { name: "When", looks: "under muted", cell: timeOf },
    { name: "Who", looks: "under", cell: (entry) => <Who entry={entry} /> },
    {
      name: "Action",
      looks: "lead",
      cell: (entry) => (
        <>
          <span className="name">{nameOfAction(entry)}</span> {entry.outcome === "refused" && <Status of="refused" />}
        </>
      ),
    },
    { name: "Target", looks: "under grow", cell: (entry) => <Target entry={entry} /> },
    actionsColumn((entry) => (
      <Button look="quiet" label={`Details of entry ${entry.id}`} onClick={() => setOpened(entry)}>
        Details
      </Button>
    )),
  ];
  const empty = (
    <>
      No entry matches. A name must be given whole, with its capitals. <Link href="/audit">Clear the filters</Link>
    </>
  );
  return (
    <>
      <div className="toolbar">
        <TextFilter param="actor" label="Who (exact name)" onEnter />
        <TextFilter param="target" label="Target (exact name or ID)" onEnter />
        <ChoiceFilter param="action" label="Any action" choices={actionChoices} />
        <ChoiceFilter param="outcome" label="Any outcome" choices={choicesOf(["allowed", "refused"])} />
        <ChoiceFilter param="days" label="Any time" choices={periods} />
      </div>
      <PagedTable query={query} columns={columns} keyOf={({ id }) => id} empty={empty} />
      {opened && <Details entry={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}

function nameOfAction({ action }: AuditEntry): string {
  return actionChoices[action] ?? action;
}

function timeOf({ time }: AuditEntry): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

function Who({ entry: { actor, via } }: { entry: AuditEntry }): ReactNode {
  const rollout = /^rollout (rol_\w+)$/.exec(via ?? "")?.[1];
  return (
    <>
      {actor.name} {actor.owner !== actor.name && <span className="muted">of {actor.owner} </span>}
      {via && <span className="muted">via {rollout ? <Link href={`/rollouts/${rollout}`}>a rollout</Link> : via}</span>}
    </>
  );
}

function Target({ entry }: { entry: AuditEntry }): ReactNode {
  const name = entry.targetName ?? entry.target;
  const path = pathOfTarget(entry);
  if (!name) return null;
  return (
    <div className="clip" title={entry.target}>
      {path ? <Link href={path}>{name}</Link> : name}
    </div>
  );
}

function pathOfTarget({ action, target, details }: AuditEntry): string | undefined {
  if (typeof details.deployment === "string") return `/deployments/${details.deployment}`;
  if (target.includes("/")) return `/stacks/${target}`;
  if (action.startsWith("rollout.") && target) return `/rollouts/${target}`;
  return action.startsWith("version.") ? `/programs/${target}` : undefined;
}

function Details({ entry, onClose }: { entry: AuditEntry; onClose: () => void }): ReactNode {
  const { actor, address, target, details } = entry;
  const about = { When: timeOf(entry), Who: actor.name, "Token used": actor.tokenId, From: address, Target: target };
  const values = { ...pickBy(about, Boolean), ...mapKeys(details, (_value, key) => words(key)) } as JsonObject;
  return (
    <InfoDialog title={nameOfAction(entry) + (entry.outcome === "refused" ? " (refused)" : "")} onClose={onClose}>
      <Values values={values} />
    </InfoDialog>
  );
}
