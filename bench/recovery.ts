import { midCreate } from "../test/support/faults.js";
import { report } from "./figures.js";
import { withYard } from "./service.js";

/** With the default deadlines. The provider's ledger says when the second engine reached it. */
export function recovery(): Promise<void> {
  return withYard(async (yard) => {
    const { id, open } = await midCreate(yard, "lost/host");
    await yard.startWorker("host-2");
    await yard.killHost("host-1");
    const died = Date.now();
    const { time } = await yard.cloud.sees({ stack: "lost/host", event: "start" }, 2);
    open();
    const { status } = await yard.final(id);
    report(
      "From a host's death to the resumed engine's first call",
      `${((time - died) / 1000).toFixed(1)} s; ${status}`,
      "< 60 s",
      time - died < 60_000,
    );
  });
}
