// The commands that change a stack's settings, and pause or resume queues.
import { pick } from "es-toolkit/object/pick";
import type { StackPatch, StackPatchInput } from "../../model/stacks/stack.js";
import { connect } from "../connect.js";
import type { ApiFlags } from "../declare/command.js";
import type { ConfigureFlags } from "../declare/fleet.js";
import { readLabelFlags, usageError } from "../request.js";
import { stackLines } from "../view/stack.js";
import { countOf, printResult } from "../view/text.js";

const approvalSettings = { always: true, destructive: "destructive", never: false } as const;

/** A flag that is absent leaves its setting alone. False comes from a flag's `--no-` form, and clears the setting. */
export async function configure(stack: string | undefined, flags: ConfigureFlags): Promise<void> {
  if (flags.repair && !flags.drift) throw usageError("--repair needs a schedule. Add --drift.");
  if (flags.checks && !flags.drift) throw usageError("--checks needs a schedule. Add --drift.");
  const patch: StackPatchInput = {
    ...pick(flags, ["pool", "protected", "pinned", "approvers", "separateApprover"]),
    ...pick(flags, ["holdOnOrphans", "rollbackOnFailure", "supersede", "onStale"]),
    labels: readLabelFlags(flags.label),
    requireApproval: flags.requireApproval && approvalSettings[flags.requireApproval],
    readableBy: readersOf(flags),
    drift: driftOf(flags),
    window: windowOf(flags),
    ttlSeconds: flags.ttl === false ? null : flags.ttl,
    dependsOn: flags.dependsOn === false ? [] : flags.dependsOn,
  };
  const { selector, project, program } = flags;
  const isForMany = (selector ?? project ?? program) !== undefined;
  if (isForMany === (stack !== undefined))
    throw usageError("Give either a stack, or --selector, --project or --program.");
  if (stack === undefined) {
    const changed = await connect(flags).configureMany({ selector, project, program }, patch);
    return printResult(flags, changed, `Configured ${countOf(changed.stacks.length, "stack")}.`);
  }
  const configured = await connect(flags).configure(stack, patch, { create: flags.create });
  printResult(flags, configured, stackLines(configured));
}

function windowOf({ window, windowMinutes, timezone }: ConfigureFlags): StackPatchInput["window"] {
  if (window && windowMinutes === undefined)
    throw usageError("Say how long the window stays open, with --window-minutes.");
  if (window && windowMinutes !== undefined) return { cron: window, minutes: windowMinutes, timezone };
  if (windowMinutes !== undefined || timezone !== undefined)
    throw usageError("--window-minutes and --timezone need a schedule. Add --window.");
  return window === false ? null : undefined;
}

function readersOf({ readableBy, readableBySelector: selector }: ConfigureFlags): StackPatch["readableBy"] {
  if (readableBy || selector) return { projects: readableBy || undefined, selector };
  return readableBy === false ? null : undefined;
}

function driftOf({ drift, repair, checks }: ConfigureFlags): StackPatch["drift"] {
  if (drift === undefined) return undefined;
  return drift === false ? null : { cron: drift, repair, checks };
}

type PauseFlags = ApiFlags & { all?: boolean };

export async function pause(stack: string | undefined, flags: PauseFlags): Promise<void> {
  requireStackOrAll(stack, flags);
  const client = connect(flags);
  const result = stack ? await client.pause(stack) : await client.pauseAll();
  printResult(flags, result, `${stack ?? "All stacks"}: paused. What is running finishes, and nothing else starts.`);
}

export async function resume(stack: string | undefined, flags: PauseFlags): Promise<void> {
  requireStackOrAll(stack, flags);
  const client = connect(flags);
  const resumed = stack ? await client.resume(stack) : undefined;
  const result = resumed ?? (await client.resumeAll());
  const stillHeld = resumed?.held ? ` It is still held: ${resumed.held}.` : "";
  printResult(flags, result, `${stack ?? "All stacks"}: resumed.${stillHeld}`);
}

function requireStackOrAll(stack: string | undefined, { all }: PauseFlags): void {
  if ((stack && all) || (!stack && !all)) throw usageError("Give either a stack or --all.");
}
