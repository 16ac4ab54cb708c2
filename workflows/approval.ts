import { store } from "./activities.js";
import type { Control } from "./control.js";
import { setAttributes } from "./display.js";
import { StartOver } from "./engine.js";

/** Returns when the previewed changes may be applied. After an approval, the deployment previews them again first. */
export async function passGate(id: string, guarded: boolean, control: Control): Promise<void> {
  let [waited, approved] = [false, false];
  await control.until(async () => {
    const review = await store.review(id, guarded);
    approved = review.status === "approved";
    if (review.status !== "waiting") return undefined;
    if (!waited) setAttributes({ status: "awaiting_approval" });
    waited = true;
    control.display.phase("awaiting_approval");
    return review.expiresInMs;
  });
  if (waited) setAttributes({ status: "running" });
  if (approved) throw new StartOver();
}
