// The commands that edit and export a stack's state, release a stack, and purge one.
import { uniq } from "es-toolkit";
import { z } from "zod";
import { readChecked } from "../../files/checked.js";
import { readInputs } from "../../files/index.js";
import { stackIdOf } from "../../model/names.js";
import { stateEditsSchema, type StateEdit, type StateRequest } from "../../model/state/request.js";
import { confirm, confirmOnStack, requireYes, willAsk } from "../confirm.js";
import { connect, isStackId } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { EditFlags } from "../declare/state.js";
import { exitCodes } from "../exit-codes.js";
import { stackOfUrn, usageError } from "../request.js";
import { follow } from "../view/follow.js";
import { countOf, printJson, printResult } from "../view/text.js";

/** The URNs say which stack is meant. */
function edit(edits: StateEdit[], flags: EditFlags): Promise<number> {
  const [stack = "", another] = uniq(edits.map(({ urn }) => stackOfUrn(urn)));
  if (another) throw usageError(`These URNs belong to ${stack} and ${another}. Edit one stack at a time.`);
  return submit(stack, { edits }, flags);
}

export function remove(urns: string[], flags: EditFlags & { id?: string; dependents?: boolean }): Promise<number> {
  const edits = urns.map((urn): StateEdit => ({ action: "remove", urn, id: flags.id, dependents: flags.dependents }));
  return edit(edits, flags);
}

export function rename(urn: string, name: string, flags: EditFlags): Promise<number> {
  return edit([{ action: "rename", urn, name }], flags);
}

export function setProtection(action: "protect" | "unprotect", urns: string[], flags: EditFlags): Promise<number> {
  const edits = urns.map((urn) => ({ action, urn }));
  return edit(edits, flags);
}

export async function importResource(
  urn: string,
  id: string,
  flags: EditFlags & { parent?: string; provider?: string; inputs?: string },
): Promise<number> {
  const { parent, provider } = flags;
  const inputs = flags.inputs === undefined ? undefined : await readInputs(flags.inputs);
  return edit([{ action: "import", urn, id, parent, provider, inputs }], flags);
}

export async function editFromFile(path: string, flags: EditFlags): Promise<number> {
  const fileSchema = z.strictObject({ edits: stateEditsSchema });
  return edit((await readChecked(path, fileSchema)).edits, flags);
}

export async function restore(id: string, flags: EditFlags & { to?: number; allowDeletes?: boolean }): Promise<number> {
  const isStack = isStackId(id);
  if (isStack !== (flags.to !== undefined)) throw usageError("Give either the ID of an edit, or a stack and --to.");
  if (isStack) return submit(id, { restoreVersion: flags.to, allowDeletes: flags.allowDeletes }, flags);
  const earlier = await connect(flags).deployment(id);
  return submit(stackIdOf(earlier), { restore: id, allowDeletes: flags.allowDeletes }, flags);
}

async function submit(stack: string, request: StateRequest, flags: EditFlags): Promise<number> {
  const client = connect(flags);
  const { message, dryRun, requireApproval } = flags;
  let from: string | undefined;
  if (!dryRun && willAsk(flags)) {
    const preview = await client.editState(stack, { ...request, dryRun: true });
    const code = await follow(client, preview, {});
    if (code !== exitCodes.succeeded) return code;
    await confirm(`Make these changes to the state of ${stack}?`, flags);
    from = preview.id;
  }
  const accepted = await client.editState(stack, { ...request, message, dryRun, requireApproval, from });
  return follow(client, accepted, flags);
}

export async function exportState(
  stack: string,
  flags: ApiFlags & { showSecrets?: boolean; at?: number },
): Promise<void> {
  printJson(await connect(flags).state(stack, { showSecrets: flags.showSecrets, version: flags.at }));
}

export async function release(stack: string, flags: EditFlags): Promise<number> {
  const client = connect(flags);
  const { message, requireApproval } = flags;
  const warning = `Stackyard will drop the inputs, secrets and settings of ${stack}. Its resources and its state stay.`;
  const ifRevision = await confirmOnStack(client, stack, `${warning} Release it?`, flags);
  return follow(client, await client.release(stack, { message, requireApproval, ifRevision }), flags);
}

export async function purge(stack: string, flags: ApiFlags & { yes?: boolean }): Promise<void> {
  const client = connect(flags);
  await requireYes(`Erase every deployment, log and change of ${stack}, for good?`, flags);
  const purged = await client.purge(stack);
  printResult(flags, purged, `${stack} is purged, with its ${countOf(purged.deployments, "deployment")}.`);
}
