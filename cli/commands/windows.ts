// The commands about freezes, and passing a freeze or a window.
import { connect, type ApiFlags } from "../connect.js";
import { usageError } from "../request.js";
import { freezeTable } from "../view/fleet.js";
import { printJson, say } from "../view/text.js";

export async function freeze(
  flags: ApiFlags & { reason: string; from?: string; until?: string; for?: number },
): Promise<void> {
  const { reason, from } = flags;
  const start = from === undefined ? Date.now() : Date.parse(from);
  if (Number.isNaN(start)) throw usageError("--from takes a time such as 2027-01-04T08:00:00Z.");
  const until = flags.for === undefined ? flags.until : new Date(start + flags.for * 1000).toISOString();
  if (until === undefined) throw usageError("Give --until or --for.");
  const made = await connect(flags).freeze({ reason, from, until });
  if (flags.json) printJson(made);
  else say(...freezeTable([made]));
}

export async function freezes(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).freezes();
  if (flags.json) printJson(items);
  else say(...freezeTable(items));
}

export async function lift(id: string, flags: ApiFlags): Promise<void> {
  const lifted = await connect(flags).liftFreeze(id);
  if (flags.json) printJson(lifted);
  else say(`${id} is lifted.`);
}

export async function override(id: string, flags: ApiFlags & { reason: string }): Promise<void> {
  const client = connect(flags);
  const result = await (id.startsWith("rol_")
    ? client.overrideRollout(id, flags.reason)
    : client.override(id, flags.reason));
  if (flags.json) printJson(result);
  else say(`${id} passes windows and freezes.`);
}
