import type { ReactNode } from "react";
import type { SourceStatus, SyncResult } from "stackyard/client";
import { Link } from "wouter";
import { useSources, useSync } from "../data/programs.js";
import { ActionButton } from "../ui/action-button.js";
import { Card, Facts, Page } from "../ui/page.js";
import { Empty, Loaded } from "../ui/states.js";
import { Note, Status } from "../ui/status.js";
import { count, Time } from "../ui/text.js";

export function SourcesPage(): ReactNode {
  const query = useSources();
  const empty = (
    <div className="card">
      <Empty>
        There are no sources. Add a git repository under <code>sources</code> in <code>stackyard.yaml</code>, and
        restart.
      </Empty>
    </div>
  );
  return (
    <Page title="Sources">
      <Loaded query={query}>
        {({ items }) =>
          items.length === 0 ? empty : items.map((source) => <Source key={source.name} source={source} />)
        }
      </Loaded>
    </Page>
  );
}

function Source({ source }: { source: SourceStatus }): ReactNode {
  const { name, kind, location, ref, follow, commit, syncedAt, error, pullRequestError, programs } = source;
  const sync = useSync(name);
  const problems = [error, pullRequestError, ...programs.map(({ rolloutError }) => rolloutError)].filter(Boolean);
  const facts = {
    [kind === "git" ? "Repository" : "Folder"]: <code>{location}</code>,
    "Branch or tag": kind === "git" && (
      <>
        {ref ?? "The default branch"} {commit && <span className="muted">at {commit.slice(0, 7)}</span>}
      </>
    ),
    "New code": follow
      ? "Reaches a stack when that is next deployed"
      : "Reaches a stack only when somebody deploys its version",
    "Last read": <Time at={syncedAt} />,
    Programs: programs.length > 0 && (
      <div className="actions">
        {programs.map((program) => (
          <Link key={program.name} href={`/programs/${program.name}`}>
            {program.name}
          </Link>
        ))}
      </div>
    ),
    Problems:
      problems.length > 0 &&
      problems.map((problem) => (
        <pre key={problem} className="bad">
          {problem}
        </pre>
      )),
  };
  const actions = (
    <>
      {error ? <Status of="failed" /> : <Status of={syncedAt ? "synced" : "not_read_yet"} />}
      <ActionButton label={`Sync ${name}`} act={() => sync.mutateAsync()} needs="operate">
        Sync
      </ActionButton>
    </>
  );
  return (
    <Card title={name} actions={actions}>
      <div role="status">{sync.data && <Found {...sync.data} />}</div>
      <Facts facts={facts} />
    </Card>
  );
}

function Found({ found }: SyncResult): ReactNode {
  return (
    <div className="padded">
      <Note
        tone={found.length > 0 ? "good" : "idle"}
        title={found.length > 0 ? `The sync found ${count(found.length, "new version")}` : "The sync found no new code"}
      >
        {found.map(({ program, name, subject }) => (
          <p key={program}>
            <Link href={`/programs/${program}`}>
              {name} of {program}
            </Link>
            {subject && `: ${subject}`}
          </p>
        ))}
      </Note>
    </div>
  );
}
