// A worker runs no Pulumi command while its own disk is nearly full.
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { cancelledError, StackyardError } from "../../model/errors.js";
import { isOutage } from "../../model/outage.js";
import { recordNotice } from "../../service/deployments/events.js";
import { describeFullWorkerDisk } from "../../service/monitoring/disks.js";
import { readStop } from "../../store/deployments.js";
import type { Context } from "./context.js";

const POLL_MS = 500;

/** Waits until the disk has room, and says so in the deployment's log. Without a deployment, it throws at once. */
export async function waitForRoom(context: Context, id: string | undefined): Promise<void> {
  let announced = false;
  let full = describeFullWorkerDisk(context.settings);
  while (full) {
    if (id === undefined) throw new StackyardError("disk_full", full);
    if (await readStop(context.store.db, id)) throw cancelledError();
    announced ||= await tryNotice(context, id, `waiting for room on the worker at ${hostname()}. ${full}`);
    context.task.handOverIfUnwanted();
    await sleep(POLL_MS);
    full = describeFullWorkerDisk(context.settings);
  }
  if (announced && id !== undefined) await tryNotice(context, id, "the disk has room again");
}

/** Returns false if the store could not take the notice, which happens when it is on the same full disk. */
async function tryNotice({ store }: Context, id: string, text: string): Promise<boolean> {
  try {
    await recordNotice(store.db, id, text);
    return true;
  } catch (error) {
    if (isOutage(error)) return false;
    throw error;
  }
}
