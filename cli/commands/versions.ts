// The commands about sources and versions.
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { printList, type ListFlags } from "../view/csv.js";
import { countOf, printJson, printResult, say } from "../view/text.js";
import { foundLines, sourceLines, versionTable } from "../view/version.js";

export async function sources(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).sources();
  printResult(flags, items, items.length > 0 ? items.flatMap(sourceLines) : ["There are no sources."]);
}

export async function sync(name: string, flags: ApiFlags): Promise<void> {
  const source = await connect(flags).sync(name);
  printResult(flags, source, [...sourceLines(source), ...foundLines(source)]);
}

export async function versions(program: string, flags: ApiFlags & ListFlags & { limit?: number }): Promise<void> {
  const client = connect(flags);
  const { limit } = flags;
  const items =
    limit === undefined
      ? await readAll((page) => client.versions(program, page))
      : (await client.versions(program, { limit })).items;
  const columns = ["id", "commit", "createdAt", "stacks", "author", "subject", "current", "latest", "blocked"] as const;
  printList(items, flags, { lines: versionTable, columns });
}

export async function promote(program: string, ref: string, flags: ApiFlags): Promise<void> {
  const version = await connect(flags).promote(program, ref);
  const advice = `To move the others: stackyard rollout --program ${program} --version current`;
  printResult(flags, version, [`New stacks of ${program} get ${version.id}.`, advice]);
}

export async function block(program: string, ref: string, flags: ApiFlags & { reason: string }): Promise<void> {
  const version = await connect(flags).block(program, ref, flags.reason);
  if (flags.json) return printJson(version);
  const kept = version.stacks > 0 ? ` It keeps running on ${countOf(version.stacks, "stack")}.` : "";
  say(`${version.id} is blocked.${kept}`);
  if (version.current) say(`It is the current version, so ${program} gets no new stacks until you promote another.`);
}

export async function unblock(program: string, ref: string, flags: ApiFlags): Promise<void> {
  const version = await connect(flags).unblock(program, ref);
  printResult(flags, version, `${version.id} is no longer blocked.`);
}
