// The commands about shared values.
import type { JsonObject } from "../../model/json.js";
import type { SharedPatch } from "../../model/shared-values/shared-values.js";
import { confirm } from "../confirm.js";
import { connect, readAll } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { SetFlags } from "../declare/shared-values.js";
import { readValues, schemaOfMatching } from "../request.js";
import { printList, type ListFlags } from "../view/csv.js";
import { outputTable } from "../view/deployment.js";
import { sharedTable, sharedUseTable } from "../view/fleet.js";
import { printJson, printResult, say } from "../view/text.js";

export async function list(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).sharedSets();
  printResult(flags, items, sharedTable(items));
}

export async function show(name: string, flags: ApiFlags & { showSecrets?: boolean }): Promise<void> {
  const set = await connect(flags).sharedSet(name, { showSecrets: flags.showSecrets });
  printResult(flags, set, [...sharedTable([set]), ...outputTable(set.values ?? {})]);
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
  const schema = (): Promise<JsonObject | null> => schemaOfMatching(client, filter);
  const { inputs, set, secrets, config } = await readValues(flags, schema);
  const saved = await client.share(name, { ...scope, inputs, set, secrets, config });
  if (flags.json) return printJson(saved);
  const given = Object.entries(filter).flatMap(([flag, value]) => (value ? `--${flag} '${value}'` : []));
  say(
    ...sharedTable([saved]),
    "",
    `Each stack gets them with its next update. To update them now: stackyard rollout ${given.join(" ")}`,
  );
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
  printList(items, flags, { lines: sharedUseTable, columns: ["project", "stack", "status", "overrides"] });
}
