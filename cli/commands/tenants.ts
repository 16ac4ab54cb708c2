import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import { printList, type ListFlags } from "../view/csv.js";
import { tenantTable } from "../view/fleet.js";

export async function list(flags: ApiFlags & ListFlags & { by?: string; stale?: boolean }): Promise<void> {
  const client = connect(flags);
  const items = await readAll((page) => client.tenants({ by: flags.by, stale: flags.stale, ...page }));
  printList(items, flags, { lines: tenantTable, columns: ["name", "stacks", "stale"] });
}
