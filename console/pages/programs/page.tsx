import type { ReactNode } from "react";
import type { Version } from "stackyard/client";
import { Link } from "wouter";
import { useParams, withParams } from "../../data/address.js";
import { SLOW_MS } from "../../data/live.js";
import { useBlock, usePrograms, usePromote, useUnblock, useVersion, useVersions } from "../../data/programs.js";
import { TextField } from "../../form/fields.js";
import { textOf } from "../../form/form.js";
import { ActionButton } from "../../ui/action-button.js";
import { Ask } from "../../ui/confirmation.js";
import { NewRolloutButton, NewStackButton } from "../../ui/new-buttons.js";
import { Card, Page } from "../../ui/page.js";
import { Note, Status } from "../../ui/status.js";
import { actionsColumn, PagedTable, type Column } from "../../ui/table.js";
import { count, shortVersion, Time } from "../../ui/text.js";

const NEW_STACKS_REFUSED = "New stacks will be refused until you promote another version, unless they ask for one.";

export function ProgramPage({ name }: { name: string }): ReactNode {
  const [{ cursor }] = useParams();
  const info = usePrograms().data?.find((program) => program.name === name);
  const query = useVersions(name, cursor);
  const current = useVersion(name, "current", { every: SLOW_MS, enabled: query.isSuccess }).data;
  const columns: Column<Version>[] = [
    { name: "Version", looks: "lead", cell: (version) => <VersionMarks version={version} /> },
    {
      name: "Commit",
      looks: "under grow wraps",
      cell: ({ commit, subject, author, block }) => (
        <div>
          <p className="few-lines">
            {subject} <span className="muted">{commit && `· ${commit.slice(0, 7)} by ${author}`}</span>
          </p>
          {block && (
            <p className="bad">
              {block.by}: {block.reason}
            </p>
          )}
        </div>
      ),
    },
    { name: "Made", looks: "wide muted", cell: ({ createdAt }) => <Time at={createdAt} /> },
    {
      name: "Stacks",
      looks: "end",
      cell: ({ id, stacks }) => (
        <Link
          href={withParams("/stacks", { version: id })}
          aria-label={`${count(stacks, "stack")} on ${shortVersion(id)}`}
        >
          {stacks.toLocaleString("en")}
        </Link>
      ),
    },
    actionsColumn((version) => <VersionActions version={version} />),
  ];
  return (
    <Page
      title={name}
      parent={{ href: "/programs", name: "Programs" }}
      badges={info && <span className="tag">{info.kind}</span>}
      actions={<NewStackButton program={name} />}
    >
      {info?.description && <p className="muted">{info.description}</p>}
      {info?.error && (
        <Note tone="bad" title="This program cannot be loaded">
          <pre>{info.error}</pre>
        </Note>
      )}
      {current?.blocked && (
        <Note tone="bad" title="Its current version is blocked">
          <p>{NEW_STACKS_REFUSED}</p>
        </Note>
      )}
      <Card title="Versions">
        <PagedTable query={query} columns={columns} keyOf={({ id }) => id} empty="It has no more versions." />
      </Card>
    </Page>
  );
}

function VersionMarks({ version: { id, tags, current, latest, blocked, error } }: { version: Version }): ReactNode {
  const marks = [...tags, current && "current", latest && "latest"].filter((mark) => mark !== false);
  return (
    <>
      <code title={id}>{shortVersion(id)}</code>{" "}
      {marks.map((mark) => (
        <span key={mark} className="tag">
          {mark}
        </span>
      ))}
      {blocked && <Status of="blocked" />}
      {error && (
        <Note tone="bad" title="It does not compile">
          <pre>{error}</pre>
        </Note>
      )}
    </>
  );
}

function VersionActions({ version }: { version: Version }): ReactNode {
  const { id, program, tags, current, blocked, stacks } = version;
  const name = `${tags[0] ?? shortVersion(id)} of ${program}`;
  const promote = usePromote(version);
  const block = useBlock(version);
  const unblock = useUnblock(version);
  if (blocked)
    return (
      <ActionButton look="quiet" label={`Unblock ${name}`} act={() => unblock.mutateAsync()} needs="release">
        Unblock
      </ActionButton>
    );
  return (
    <>
      {!current && (
        <Ask
          button="Promote"
          label={`Promote ${name}`}
          look="quiet"
          title={`Promote ${name}?`}
          needs="release"
          onSubmit={() => promote.mutateAsync()}
        >
          <p>New stacks will get it from now on. The stacks that you have keep their versions.</p>
        </Ask>
      )}
      <Ask
        button="Block"
        label={`Block ${name}`}
        look="quiet"
        title={`Block ${name}?`}
        isDestructive
        needs="release"
        onSubmit={(data) => block.mutateAsync(textOf(data, "reason") ?? "")}
      >
        {current && (
          <Note tone="bad" title="This is the version that new stacks get">
            <p>{NEW_STACKS_REFUSED}</p>
          </Note>
        )}
        <p>
          No stack can move to it, not even by a rollback or a deployment that is already queued.
          {stacks > 0 && ` It stays on the ${count(stacks, "stack")} that it is on.`}
        </p>
        <TextField name="reason" label="Why" required />
      </Ask>
      <NewRolloutButton look="quiet" label={`Roll out ${name}`} params={{ program, version: id }}>
        Roll out
      </NewRolloutButton>
    </>
  );
}
