import { midCreateWithoutHold } from "../test/support/faults.js";
import { report } from "./figures.js";
import { withYard } from "./service.js";

const targetSeconds = 30;

/** Kills a host in the middle of a create, with the default deadlines, and times the other host's takeover. */
export function recovery(): Promise<void> {
  return withYard(async (yard) => {
    const { id, open } = await midCreateWithoutHold(yard, "lost/host");
    await yard.startWorker("host-2");
    await yard.killHost("host-1");
    const diedAt = Date.now();
    // The provider's ledger says when the second engine reached it.
    const secondCall = await yard.cloud.sees({ stack: "lost/host", event: "start" }, 2);
    open();
    const { status } = await yard.final(id);
    const seconds = (secondCall.time - diedAt) / 1000;
    report("From a host's death to the resumed engine's first call", `${seconds.toFixed(1)} s; ${status}`, {
      text: `< ${targetSeconds} s`,
      met: seconds < targetSeconds,
    });
  });
}
