// The commands that put a stack right after a fault: its possible orphans, its lock, and a state that is gone.
import { stackIdOf } from "../../model/names.js";
import { confirm } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { stackOfUrn } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { orphanAdvice } from "../view/deployment.js";
import { follow } from "../view/follow.js";
import { printResult, table } from "../view/text.js";

export async function orphans(stack: string | undefined, flags: ApiFlags & ListFlags): Promise<void> {
  const client = connect(flags);
  const items = await readAll((page) => client.orphans(stack, page));
  const rows = items.map((orphan) => [stackIdOf(orphan), orphan.foundAt, orphan.urn]);
  const lines = (): string[] =>
    rows.length > 0
      ? [...table([["STACK", "FOUND", "URN"], ...rows]), "", ...orphanAdvice]
      : ["There are no possible orphans."];
  printList(items, flags, { lines, columns: ["project", "stack", "foundAt", "deploymentId", "type", "urn"] });
}

export async function adopt(urn: string, id: string, flags: ApiFlags): Promise<number> {
  const client = connect(flags);
  return follow(client, await client.adopt(stackOfUrn(urn), urn, id), flags);
}

export async function dismiss(urn: string, flags: ApiFlags): Promise<void> {
  const client = connect(flags);
  const stack = stackOfUrn(urn);
  const { items: remaining } = await client.dismiss(stack, urn);
  printResult(flags, remaining, `Dismissed. Possible orphans left on ${stack}: ${remaining.length}`);
}

export async function unlock(stack: string, flags: ApiFlags & { yes?: boolean }): Promise<number> {
  const client = connect(flags);
  const warning = `If the lock's holder is still running, the state of ${stack} can lose resources.`;
  await confirm(`${warning} Remove the lock?`, flags);
  return follow(client, await client.unlock(stack), flags);
}

export async function forget(stack: string, flags: ApiFlags & { yes?: boolean }): Promise<number> {
  const client = connect(flags);
  const warning = `Stackyard will drop the inputs, secrets and settings of ${stack}. Any resources that it has stay in their cloud.`;
  await confirm(`${warning} Forget it?`, flags);
  return follow(client, await client.forget(stack), flags);
}
