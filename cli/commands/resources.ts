// The commands that show resources, their history, and how two deployments differ.
import type { Stackyard } from "../../client/sdk/client.js";
import { StackyardError } from "../../model/errors.js";
import { parseStackId } from "../../model/names.js";
import { connect, isStackId, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { SearchFlags } from "../declare/state.js";
import { stackOfUrn } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { differenceLines, historyLines, resourceTable } from "../view/resource.js";
import { indent, printJson, say } from "../view/text.js";

export async function resources(stack: string | undefined, flags: SearchFlags): Promise<void> {
  const client = connect(flags);
  const { project, type, id, search: q } = flags;
  const items = await readAll((page) =>
    stack === undefined
      ? client.resources({ type, id, q, project, ...page })
      : client.stackResources(stack, { type, id, q, ...page }),
  );
  const columns = ["project", "stack", "type", "name", "id", "protect", "external", "urn", "parent"] as const;
  printList(items, flags, { lines: resourceTable, columns });
}

export async function history(reference: string, flags: ApiFlags & ListFlags & { limit?: number }): Promise<void> {
  const urn = reference.startsWith("urn:") ? reference : undefined;
  const { items } = await connect(flags).history(urn ? stackOfUrn(urn) : reference, { urn, limit: flags.limit });
  const columns = ["time", "deploymentId", "step", "requestedBy", "message", "op", "urn", "properties"] as const;
  printList(items, flags, { lines: historyLines, columns });
}

/** With one deployment, it is compared with the last good `up` before it. */
export async function compare(first: string, second: string | undefined, flags: ApiFlags): Promise<void> {
  const client = connect(flags);
  const to = await upOf(client, second ?? first);
  const comparison = await client.compare(to, { from: second === undefined ? undefined : await upOf(client, first) });
  if (flags.json) return printJson(comparison);
  const lines = differenceLines(comparison.differences);
  say(`From ${comparison.from} to ${comparison.to}:`, ...indent(lines.length > 0 ? lines : ["no difference"]));
}

/** The ID of a deployment. A stack's ID stands for its last `up`. */
async function upOf(client: Stackyard, reference: string): Promise<string> {
  if (!isStackId(reference)) return reference;
  const [last] = (await client.deployments({ ...parseStackId(reference), operation: "up", limit: 1 })).items;
  if (!last) throw new StackyardError("not_found", `${reference} has never been deployed.`);
  return last.id;
}
