import type { ReactNode } from "react";
import { Link } from "wouter";
import { useVersion } from "../../data/programs.js";
import { useMay } from "../../data/rights.js";
import { shortVersion } from "../../ui/text.js";

/** Names a version by its short ID, its tags, and the subject of its commit. */
export function VersionName({ program, id }: { program: string; id: string }): ReactNode {
  const { data } = useVersion(program, id, { enabled: useMay("read") });
  return (
    <>
      <Link href={`/programs/${program}`} title={id}>
        <code>{shortVersion(id)}</code>
      </Link>{" "}
      {data?.tags.map((tag) => (
        <span key={tag} className="tag">
          {tag}
        </span>
      ))}
      {data?.blocked && <span className="tag bad">blocked</span>}
      {data?.commit && (
        <span className="commit">
          {data.subject}{" "}
          <span className="muted">
            · commit {data.commit.slice(0, 7)} by {data.author}
          </span>
        </span>
      )}
    </>
  );
}

/** For a list: the version's tag if it has one, and otherwise its short ID. */
export function VersionTag({ program, id }: { program: string; id: string }): ReactNode {
  const { data } = useVersion(program, id, { enabled: useMay("read") });
  return <span title={data?.subject ?? undefined}>{data?.tags[0] ?? <code>{shortVersion(id)}</code>}</span>;
}
