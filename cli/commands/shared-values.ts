// The commands about shared values.
import { stackIdOf } from "../../model/names.js";
import type { SharedPatch, SharedSet } from "../../model/shared-values/shared-values.js";
import { confirm } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { SetFlags } from "../declare/shared-values.js";
import { asFlags, readValues, schemaOfMatching } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { outputTable } from "../view/deployment.js";
import { describeScope } from "../view/rollout.js";
import { listTable, printResult } from "../view/text.js";

export async function list(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).sharedSets();
  printResult(flags, items, sharedTable(items));
}

export async function show(name: string, flags: ApiFlags & { showSecrets?: boolean }): Promise<void> {
  const set = await connect(flags).sharedSet(name, { showSecrets: flags.showSecrets });
  printResult(flags, set, [...sharedTable([set]), ...outputTable(set.values ?? {})]);
}

function sharedTable(sets: SharedSet[]): string[] {
  const rows = sets.map((set) => {
    const keys = Object.entries(set.keys).flatMap(([part, names]) => names.map((name) => `${part}.${name}`));
    return [set.name, describeScope(set), `${set.updatedAt} by ${set.updatedBy}`, keys.join(", ")];
  });
  return listTable(["NAME", "STACKS", "CHANGED", "KEYS"], rows, "There are no shared values.");
}

export async function change(name: string, flags: SetFlags): Promise<void> {
  const client = connect(flags);
  const scope: Pick<SharedPatch, "selector" | "project" | "program"> = {};
  // False comes from a flag's `--no-` form.
  for (const part of ["selector", "project", "program"] as const) {
    if (flags[part] !== undefined) scope[part] = flags[part] === false ? null : flags[part];
  }
  const earlier = (await client.sharedSets()).items.find((set) => set.name === name);
  const { selector, project, program } = { ...earlier, ...scope };
  const filter = { selector: selector ?? undefined, project: project ?? undefined, program: program ?? undefined };
  const { inputs, set, secrets, config } = await readValues(flags, () => schemaOfMatching(client, filter));
  const saved = await client.share(name, { ...scope, inputs, set, secrets, config });
  const rollout = `stackyard rollout ${asFlags(filter).join(" ")}`;
  const advice = `Each stack gets them with its next update. To update them now: ${rollout}`;
  printResult(flags, saved, [...sharedTable([saved]), "", advice]);
}

export async function remove(name: string, flags: ApiFlags & { yes?: boolean }): Promise<void> {
  const client = connect(flags);
  await confirm(`Delete the shared values "${name}"? Each stack loses them with its next update.`, flags);
  const deleted = await client.unshare(name);
  printResult(flags, deleted, `Deleted the shared values "${name}".`);
}

export async function stacks(name: string, flags: ApiFlags & ListFlags & { pending?: boolean }): Promise<void> {
  const client = connect(flags);
  const items = await readAll((page) => client.sharedStacks(name, { pending: flags.pending, ...page }));
  const rows = items.map((use) => [stackIdOf(use), use.status, use.overrides.join(", ")]);
  const lines = (): string[] => listTable(["STACK", "STATUS", "ITS OWN VALUES"], rows, "There are no such stacks.");
  printList(items, flags, { lines, columns: ["project", "stack", "status", "overrides"] });
}
