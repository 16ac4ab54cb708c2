// When Stackyard may change stacks by itself: outside every freeze, and within each stack's window.
import type { ReactNode } from "react";
import type { Freeze, WindowUse } from "stackyard/client";
import { useCreateFreeze, useFreezes, useLiftFreeze, useWindows } from "../../data/windows.js";
import { TextField } from "../../form/fields.js";
import { textOf, type Once } from "../../form/form.js";
import { Ask } from "../../ui/confirmation.js";
import { Card, Page } from "../../ui/page.js";
import { StackNames } from "../../ui/stack-names.js";
import { Status } from "../../ui/status.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { count } from "../../ui/text.js";
import { dateAndTime, isOn } from "./freeze-note.js";

const HOUR_MINUTES = 60;

const freezeColumns: Column<Freeze>[] = [
  { name: "Why", looks: "lead grow wraps", cell: ({ reason }) => reason },
  {
    name: "Status",
    cell: (freeze) => (isOn(freeze) ? <Status of="held">On now</Status> : <Status of="planned" />),
  },
  { name: "When", looks: "under", cell: ({ from, until }) => `${dateAndTime(from)} to ${dateAndTime(until)}` },
  { name: "By", looks: "wide", cell: ({ createdBy }) => createdBy },
  actionsColumn((freeze) => <Lift freeze={freeze} />),
];

const windowColumns: Column<WindowUse>[] = [
  {
    name: "Opens next",
    looks: "lead",
    cell: ({ opensAt }) => (opensAt ? dateAndTime(opensAt) : <Status of="allowed">Open now</Status>),
  },
  {
    name: "For",
    cell: ({ window: { minutes } }) =>
      minutes % HOUR_MINUTES === 0 ? count(minutes / HOUR_MINUTES, "hour") : count(minutes, "minute"),
  },
  {
    name: "Schedule",
    looks: "under",
    cell: ({ window: { cron, timezone } }) => (
      <>
        <code>{cron}</code> <span className="muted">{timezone}</span>
      </>
    ),
  },
  { name: "Stacks", looks: "under grow wraps", cell: ({ stacks }) => <StackNames stacks={stacks} /> },
];

export function WindowsPage(): ReactNode {
  return (
    <Page title="Windows and freezes" actions={<NewFreeze />}>
      <p className="muted">
        Rollouts, drift repairs and expiry wait for a stack's window, and for the end of a freeze. Deploying one stack
        by hand and rolling back do not wait.
      </p>
      <Card title="Freezes">
        <PagedTable
          query={useFreezes()}
          columns={freezeColumns}
          keyOf={({ id }) => id}
          empty="No freeze is on, or planned."
        />
      </Card>
      <Card title="Maintenance windows">
        <PagedTable
          query={useWindows()}
          columns={windowColumns}
          keyOf={({ window }) => JSON.stringify(window)}
          empty="No stack has a window. You can give it one in its settings."
        />
      </Card>
    </Page>
  );
}

/** The field has the time in the browser's zone. */
function instantOf(data: FormData, name: string): string | undefined {
  const text = textOf(data, name);
  return text && new Date(text).toISOString();
}

function NewFreeze(): ReactNode {
  const create = useCreateFreeze();
  function submit(data: FormData, once: Once): Promise<unknown> {
    const times = { from: instantOf(data, "from"), until: instantOf(data, "until") ?? "" };
    return create.mutateAsync({ request: { reason: textOf(data, "reason") ?? "", ...times }, ...once() });
  }
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const time = { type: "datetime-local", max: "9999-12-31T00:00" };
  return (
    <Ask
      button="New freeze"
      look="primary"
      title="Freeze all stacks?"
      confirm="Freeze"
      needs="manageAll"
      onSubmit={submit}
    >
      <p>
        Rollouts, drift repairs and expiry will start no deployment until it ends. Those that are running will finish.
      </p>
      <TextField name="reason" label="Why" hint="Everybody who waits is told this." maxLength={1000} required />
      <div className="fields">
        <TextField name="from" label="From" hint="Leave it empty to start now." {...time} />
        <TextField name="until" label="Until" hint={`In your time zone, ${zone}`} required {...time} />
      </div>
    </Ask>
  );
}

function Lift({ freeze }: { freeze: Freeze }): ReactNode {
  const lift = useLiftFreeze(freeze.id);
  return (
    <Ask
      button="Lift"
      label={`Lift ${freeze.reason}`}
      look="quiet"
      title="Lift this freeze?"
      needs="liftFreeze"
      onSubmit={() => lift.mutateAsync()}
    >
      <p>
        {freeze.createdBy}: {freeze.reason}
      </p>
      <p>
        {isOn(freeze)
          ? "The rollouts, drift repairs and expiry that wait only for it will go ahead."
          : "It has not started, so nothing waits for it yet."}
      </p>
    </Ask>
  );
}
