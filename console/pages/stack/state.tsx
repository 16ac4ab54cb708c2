// Where a stack's state is kept, and its state versions in the store.
import type { ReactNode } from "react";
import type { Stack, StateVersion } from "stackyard/client";
import { Link } from "wouter";
import { idOf, useParams } from "../../data/address.js";
import { openDeployment } from "../../data/deployments.js";
import { useMoveState, useStateVersions } from "../../data/stack.js";
import { TextField } from "../../form/fields.js";
import { textOf } from "../../form/form.js";
import { Button } from "../../ui/button.js";
import { Ask } from "../../ui/confirmation.js";
import { Card, Facts } from "../../ui/page.js";
import { Note, Status } from "../../ui/status.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { Time } from "../../ui/text.js";
import { Restore } from "./planned-edit.js";
import { StateDiff } from "./state-diff.js";

const STORE = "stackyard";

const makers: Record<StateVersion["kind"], string> = {
  create: "Stack created",
  update: "Deploy",
  refresh: "Refresh",
  destroy: "Destroy",
  import: "State edit",
  move: "State move",
};

export function StackState({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  const [{ cursor, version: compared, from }, change] = useParams();
  const query = useStateVersions(id, cursor);
  const isInStore = stack.backend === STORE;
  const flaw = query.data?.items.find(({ current }) => current)?.flaw;
  const columns: Column<StateVersion>[] = [
    {
      name: "Version",
      looks: "lead",
      cell: (row) => (
        <>
          {row.version} {row.current && <span className="tag">current</span>}
        </>
      ),
    },
    {
      name: "Made by",
      looks: "under",
      cell: ({ kind, deploymentId }) => <Link href={`/deployments/${deploymentId}`}>{makers[kind]}</Link>,
    },
    {
      name: "Status",
      looks: "wide",
      cell: ({ status, flaw }) => <Status of={flaw ? "failed" : status}>{flaw ? "Damaged" : undefined}</Status>,
    },
    { name: "Resources", looks: "wide", cell: ({ resources }) => resources },
    { name: "Who", looks: "wide grow", cell: ({ by }) => by },
    { name: "When", looks: "under", cell: ({ startedAt }) => <Time at={startedAt} /> },
    actionsColumn((row) => (
      <>
        {isInStore && !row.current && !row.flaw && row.finishedAt && (
          <Restore
            stack={stack}
            to={row.version}
            button="Restore"
            label={`Restore version ${row.version}`}
            look="quiet"
          />
        )}
        <Button
          look="quiet"
          label={`Changes of version ${row.version}`}
          needs="readSecrets"
          on={stack}
          onClick={() => change({ cursor, version: String(row.version), from: undefined })}
        >
          Changes
        </Button>
      </>
    )),
  ];
  return (
    <>
      {flaw && (
        <Note tone="bad" title="The state is damaged, so no deploy can start">
          <p className="message">{flaw}</p>
          <p>Restore an earlier version.</p>
        </Note>
      )}
      <Card title="Backend" actions={<Move stack={stack} />}>
        <Facts facts={{ "Kept in": isInStore ? "Stackyard's store" : (stack.backend ?? "No backend yet") }} />
      </Card>
      {compared && <StateDiff id={id} to={Number(compared)} from={from ? Number(from) : undefined} />}
      <Card title="Versions">
        <PagedTable
          query={query}
          columns={columns}
          keyOf={(row) => String(row.version)}
          empty="Move the state to Stackyard's store, and each deploy leaves a version here."
        />
      </Card>
    </>
  );
}

function Move({ stack }: { stack: Stack }): ReactNode {
  const id = idOf(stack);
  const move = useMoveState(id);
  return (
    <Ask
      button="Move"
      title={`Move the state of ${id}`}
      needs="deploy"
      on={stack}
      onSubmit={(data, once) =>
        openDeployment(move.mutateAsync({ request: { to: textOf(data, "to") ?? "" }, ...once() }))
      }
    >
      <p>The state is copied, and the copy is verified before the stack uses it. The original stays as it is.</p>
      <TextField
        name="to"
        label="Move it to"
        defaultValue={stack.backend === STORE ? "" : STORE}
        placeholder="s3://bucket"
        required
        hint="Type stackyard for Stackyard's own store, or the address of a backend that the workers know."
      />
    </Ask>
  );
}
