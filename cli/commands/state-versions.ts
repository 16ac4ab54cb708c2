// The commands that list and compare the kept versions of a state in the store.
import { parseUrn } from "../../model/names.js";
import type { StateDifference, StateVersion } from "../../model/state/versions.js";
import { connect, readUpTo } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { usageError } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { signOf } from "../view/deployment.js";
import { differenceLines } from "../view/resource.js";
import { countOf, indent, listTable, plain, printJson, say } from "../view/text.js";

const NO_STATE_VERSIONS = "The store has no version of this state. `stackyard state move` brings it there.";
const stepByDifference = { added: "create", removed: "delete", changed: "update" };

export async function list(stack: string, flags: ApiFlags & ListFlags & { limit?: number }): Promise<void> {
  const client = connect(flags);
  const { items } = await readUpTo(flags.limit ?? 50, (page) => client.stateVersions(stack, page));
  const columns = [
    "version",
    "current",
    "kind",
    "status",
    "startedAt",
    "by",
    "resources",
    "bytes",
    "deploymentId",
    "message",
    "flaw",
  ] as const;
  printList(items, flags, { lines: stateVersionTable, columns });
}

function stateVersionTable(items: StateVersion[]): string[] {
  const rows = items.map(({ version, current, kind, status, flaw, resources, startedAt, by, deploymentId }) => [
    current ? `${version} (current)` : String(version),
    kind,
    flaw ? "damaged" : status,
    String(resources ?? ""),
    startedAt,
    by ?? "",
    deploymentId,
  ]);
  return listTable(["VERSION", "KIND", "STATUS", "RESOURCES", "STARTED", "BY", "DEPLOYMENT"], rows, NO_STATE_VERSIONS);
}

export async function diff(stack: string, flags: ApiFlags & { from?: number; to?: number }): Promise<void> {
  const client = connect(flags);
  const to = flags.to ?? (await client.stateVersions(stack, { limit: 1 })).items[0]?.version;
  if (to === undefined) throw usageError(NO_STATE_VERSIONS);
  const comparison = await client.compareState(stack, to, { from: flags.from });
  if (flags.json) return printJson(comparison);
  const { from, resources } = comparison;
  say(
    `From version ${from} to ${to}: ${countOf(resources.length, "difference")}`,
    ...indent(resources.flatMap(linesOf)),
  );
}

function linesOf({ urn, type, op, properties }: StateDifference): string[] {
  const name = plain(`${type} ${parseUrn(urn).name}`);
  return [`${signOf(stepByDifference[op])} ${op} ${name}`, ...indent(indent(differenceLines(properties)))];
}
