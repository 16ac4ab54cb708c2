import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { printList, type ListFlags } from "../view/csv.js";
import { listTable } from "../view/text.js";

export async function list(flags: ApiFlags & ListFlags & { by?: string; stale?: boolean }): Promise<void> {
  const client = connect(flags);
  const items = await readAll((page) => client.tenants({ by: flags.by, stale: flags.stale, ...page }));
  const rows = items.map(({ name, stacks, stale }) => [name, String(stacks), String(stale)]);
  const lines = (): string[] => listTable(["TENANT", "STACKS", "STALE"], rows, "There are no such tenants.");
  printList(items, flags, { lines, columns: ["name", "stacks", "stale"] });
}
