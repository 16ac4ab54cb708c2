// Diagnoses a state that is missing, has a damaged checkpoint, or lies on a full disk.
import {
  checkpointPath,
  findCheckpoint,
  findLastWholeCopy,
  isDamaged,
  type WholeCopy,
} from "../../engine/backends/checkpoints.js";
import { StackyardError } from "../../model/errors.js";
import { backendIdentity, stateFolderOf } from "../../model/state/backend.js";
import { describeIfFull } from "../../service/monitoring/disks.js";
import { reportCreatesSince } from "../../service/orphans/lost-creates.js";
import { toTime } from "../../store/tables.js";
import type { Session } from "../session/session.js";

/** An update writes the checkpoint, its `.bak`, a temporary file, a backup and a history entry, and the state may grow. */
const COPIES_PER_UPDATE = 8;

/** A stack, and the backend in which its state is looked for. */
type StateAt = Pick<Session, "context" | "stack" | "backend" | "deploymentId">;

/** Whether the backend held resources of the stack when Stackyard last looked or deployed. */
export function expectsState({ backend, stack }: StateAt): boolean {
  // A stack that has only been previewed is not listed, and Stackyard does not track its state.
  return stack.resources > 0 && Boolean(stack.listed) && stack.backend === backendIdentity(backend.url);
}

/**
 * Returns a better error if the state is what made a Pulumi command fail. For a damaged checkpoint, it also reports the
 * creates since the last backup as possible orphans.
 */
export async function findStateFault(
  at: StateAt,
  error: { code: string; message: string } | undefined,
): Promise<StackyardError | undefined> {
  const { context, stack, backend, deploymentId } = at;
  if (error?.code === "stack_not_found") return expectsState(at) ? missingState(at) : undefined;
  const folder = stateFolderOf(backend.url);
  if (!folder) return undefined;
  const checkpoint = await findCheckpoint(folder, stack.id);
  const fullDisk = describeIfFull("the state backend", folder);

  if (checkpoint && (await isDamaged(checkpoint.path))) {
    const copy = await findLastWholeCopy(folder, stack.id);
    if (deploymentId) await reportCreatesSince(context, deploymentId, copy);
    const sentences = [
      `The checkpoint of ${stack.id} is ${checkpoint.bytes === 0 ? "empty" : "cut short or damaged"}.`,
      fullDisk ? `${fullDisk} Make room first.` : "A full disk or a power cut can do that.",
      copy ? howToRestore(copy, checkpoint.path) : noCopyAdvice(checkpoint.path),
      "Each resource that the backup lacks is reported as a possible orphan. Adopt or dismiss those before you deploy again.",
    ];
    return new StackyardError("state_damaged", sentences.join(" "));
  }
  if (fullDisk && error?.message.includes("no space left on device")) {
    return new StackyardError("disk_full", `${fullDisk} ${error.message}`);
  }
  return undefined;
}

/** Throws unless the backend has room for an update of the stack. Only a folder can be measured. */
export async function requireRoomForState({ backend, stack }: StateAt): Promise<void> {
  const folder = stateFolderOf(backend.url);
  if (!folder) return;
  const checkpoint = await findCheckpoint(folder, stack.id);
  const fullDisk = describeIfFull("the state backend", folder, COPIES_PER_UPDATE * (checkpoint?.bytes ?? 0));
  if (fullDisk)
    throw new StackyardError("disk_full", `${fullDisk} Pulumi was not started, since it could lose the state.`);
}

async function missingState({ backend, stack }: StateAt): Promise<StackyardError> {
  const folder = stateFolderOf(backend.url);
  const copy = folder && (await findLastWholeCopy(folder, stack.id));
  const sentences = [
    `The state of ${stack.id} is no longer in ${backendIdentity(backend.url)}, and its resources may still exist.`,
    copy ? howToRestore(copy, checkpointPath(folder, stack.id)) : "Restore it from a backup.",
    "If it is gone for good, have Stackyard forget the stack, which deletes none of its resources.",
  ];
  return new StackyardError("backend_mismatch", sentences.join(" "));
}

function howToRestore(copy: WholeCopy, checkpoint: string): string {
  return `The last whole backup is from ${toTime(copy.writtenAt)}. To restore it, copy ${copy.path} to ${checkpoint}.`;
}

function noCopyAdvice(checkpoint: string): string {
  const advice = `Restore one of your own, or delete ${checkpoint} and have Stackyard forget the stack.`;
  return `The backend has no whole backup of it. ${advice}`;
}
