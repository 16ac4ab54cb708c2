// The commands about freezes, and passing a freeze or a window.
import type { Freeze } from "../../model/windows/windows.js";
import { connect } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { FreezeFlags } from "../declare/windows.js";
import { usageError } from "../request.js";
import { nameSome } from "../view/rollout.js";
import { listTable, printResult } from "../view/text.js";

export async function freeze(flags: FreezeFlags): Promise<void> {
  const { reason, from } = flags;
  const start = from === undefined ? Date.now() : Date.parse(from);
  if (Number.isNaN(start)) throw usageError("--from takes a time such as 2027-01-04T08:00:00Z.");
  const until = flags.for === undefined ? flags.until : new Date(start + flags.for * 1000).toISOString();
  if (until === undefined) throw usageError("Say when the freeze ends, with --until or --for.");
  const made = await connect(flags).freeze({ reason, from, until });
  printResult(flags, made, freezeTable([made]));
}

export async function freezes(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).freezes();
  printResult(flags, items, freezeTable(items));
}

function freezeTable(freezes: Freeze[]): string[] {
  const rows = freezes.map(({ id, from, until, createdBy, reason }) => [id, from, until, createdBy, reason]);
  return listTable(["ID", "FROM", "UNTIL", "BY", "REASON"], rows, "There are no freezes.");
}
export async function windows(flags: ApiFlags): Promise<void> {
  const { items } = await connect(flags).windows();
  const rows = items.map(({ window: { cron, minutes, timezone }, opensAt, stacks }) => {
    return [cron, timezone, String(minutes), opensAt ?? "open now", nameSome(stacks)];
  });
  const header = ["SCHEDULE", "TIME ZONE", "MINUTES", "OPENS", "STACKS"];
  printResult(flags, items, listTable(header, rows, "No stack has a window."));
}

export async function unfreeze(id: string, flags: ApiFlags): Promise<void> {
  const lifted = await connect(flags).liftFreeze(id);
  printResult(flags, lifted, `Lifted the freeze ${id}.`);
}

export async function override(id: string, flags: ApiFlags & { reason: string }): Promise<void> {
  const client = connect(flags);
  const result = await (id.startsWith("rol_")
    ? client.overrideRollout(id, flags.reason)
    : client.override(id, flags.reason));
  printResult(flags, result, `${id} no longer waits for windows and freezes.`);
}
