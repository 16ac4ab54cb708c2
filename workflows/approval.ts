import { shortActivities } from "./activities.js";
import type { Control } from "./control.js";
import { setAttributes } from "./display.js";
import { StartOver } from "./errors.js";

/** Returns when the previewed changes may be applied. After an approval it starts over, to preview them once more. */
export async function awaitApproval(id: string, refuseDeletes: boolean, control: Control): Promise<void> {
  let waited = false;
  while (true) {
    const wakesBefore = control.wakes;
    const review = await shortActivities.review(id, refuseDeletes);
    if (review.status !== "waiting") {
      if (waited) setAttributes({ status: "running" });
      if (review.status === "approved") throw new StartOver();
      return;
    }
    if (!waited) setAttributes({ status: "awaiting_approval" });
    waited = true;
    control.display.phase("awaiting_approval");
    await control.sleepUntilWoken(wakesBefore, review.expiresInMs);
  }
}
