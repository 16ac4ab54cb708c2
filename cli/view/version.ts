import type { SourceStatus, SyncResult } from "../../model/sources/source.js";
import type { Version } from "../../model/versions/versions.js";
import { indent, paint, plain, shorten, table, toTheSecond } from "./text.js";

const commitLength = 8;
const longestSubject = 60;

export function versionTable(versions: Version[]): string[] {
  const rows = versions.map((version) => [
    version.id,
    version.commit?.slice(0, commitLength) ?? "",
    toTheSecond(version.createdAt),
    String(version.stacks),
    version.author?.replace(/ <.*/, "") ?? "",
    shorten(version.subject ?? "", longestSubject),
    describeNotes(version),
  ]);
  const errors = versions.flatMap(({ id, error }) => errorLines(`${id} does not compile`, error));
  return [...table([["VERSION", "COMMIT", "CREATED", "STACKS", "AUTHOR", "SUBJECT", "NOTES"], ...rows]), ...errors];
}

function describeNotes({ tags, current, latest, block }: Version): string {
  const notes = [...tags];
  if (current) notes.push("current");
  if (latest) notes.push("latest");
  if (block) notes.push(`BLOCKED by ${block.by}: ${block.reason}`);
  return notes.join(", ");
}

export function sourceLines(source: SourceStatus): string[] {
  const { name, location, ref, follow, commit, syncedAt, programs } = source;
  const facts = [ref && `ref ${ref}`, commit && `commit ${commit.slice(0, commitLength)}`, follow && "follows"];
  facts.push(syncedAt ? `read at ${syncedAt}` : "never read");
  const rows = programs.map((program) => [program.name, `latest ${program.latest}`, `current ${program.current}`]);
  const details = [
    ...table(rows),
    ...errorLines("The last sync failed", source.error),
    ...errorLines("Pull requests", source.pullRequestError),
    ...programs.flatMap((program) => errorLines(`${program.name} was not rolled out`, program.rolloutError)),
  ];
  return [plain(`${name}: ${location} (${facts.filter(Boolean).join(", ")})`), ...indent(details)];
}

export function foundLines({ found }: SyncResult): string[] {
  if (found.length === 0) return ["It found no new code."];
  return found.map(({ program, name, subject }) =>
    plain(`It found ${name} of ${program}${subject ? `: ${subject}` : ""}`),
  );
}

function errorLines(title: string, error: string | null): string[] {
  return error === null ? [] : [paint("red", `${title}:`), ...indent(plain(error).split("\n"))];
}
