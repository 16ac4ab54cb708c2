// The commands about sources and versions.
import { all } from "../../client/sdk/client.js";
import { connect, largestPage, type ApiFlags } from "../connect.js";
import { plainView, printList, type ListFlags } from "../view/csv.js";
import { countOf, printJson, say } from "../view/text.js";
import { sourceLines, versionTable } from "../view/version.js";

export async function sources(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).sources();
  if (flags.json) printJson(items);
  else say(...(items.length > 0 ? items.flatMap(sourceLines) : ["There are no sources."]));
}

export async function sync(name: string, flags: ApiFlags): Promise<void> {
  const source = await connect(flags).sync(name);
  if (flags.json) printJson(source);
  else say(...sourceLines(source));
}

export async function versions(program: string, flags: ApiFlags & ListFlags & { limit?: number }): Promise<void> {
  const client = connect(flags);
  const { limit } = flags;
  const items =
    limit === undefined
      ? await all((cursor) => client.versions(program, { cursor, limit: largestPage }))
      : (await client.versions(program, { limit })).items;
  printList(
    items,
    flags,
    plainView(versionTable, [
      "id",
      "commit",
      "createdAt",
      "stacks",
      "author",
      "subject",
      "current",
      "latest",
      "blocked",
    ]),
  );
}

export async function promote(program: string, ref: string, flags: ApiFlags): Promise<void> {
  const version = await connect(flags).promote(program, ref);
  if (flags.json) return printJson(version);
  say(
    `New stacks of ${program} get ${version.id}.`,
    `To move the others: stackyard rollout --program ${program} --version current`,
  );
}

export async function block(program: string, ref: string, flags: ApiFlags & { reason: string }): Promise<void> {
  const version = await connect(flags).block(program, ref, flags.reason);
  if (flags.json) return printJson(version);
  say(`${version.id} is blocked. It stays on the ${countOf(version.stacks, "stack")} that it is on.`);
  if (version.current) say(`It is the current version, so ${program} gets no new stacks until you promote another.`);
}

export async function unblock(program: string, ref: string, flags: ApiFlags): Promise<void> {
  const version = await connect(flags).unblock(program, ref);
  if (flags.json) printJson(version);
  else say(`${version.id} is not blocked.`);
}
